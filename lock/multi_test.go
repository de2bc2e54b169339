package lock_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

func TestMultiHoldsAllItsPathsOrNone(t *testing.T) {
	Run(t, func(e *Env) {
		const other = "/accounts/a"
		single := hold(e, e.Admin)
		m := lock.NewMulti(e.Client(), []string{path, other, path})
		_, err := m.TryLock(e.Ctx)
		Is(e, err, lock.ErrHeld)
		Equal(e, len(e.Children(other)), 0)

		waiter := Go(e, func() (*recipes.Lease, error) { return m.Lock(e.Ctx) })
		e.AwaitChildren(path, 2)
		waiter.StillWaiting()
		Must(e, single.Release(e.Ctx))
		lease := waiter.Value()
		Equal(e, lease.Token() > single.Token(), true)
		_, err = lock.New(e.Admin, other).TryLock(e.Ctx)
		Is(e, err, lock.ErrHeld)

		Must(e, e.Admin.Delete(e.Ctx, contenders(e)[0].Node, 0))
		e.Await("losing one path ends the lease", lease.Context().Done())
		Must(e, lease.Release(e.Ctx))
		Equal(e, len(e.Children(other)), 0)

		_, err = lock.NewMulti(e.Admin, nil).Lock(e.Ctx)
		Is(e, err, recipes.ErrInvalidPath)
	})
}

func TestMultiNeverDeadlocks(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		names := []string{"/locks/a", "/locks/b", "/locks/c", "/locks/a/nested"}
		var inUse [4]sync.Mutex
		var workers []*Future[struct{}]
		for seed := range uint64(6) {
			c, random := e.Client(), rand.New(rand.NewPCG(seed, 0))
			workers = append(workers, Start(e, func() (err error) {
				for i := 0; i < 25 && err == nil; i++ {
					picks := random.Perm(len(names))[:1+random.IntN(3)]
					var paths []string
					for _, pick := range picks {
						paths = append(paths, names[pick])
					}
					err = lock.NewMulti(c, paths).Do(e.Ctx, func(ctx context.Context, _ *recipes.Lease) error {
						for _, pick := range picks {
							if !inUse[pick].TryLock() {
								return errors.New(names[pick] + " has two holders")
							}
							defer inUse[pick].Unlock()
						}
						return c.Sync(ctx, "/")
					})
				}
				return err
			}))
		}
		for _, w := range workers {
			w.Value()
		}
		e.Eventually("the directories are gone", func() bool { return !e.Exists("/locks") })
	})
}

func TestNodesMadeTogetherAreFoundAfterALostReply(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		e.Put("/b", "")
		l := e.Linked()
		l.Lose(Reply(faultproxy.Multi))
		lease, err := lock.NewMulti(l.Client, []string{path, "/b"}, lock.Paired()).Lock(e.Ctx)
		Must(e, err)
		Equal(e, []int{len(e.Children(path)), len(e.Children("/b")), len(contenders(e))}, []int{2, 2, 1})
		Must(e, lease.Release(e.Ctx))
		Equal(e, len(e.Children(path))+len(e.Children("/b")), 0)
	})
}
