package cache_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
)

func watch(e *Env, c *recipes.Client, path string, opts ...cache.Option) *cache.Cache {
	e.Helper()
	Must(e, c.Sync(e.Ctx, "/"))
	nodes, err := cache.Watch(e.Ctx, c, path, opts...)
	Must(e, err)
	return nodes
}

func paths(nodes iter.Seq[cache.Node]) string {
	var all []string
	for node := range nodes {
		all = append(all, node.Path)
	}
	return strings.Join(all, " ")
}

func TestReads(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		for _, path := range []string{"/t/a/x/deep", "/t/a-b", "/t/a/y", "/t/b", "/tt"} {
			e.Put(path, "at "+path)
		}
		c := watch(e, e.Client(), "/t")
		Equal(e, paths(c.All()), "/t /t/a /t/a/x /t/a/x/deep /t/a/y /t/a-b /t/b")
		Equal(e, c.Len(), 7)
		Equal(e, paths(slices.Values(c.Children("/t"))), "/t/a /t/a-b /t/b")
		Equal(e, c.Children("/t/b"), nil)
		node, _ := c.Get("/t/a/y")
		Equal(e, string(node.Data), "at /t/a/y")
		_, found := c.Get("/t/a/")
		Equal(e, found, false)

		Equal(e, paths(watch(e, e.Admin, "/t", cache.WithDepth(0)).All()), "/t")
		top := watch(e, e.Admin, "/", cache.WithDepth(1))
		Equal(e, paths(top.All()), "/ /t /tt")
		Equal(e, paths(slices.Values(top.Children("/"))), "/t /tt")
		_, err := cache.Watch(e.Ctx, e.Admin, "/t", cache.WithDepth(-1))
		Is(e, err, recipes.ErrBadArguments)
	})
}

func TestEventsFollowARootThatComesAndGoes(t *testing.T) {
	Run(t, func(e *Env) {
		c := watch(e, e.Client(), "/t")
		Equal(e, c.Len(), 0)
		next, stop := iter.Pull(c.Events(e.Ctx))
		defer stop()
		expect := func(events ...string) {
			e.Helper()
			for _, want := range events {
				event, _ := next()
				Equal(e, fmt.Sprintf("%s %s %s", event.Type, event.Node.Path, event.Node.Data), want)
			}
		}
		e.Put("/t/a", "1")
		expect("created /t ", "created /t/a 1")
		e.Put("/t/a", "2")
		expect("updated /t/a 2")
		_, err := e.Admin.Txn(e.Ctx, recipes.OpDelete("/t/a", 1), recipes.OpCreate("/t/a", []byte("new")))
		Must(e, err)
		expect("deleted /t/a 2", "created /t/a new")
		Must(e, e.Admin.DeleteAll(e.Ctx, "/t"))
		expect("deleted /t/a new", "deleted /t ")
		c.Close()
		_, more := next()
		Equal(e, more, false)
	})
}

func TestOnlyWhatChangedIsFetched(t *testing.T) {
	Run(t, func(e *Env) {
		for i := range 30 {
			e.Put(fmt.Sprint("/t/", i), "old")
		}
		l := e.Linked()
		c := watch(e, l.Client, "/t")
		l.Unplug()
		e.Eventually("it says that it is stale", c.Stale)
		e.Put("/t/7", "new")
		Equal(e, c.Len(), 31)
		l.Forget()
		l.Heal()
		e.Eventually("it has caught up", func() bool {
			node, _ := c.Get("/t/7")
			return string(node.Data) == "new" && !c.Stale()
		})
		Equal(e, len(l.Seen(Reply(faultproxy.Get, faultproxy.Children).Under("/t/"))), 1)
	})
}

func TestLeavesAreNotListedYetTheirChildrenAreSeen(t *testing.T) {
	Run(t, func(e *Env) {
		for i := range 8 {
			e.Put(fmt.Sprint("/t/", i), "")
		}
		l := e.Linked()
		l.Flush()
		held, release := l.Hold(Request(faultproxy.SetWatches))
		loading := Go(e, func() (*cache.Cache, error) { return cache.Watch(e.Ctx, l.Client, "/t") })
		e.Await("the leaves have been read", held)
		e.Put("/t/1/early", "")
		release()
		c := loading.Value()
		e.Put("/t/2/late", "")
		e.Eventually("it has both", func() bool { return c.Len() == 11 })
		Equal(e, len(l.Seen(Request(faultproxy.Children).Under("/t/3"))), 0)

		l.Unplug()
		e.Put("/t/3/unseen", "")
		l.Heal()
		e.Eventually("it has the third", func() bool { return c.Len() == 12 })
	})
}

func TestLeavesAreListedIfTheirWatchesAreNotSet(t *testing.T) {
	for name, spoil := range map[string]func(*Link){
		"the request is lost": func(l *Link) { l.Lose(Request(faultproxy.SetWatches)) },
		"it is refused": func(l *Link) {
			l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
				if f.Op == faultproxy.SetWatches && !f.FromServer {
					clear(f.Bytes[16:]) // so the server sets none
				} else if f.Op == faultproxy.SetWatches {
					copy(f.Bytes[12:], "\xff\xff\xff\x81") // throttled
					l.SetHook(nil)
				}
				return faultproxy.Pass
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				for i := range 8 {
					e.Put(fmt.Sprint("/t/", i), "")
				}
				l := e.Linked()
				spoil(l)
				c := watch(e, l.Client, "/t")
				e.Put("/t/5/child", "")
				e.Eventually("it has the child", func() bool { return c.Len() == 10 })
			})
		})
	}
}

func TestAnUnreadableNodeIsReportedAndLeftOut(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/t/open", "")
		owner := e.Client(recipes.WithDigestAuth("app", "secret"))
		_, err := owner.Create(e.Ctx, "/t/secret", nil)
		Must(e, err)
		c := watch(e, e.Admin, "/t")
		Equal(e, paths(c.All()), "/t /t/open")
		Is(e, c.Err(), recipes.ErrNoAuth)
		_, err = cache.Watch(e.Ctx, e.Admin, "/t/secret")
		Is(e, err, recipes.ErrNoAuth)
		Must(e, owner.Delete(e.Ctx, "/t/secret", 0))
		e.Eventually("the report is withdrawn", func() bool { return c.Err() == nil })
	})
}

// replica is a copy that is built from events alone.
type replica struct {
	mu    sync.Mutex
	data  map[string]string
	mzxid map[string]int64
}

func (r *replica) apply(event cache.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	path := event.Node.Path
	_, known := r.data[path]
	_, hasParent := r.data[path[:strings.LastIndex(path, "/")]]
	if known == (event.Type == cache.Created) || event.Node.Mzxid < r.mzxid[path] || (!hasParent && path != "/t") {
		return fmt.Errorf("%s %s does not follow from the events before it", event.Type, path)
	}
	if r.data[path], r.mzxid[path] = string(event.Node.Data), event.Node.Mzxid; event.Type == cache.Deleted {
		delete(r.data, path)
	}
	return nil
}

func TestCopyAndEventsEndAtTheTruth(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		c := watch(e, l.Client, "/t")
		r := &replica{data: map[string]string{}, mzxid: map[string]int64{}}
		ctx, stop := context.WithCancel(e.Ctx)
		defer stop()
		following := Start(e, func() error {
			for event := range c.Events(ctx) {
				if err := r.apply(event); err != nil {
					return err
				}
			}
			return nil
		})

		random, truth := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		for step := range 400 {
			path := "/t"
			for range random.IntN(4) {
				path += fmt.Sprint("/", random.IntN(3))
			}
			_, exists := truth[path]
			switch roll := random.IntN(100); {
			case roll < 1:
				l.Renew()
			case roll < 4:
				l.Drop()
			case roll < 25 && exists:
				Must(e, e.Admin.DeleteAll(e.Ctx, path))
				maps.DeleteFunc(truth, func(other, _ string) bool { return strings.HasPrefix(other, path) })
			default:
				e.Put(path, fmt.Sprint(step))
				for truth[path] = fmt.Sprint(step); path != "/t"; truth[path] += "" {
					path = path[:len(path)-2]
				}
			}
		}
		e.Eventually("both have caught up", func() bool {
			following.StillWaiting()
			copied := map[string]string{}
			for node := range c.All() {
				copied[node.Path] = string(node.Data)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			return maps.Equal(copied, truth) && maps.Equal(r.data, truth)
		})
	})
}
