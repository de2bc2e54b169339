package registry_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/registry"
)

func record(port int) string { return fmt.Sprintf(`{"address":"h","port":%d}`, port) }

func TestWatchFetchesOnlyWhatChanged(t *testing.T) {
	Run(t, func(e *Env) {
		for _, id := range []string{"a", "b", "c"} {
			e.Put(dir+"/"+id, record(1))
		}
		l := e.Linked()
		s := watch(e, l.Client)
		l.Forget()
		e.Put(dir+"/b", record(2))
		await(e, s, "a:1 b:2 c:1")
		l.Unplug()
		e.Put(dir+"/d", record(3))
		l.Heal()
		await(e, s, "a:1 b:2 c:1 d:3")
		var fetched []string
		for _, f := range l.Seen(Reply(faultproxy.Get)) {
			fetched = append(fetched, f.Path)
		}
		Equal(e, fetched, []string{dir + "/b", dir + "/d"})
	})
}

func TestDisconnectedWatcherKeepsItsList(t *testing.T) {
	Run(t, func(e *Env) {
		g := register(e, e.Admin, orders("a", 1))
		l := e.Linked(ShortSession())
		s := watch(e, l.Client)
		l.Cut()
		Must(e, g.Deregister(e.Ctx))
		register(e, e.Admin, orders("b", 2))
		e.AwaitStatus(l.Client, recipes.Expired)
		Equal(e, []any{summary(s.Instances()), s.Stale(), s.Err()}, []any{"a:1", true, nil})
		l.Heal()
		e.Eventually("it has caught up", func() bool { return !s.Stale() })
		Equal(e, summary(s.Instances()), "b:2")
	})
}

func TestKeepLast(t *testing.T) {
	Run(t, func(e *Env) {
		g := register(e, e.Admin, orders("a", 1))
		long, brief := watch(e, e.Admin, registry.KeepLast(time.Hour)), watch(e, e.Admin, registry.KeepLast(10*time.Millisecond))
		Must(e, g.Deregister(e.Ctx))
		await(e, brief, "")
		e.Eventually("the list is marked", long.Stale)
		Equal(e, []any{summary(long.Instances()), brief.Stale()}, []any{"a:1", false})
		register(e, e.Admin, orders("b", 2))
		await(e, long, "b:2")
		Equal(e, long.Stale(), false)
	})
}

func TestBadNodesAreReportedAndLeftOut(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(dir+"/good", record(1))
		e.Put(dir+"/junk", "<html>")
		e.Put(dir+"/empty", "{}")
		private := register(e, e.Client(recipes.WithDigestAuth("app", "secret")), orders("private", 2))
		s := watch(e, e.Client())
		Equal(e, summary(s.Instances()), "good:1")
		Is(e, s.Err(), registry.ErrInvalid, recipes.ErrNoAuth)
		Equal(e, strings.Count(s.Err().Error(), dir), 3)

		e.Put(dir+"/junk", record(3))
		Must(e, e.Admin.Delete(e.Ctx, dir+"/empty", 0))
		Must(e, private.Deregister(e.Ctx))
		await(e, s, "good:1 junk:3")
		e.Eventually("the errors are gone", func() bool { return s.Err() == nil })
	})
}

func TestWatchEndsAtTheTruth(t *testing.T) {
	Run(t, func(e *Env) {
		seed := rand.Uint64()
		e.Log("seed", seed)
		random, l, truth := rand.New(rand.NewPCG(seed, 0)), e.Linked(), map[string]int{}
		s := watch(e, l.Client)
		reader := Start(e, func() error {
			newest := map[string]int{}
			for list := range s.Changes(e.Ctx) {
				for _, in := range list {
					if in.Port < newest[in.ID] {
						return errors.New("went back to " + summary(list))
					}
					newest[in.ID] = in.Port
				}
			}
			return nil
		})
		for port := 1; port <= 400; port++ {
			switch id, n := fmt.Sprint(random.IntN(8)), random.IntN(100); {
			case n < 60:
				e.Put(dir+"/"+id, record(port))
				truth[id] = port
			case n < 88:
				Must(e, e.Admin.DeleteAll(e.Ctx, dir+"/"+id))
				delete(truth, id)
			case n < 91:
				Must(e, e.Admin.DeleteAll(e.Ctx, dir))
				clear(truth)
			case n < 98:
				l.Lose(Reply(faultproxy.Event, faultproxy.Children))
			default:
				l.Expire()
			}
		}
		var want []registry.Instance
		for _, id := range slices.Sorted(maps.Keys(truth)) {
			want = append(want, orders(id, truth[id]))
		}
		await(e, s, summary(want))
		s.Close()
		reader.Value()
	})
}

func TestALargeServiceIsListedOnlyWhenAnInstanceComes(t *testing.T) {
	Run(t, func(e *Env) {
		const n = 300
		e.Put(dir, "")
		create := func(id any) recipes.Op { return recipes.OpCreate(fmt.Sprint(dir, "/", id), []byte(record(1))) }
		remove := func(id any) recipes.Op { return recipes.OpDelete(fmt.Sprint(dir, "/", id), recipes.AnyVersion) }
		var creates []recipes.Op
		for id := range n {
			creates = append(creates, create(id))
		}
		commit := func(ops ...recipes.Op) {
			_, err := e.Admin.Txn(e.Ctx, ops...)
			Must(e, err)
		}
		commit(creates...)
		l := e.Linked()
		s := watch(e, l.Client)
		l.Forget()
		commit(remove(7))
		l.AwaitSeen(1, Reply(faultproxy.Exists))
		e.Eventually("one has gone", func() bool { return len(s.Instances()) == n-1 })
		Equal(e, len(l.Seen(Request(faultproxy.Children))), 0)

		commit(remove(8), remove(9), create("new"))
		e.Eventually("one has come", func() bool { return len(s.Instances()) == n-2 && s.Instances()[n-3].ID == "new" })
		commit(create(7))
		e.Eventually("the first is back", func() bool { return len(s.Instances()) == n-1 })

		l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict { // as a server at its limit of watches would
			if Request(faultproxy.SetWatches)(f) && len(f.Bytes) < 200 {
				return faultproxy.Sever
			}
			return faultproxy.Pass
		})
		l.Forget()
		commit(remove(10))
		l.AwaitSeen(1, Reply(faultproxy.Children))
		e.Eventually("it has listed after all", func() bool { return len(s.Instances()) == n-2 })
	})
}

func TestServiceOfOver65535InstancesLoads(t *testing.T) {
	Run(t, func(e *Env) {
		const n, batch = 66_000, 3_000
		e.Put(dir, "")
		for range n / batch {
			_, err := e.Admin.Txn(e.Ctx, slices.Repeat([]recipes.Op{recipes.OpCreate(dir+"/", []byte(record(1)), recipes.Sequential())}, batch)...)
			Must(e, err)
		}
		Equal(e, len(watch(e, e.Client()).Instances()), n)
	})
}

func TestInstancesAllocatesNothing(t *testing.T) {
	c, stop := demo.Connect(t.Context())
	defer stop()
	services := registry.New(c, "/services")
	_, err := services.Register(t.Context(), orders("a", 1))
	Must(t, err)
	s, err := services.Watch(t.Context(), "orders")
	Must(t, err)
	Equal(t, testing.AllocsPerRun(1000, func() { _ = s.Instances()[0] }), 0)
}
