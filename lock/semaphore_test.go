package lock_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

func permit(e *Env, s *lock.Semaphore) *recipes.Lease {
	e.Helper()
	lease, err := s.TryAcquire(e.Ctx)
	Must(e, err)
	return lease
}

// awaitPermit starts a waiter and returns once it stands in line.
func awaitPermit(ctx context.Context, e *Env, s *lock.Semaphore) *Future[*recipes.Lease] {
	e.Helper()
	before := len(e.Children(path + "/locks"))
	waiter := Go(e, func() (*recipes.Lease, error) { return s.Acquire(ctx) })
	e.AwaitChildren(path+"/locks", before+1)
	return waiter
}

func TestSemaphoreServesInOrderAndWakesOne(t *testing.T) {
	Run(t, func(e *Env) {
		s := lock.NewSemaphore(e.Client(), path, 2)
		first, second := permit(e, s), permit(e, s)
		_, err := s.TryAcquire(e.Ctx)
		Is(e, err, lock.ErrHeld)
		Equal(e, len(e.Children(path+"/leases"))+len(e.Children(path+"/locks")), 2)

		a, b := awaitPermit(e.Ctx, e, s), awaitPermit(e.Ctx, e, s)
		l := e.Linked()
		c := awaitPermit(e.Ctx, e, lock.NewSemaphore(l.Client, path, 2))
		Must(e, second.Release(e.Ctx))
		Equal(e, a.Value().Token() > second.Token(), true)
		l.Flush()
		Equal(e, len(l.Seen(Reply(faultproxy.Event))), 0)
		b.StillWaiting()

		Must(e, first.Release(e.Ctx))
		_, err = s.TryAcquire(e.Ctx) // the free permit is due to a waiter
		Is(e, err, lock.ErrHeld)
		b.Value()
		c.StillWaiting()
	})
}

func TestSemaphoreLimitIsStoredAndChecked(t *testing.T) {
	Run(t, func(e *Env) {
		follower := lock.NewSemaphore(e.Client(), path, lock.StoredLimit)
		_, err := follower.Acquire(e.Ctx)
		Is(e, err, lock.ErrLimitMismatch)
		_, err = lock.NewSemaphore(e.Admin, path, 0).Acquire(e.Ctx)
		Is(e, err, recipes.ErrBadArguments)

		s := lock.NewSemaphore(e.Admin, path, 1)
		holder := permit(e, s)
		Equal(e, e.Data(path+"/limit"), "1")
		_, err = lock.NewSemaphore(e.Client(), path, 2).Acquire(e.Ctx)
		Is(e, err, lock.ErrLimitMismatch)

		a, b, c := awaitPermit(e.Ctx, e, follower), awaitPermit(e.Ctx, e, s), awaitPermit(e.Ctx, e, s)
		Must(e, s.SetLimit(e.Ctx, 3))
		a.Value()
		b.Value()
		c.StillWaiting()

		e.Put(path+"/limit", " 2\r\n") // as typed into a shell
		Must(e, holder.Release(e.Ctx))
		Must(e, b.Value().Err())
		c.StillWaiting()
		Must(e, a.Value().Release(e.Ctx))
		c.Value()
	})
}

func TestSemaphoreWaitersThatGiveUpLeaveNothing(t *testing.T) {
	Run(t, func(e *Env) {
		s := lock.NewSemaphore(e.Client(), path, 1)
		holder := permit(e, s)
		ctx, cancel := context.WithCancel(e.Ctx)
		a, b := awaitPermit(ctx, e, s), awaitPermit(ctx, e, s)
		cancel()
		Is(e, a.Err(), context.Canceled)
		Is(e, b.Err(), context.Canceled)
		Must(e, holder.Release(e.Ctx))
		e.AwaitChildren(path, 1) // the limit
	})
}

func TestSemaphorePermitEndsBeforeItPassesOn(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(ShortSession())
		lost := permit(e, lock.NewSemaphore(l.Client, path, 1))
		l.Cut()
		_, err := lock.NewSemaphore(e.Admin, path, 1).Acquire(e.Ctx)
		Must(e, err)
		Is(e, context.Cause(lost.Context()), recipes.ErrLeaseLost)
	})
}

func TestSemaphoreIsNeverOverfull(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		var inside atomic.Int64
		visit := func(ctx context.Context, _ *recipes.Lease) error {
			defer inside.Add(-1)
			if inside.Add(1) > 3 {
				return errors.New("more holders than the limit")
			}
			return e.Admin.Sync(ctx, "/")
		}
		var visitors []*Future[struct{}]
		for range 8 {
			s := lock.NewSemaphore(e.Client(), path, 3)
			visitors = append(visitors, Start(e, func() (err error) {
				for i := 0; i < 25 && err == nil; i++ {
					err = s.Do(e.Ctx, visit)
				}
				return err
			}))
		}
		for _, v := range visitors {
			v.Value()
		}
	})
}
