package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/registry"
)

const base, dir = "/services", "/services/orders"

func orders(id string, port int) registry.Instance {
	return registry.Instance{Service: "orders", ID: id, Address: "h", Port: port}
}

func register(e *Env, c *recipes.Client, in registry.Instance) *registry.Registration {
	e.Helper()
	g, err := registry.New(c, base).Register(e.Ctx, in)
	Must(e, err)
	return g
}

func watch(e *Env, c *recipes.Client, opts ...registry.Option) *registry.Service {
	e.Helper()
	s, err := registry.New(c, base, opts...).Watch(e.Ctx, "orders")
	Must(e, err)
	return s
}

// summary is like "a:1 b:2".
func summary(instances []registry.Instance) string {
	var parts []string
	for _, in := range instances {
		parts = append(parts, fmt.Sprint(in.ID, ":", in.Port))
	}
	return strings.Join(parts, " ")
}

func await(e *Env, s *registry.Service, want string) {
	e.Helper()
	e.Eventually("the list is "+want, func() bool { return summary(s.Instances()) == want })
}

func TestRegisterUpdateDeregister(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		s, c := watch(e, e.Client()), e.Client()
		b, a := register(e, c, orders("b", 2)), register(e, c, orders("a", 1))
		await(e, s, "a:1 b:2")
		Equal(e, s.Instances()[0], a.Instance())
		other := register(e, c, registry.Instance{Service: "billing", Address: "::1", SSLPort: 443})
		Equal(e, []any{len(other.Instance().ID), other.Instance().HostPort()}, []any{36, "[::1]:443"})
		services, err := registry.New(e.Admin, base).Services(e.Ctx)
		Equal(e, []any{services, err}, []any{[]string{"billing", "orders"}, nil})

		Must(e, a.Update(e.Ctx, registry.Instance{Address: "h", Port: 3}))
		await(e, s, "a:3 b:2")
		Must(e, b.Update(e.Ctx, registry.Instance{Address: "h", Disabled: true}))
		await(e, s, "a:3")
		Must(e, a.Update(e.Ctx, registry.Instance{Address: "h", Metadata: map[string]string{"instance_status": "OUT_OF_SERVICE"}}))
		await(e, s, "")
		Must(e, a.Update(e.Ctx, registry.Instance{Address: "h", Port: 4, Metadata: map[string]string{"instance_status": "up"}}))
		await(e, s, "a:4")

		for _, g := range []*registry.Registration{a, b, a} {
			Must(e, g.Deregister(e.Ctx))
		}
		Is(e, a.Update(e.Ctx, orders("a", 1)), registry.ErrDeregistered)
		services, err = registry.New(e.Admin, base).Services(e.Ctx)
		Equal(e, []any{services, err}, []any{[]string{"billing"}, nil})
		await(e, s, "")

		e.AwaitChildren(base, 1) // the directory is reaped, and comes back
		register(e, c, orders("c", 5))
		await(e, s, "c:5")
		if e.Kind != Restarted { // where Close may find no leader in time
			Must(e, c.Close())
			await(e, s, "")
		}
	})
}

func TestBadInstancesAreRefused(t *testing.T) {
	Run(t, func(e *Env) {
		r := registry.New(e.Admin, base)
		for _, in := range []registry.Instance{
			{Address: "h"}, {Service: "a/b", Address: "h"}, {Service: "s", ID: "..", Address: "h"}, {Service: "s"},
			{Service: "s", Address: "h:80"}, {Service: "s", Address: "h", Port: 70000},
			{Service: "s", Address: "h", Payload: json.RawMessage("{")},
			{Service: "s", Address: "h", Payload: json.RawMessage("{}"), Metadata: map[string]string{"a": "b"}},
		} {
			_, err := r.Register(e.Ctx, in)
			Is(e, err, registry.ErrInvalid)
		}
		_, err := r.Watch(e.Ctx, "a/b")
		Is(e, err, recipes.ErrInvalidPath)
		Equal(e, e.Exists(base), false)

		g := register(e, e.Admin, orders("a", 1))
		Is(e, g.Update(e.Ctx, orders("b", 2)), registry.ErrInvalid)
		Is(e, g.Update(e.Ctx, registry.Instance{Address: strings.Repeat("h", 1<<20)}), recipes.ErrTooLarge)
		Equal(e, []any{g.Instance().Port, g.Err()}, []any{1, nil})
	})
}

func TestLayoutVersion1(t *testing.T) {
	sample, err := os.ReadFile("testdata/instance-v1.json")
	Must(t, err)
	want := registry.Instance{
		Service: "orders", ID: "a", Address: "10.0.0.1", Port: 8080,
		Metadata: map[string]string{"zone": "<eu&1>"}, RegisteredAt: time.UnixMilli(1700000000000),
	}
	Run(t, func(e *Env) {
		g := register(e, e.Admin, want)
		Equal(e, e.Data(dir+"/a"), string(sample))
		Must(e, g.Deregister(e.Ctx))
		e.Put(dir+"/a", string(sample))
		Equal(e, watch(e, e.Admin).Instances(), []registry.Instance{want})
	})
}

func TestOtherPayloadsPassThrough(t *testing.T) {
	Run(t, func(e *Env) {
		in := orders("a", 1)
		in.Payload = json.RawMessage(`{"@class":"com.example.Details","id":12345678901234567890}`)
		g := register(e, e.Admin, in)
		updated := g.Instance()
		updated.Port = 2
		Must(e, g.Update(e.Ctx, updated))
		Equal(e, watch(e, e.Admin).Instances(), []registry.Instance{updated})
	})
}

func TestRegistrationReturnsWithItsLatestData(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		g := register(e, l.Client, orders("a", 1))
		Must(e, g.Update(e.Ctx, orders("a", 2)))
		listed := func(port int) {
			e.AwaitChildren(dir, 1)
			Equal(e, summary(watch(e, e.Admin).Instances()), fmt.Sprint("a:", port))
		}
		Must(e, e.Admin.Delete(e.Ctx, dir+"/a", recipes.AnyVersion))
		listed(2)

		l.Unplug()
		l.Expire()
		update := Start(e, func() error { return g.Update(e.Ctx, orders("a", 3)) })
		e.Eventually("the update is taken", func() bool { return g.Instance().Port == 3 })
		l.Heal()
		update.Value()
		listed(3)

		l.Unplug()
		Is(e, g.Deregister(Dead()), context.Canceled)
		l.Heal()
		e.AwaitChildren(dir, 0)
		Equal(e, len(l.Seen(Request(faultproxy.Delete))), 1)
		l.Forget()
		l.Renew()
		l.Flush()
		Equal(e, len(l.Seen(Request(faultproxy.Create, faultproxy.Multi))), 0)
	})
}

func TestRegisterSettlesALostReply(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(dir, "")
		l := e.Linked()
		lost := l.Lose(Reply(faultproxy.Create))
		g := register(e, l.Client, orders("a", 1))
		e.Await("the reply is lost", lost)
		Equal(e, len(l.Seen(Request(faultproxy.Create))), 1)
		Must(e, g.Deregister(e.Ctx))

		held, release := l.Hold(Request(faultproxy.Create))
		ctx, cancel := context.WithCancel(e.Ctx)
		call := Go(e, func() (*registry.Registration, error) {
			return registry.New(l.Client, base).Register(ctx, orders("b", 1))
		})
		e.Await("the create is on its way", held)
		cancel()
		Is(e, call.Err(), context.Canceled)
		release()
		l.AwaitSeen(2, Reply(faultproxy.Delete))
		Equal(e, len(e.Children(dir)), 0)
	})
}

func TestRestartedProviderTakesOverWithoutAGap(t *testing.T) {
	Run(t, func(e *Env) {
		dead := e.Linked()
		register(e, dead.Client, orders("a", 1))
		dead.Cut()
		s := watch(e, e.Client())
		gap := Go(e, func() (bool, error) {
			return slices.ContainsFunc(slices.Collect(s.Changes(e.Ctx)), func(list []registry.Instance) bool { return len(list) == 0 }), nil
		})
		g := register(e, e.Client(), orders("a", 2))
		await(e, s, "a:2")
		dead.Expire()
		Equal(e, []any{len(e.Children(dir)), g.Err()}, []any{1, nil})
		s.Close()
		Equal(e, gap.Value(), false)
	})
}

func TestTwoLiveProvidersOfOneIDDoNotFight(t *testing.T) {
	Run(t, func(e *Env) {
		l, s := e.Linked(), watch(e, e.Admin)
		for _, c := range []*recipes.Client{e.Client(), l.Client} {
			first := register(e, l.Client, orders("a", 1))
			second := register(e, c, orders("a", 2))
			e.Eventually("the first reports it", func() bool { return errors.Is(first.Err(), registry.ErrDuplicateID) })
			Is(e, first.Update(e.Ctx, orders("a", 3)), registry.ErrDuplicateID)
			await(e, s, "a:2")
			Must(e, second.Err())

			Must(e, second.Deregister(e.Ctx))
			await(e, s, "a:3")
			third := register(e, c, orders("a", 4))
			Must(e, first.Deregister(e.Ctx))
			Equal(e, len(e.Children(dir)), 1)
			Must(e, third.Deregister(e.Ctx))
		}
		e.AwaitLog("another process is using our ID")

		e.Put(dir+"/static", "kept")
		_, err := registry.New(l.Client, base).Register(e.Ctx, orders("static", 1))
		Is(e, err, registry.ErrDuplicateID)
		Equal(e, e.Data(dir+"/static"), "kept")
	})
}

func TestLateDeregisterSparesTheSuccessor(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		old := register(e, l.Client, orders("a", 1))
		held, release := l.Hold(Request(faultproxy.Delete))
		leaving := Start(e, func() error { return old.Deregister(e.Ctx) })
		e.Await("the delete is on its way", held)
		register(e, e.Admin, orders("a", 2))
		_, before, _ := e.Admin.Get(e.Ctx, dir+"/a")
		release()
		leaving.Value()
		Must(e, e.Admin.Sync(e.Ctx, "/"))
		_, after, err := e.Admin.Get(e.Ctx, dir+"/a")
		Equal(e, []any{after, err}, []any{before, nil})
	})
}

func TestHostPortTakesIPv6EitherWay(t *testing.T) {
	for _, address := range []string{"::1", "[::1]"} {
		Equal(t, registry.Instance{Address: address, Port: 80}.HostPort(), "[::1]:80")
	}
}
