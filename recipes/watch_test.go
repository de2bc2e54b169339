package recipes_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func getW(e *Env, c *recipes.Client, path string) *recipes.Watch {
	e.Helper()
	_, _, w, err := c.GetW(e.Ctx, path)
	Must(e, err)
	return w
}

func expect(e *Env, w *recipes.Watch, want recipes.EventType, path string) {
	e.Helper()
	event, err := w.Wait(e.Ctx)
	Must(e, err)
	Equal(e, event, recipes.Event{Type: want, Path: path})
}

// watchEverything sets a watch for each kind of event. It returns how to cause them and how to check them.
func watchEverything(e *Env, c *recipes.Client) (change, check func()) {
	e.Put("/data", "")
	e.Put("/gone", "")
	e.Put("/dir", "")
	Must(e, c.Sync(e.Ctx, "/"))
	data, gone := getW(e, c, "/data"), getW(e, c, "/gone")
	_, _, created, err := c.ExistsW(e.Ctx, "/new")
	Must(e, err)
	_, _, children, err := c.ChildrenW(e.Ctx, "/dir")
	Must(e, err)
	_, _, goneDir, err := c.ChildrenW(e.Ctx, "/gone")
	Must(e, err)
	change = func() {
		e.Put("/data", "changed")
		e.Put("/new", "")
		e.Put("/dir/child", "")
		Must(e, e.Admin.Delete(e.Ctx, "/gone", recipes.AnyVersion))
	}
	return change, func() {
		expect(e, data, recipes.NodeDataChanged, "/data")
		expect(e, created, recipes.NodeCreated, "/new")
		expect(e, children, recipes.NodeChildrenChanged, "/dir")
		expect(e, gone, recipes.NodeDeleted, "/gone")
		expect(e, goneDir, recipes.NodeDeleted, "/gone")
	}
}

func TestWatchesReportEachKindOfChange(t *testing.T) {
	for name, around := range map[string]func(l *Link, change func()){
		"while connected":  func(_ *Link, change func()) { change() },
		"after an outage":  func(l *Link, change func()) { l.Flap(); change() },
		"during an outage": func(l *Link, change func()) { l.Unplug(); change(); l.Heal() },
		"between sessions": func(l *Link, change func()) { l.Unplug(); l.Expire(); change(); l.Heal() },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				l := e.Linked()
				change, check := watchEverything(e, l.Client)
				around(l, change)
				check()
			})
		})
	}
}

func TestWatchStaysQuietWhileNothingChanges(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "")
		l := e.Linked()
		w := getW(e, l.Client, "/a")
		event := Go(e, func() (recipes.Event, error) { return w.Wait(e.Ctx) })
		l.Flap()
		l.Flush()
		Equal(e, len(l.Seen(Reply(faultproxy.Event))), 0)
		l.Renew()
		l.AwaitSeen(2, Reply(faultproxy.Get))
		event.StillWaiting()
		Must(e, e.Admin.Delete(e.Ctx, "/a", 0))
		Equal(e, event.Value().Type, recipes.NodeDeleted)
	})
}

// Were a read answered ahead of the restoration, the client's zxid would pass the change.
func TestEventSurvivesASecondDropDuringRestoration(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "")
		l := e.Linked()
		w := getW(e, l.Client, "/a")
		l.Unplug()
		e.Put("/a", "changed")
		read := Start(e, func() error { return l.Client.Sync(e.Ctx, "/") })
		l.Forget()
		e.Await("the event is lost", l.Lose(Reply(faultproxy.Event)))
		read.Value()
		Equal(e, l.Seen(Request(faultproxy.SetWatches, faultproxy.Sync))[0].Op, faultproxy.SetWatches)
		expect(e, w, recipes.NodeDataChanged, "/a")
	})
}

func TestWatchesOverTheRequestLimitAreRestored(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/", "")
		l := e.Linked()
		path := func(i int) string { return fmt.Sprint("/", strings.Repeat("x", 10_000), i) }
		var watches []*recipes.Watch
		for i := range 150 {
			_, _, w, err := l.Client.ExistsW(e.Ctx, path(i))
			Must(e, err)
			watches = append(watches, w)
		}
		l.Flap()
		l.Flush()
		l.Forget()
		for i, w := range watches {
			e.Put(path(i), "")
			expect(e, w, recipes.NodeCreated, path(i))
		}
		Equal(e, len(l.Seen(Reply(faultproxy.Event))), len(watches))
	})
}

func TestAbandonedWatchesDoNotPileUp(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "")
		l := e.Linked()
		for range 100 {
			_, err := getW(e, l.Client, "/a").Wait(Dead())
			Is(e, err, context.Canceled)
		}
		Equal(e, len(l.Seen(Arms)), 1)

		w := getW(e, l.Client, "/a")
		Must(e, l.Client.Close())
		_, err := w.Wait(e.Ctx)
		Is(e, err, recipes.ErrClosed)
	})
}
