package lock_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

const path = "/locks/l"

func hold(e *Env, c *recipes.Client) *recipes.Lease {
	e.Helper()
	lease, err := lock.New(c, path).Lock(e.Ctx)
	Must(e, err)
	return lease
}

// queue starts a waiter and returns once it stands in line.
func queue(ctx context.Context, e *Env, c *recipes.Client, opts ...lock.Option) *Future[*recipes.Lease] {
	e.Helper()
	before := len(e.Children(path))
	waiter := Go(e, func() (*recipes.Lease, error) { return lock.New(c, path, opts...).Lock(ctx) })
	e.AwaitChildren(path, before+1)
	return waiter
}

func contenders(e *Env) []lock.Contender {
	e.Helper()
	list, err := lock.New(e.Admin, path).Contenders(e.Ctx)
	Must(e, err)
	return list
}

// awaitWatching waits until the client has read the given contender with a watch.
func awaitWatching(l *Link, c lock.Contender) { l.AwaitSeen(1, Reply(faultproxy.Get).Under(c.Node)) }

func TestAcquisitionsOfOneMutexExcludeEachOtherInOrder(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		Equal(e, contenders(e), nil)
		c := e.Client()
		ctx, cancel := context.WithCancel(e.Ctx)
		lease, err := lock.New(c, path, lock.WithOwner("0")).Lock(ctx)
		Must(e, err)
		cancel() // bounds the call, not the lease
		var waiters []*Future[*recipes.Lease]
		for i := range 5 {
			waiters = append(waiters, queue(e.Ctx, e, c, lock.WithOwner(fmt.Sprint(i+1))))
		}
		line := contenders(e)
		for i, next := range waiters {
			Equal(e, []any{line[i].Owner, line[i].Token, line[i].SessionID}, []any{fmt.Sprint(i), lease.Token(), c.State().SessionID})
			Must(e, lease.Err())
			for _, w := range waiters[i:] {
				w.StillWaiting()
			}
			Must(e, lease.Release(e.Ctx))
			Is(e, lease.Err(), recipes.ErrReleased)
			Is(e, context.Cause(lease.Context()), recipes.ErrReleased)
			lease = next.Value()
		}
	})
}

func TestTryLock(t *testing.T) {
	Run(t, func(e *Env) {
		m := lock.New(e.Client(), path)
		lease, err := m.TryLock(e.Ctx)
		Must(e, err)
		_, err = m.TryLock(e.Ctx)
		Is(e, err, lock.ErrHeld)
		Equal(e, len(e.Children(path)), 1)
		Must(e, lease.Release(e.Ctx))
		_, err = m.TryLock(e.Ctx)
		Must(e, err)

		_, err = lock.New(e.Admin, "/trailing/").TryLock(e.Ctx)
		Is(e, err, recipes.ErrInvalidPath)
	})
}

func TestOneReleaseWakesOneOfAHundred(t *testing.T) {
	Run(t, func(e *Env) {
		lease := hold(e, e.Client())
		links, waiters := make([]*Link, 100), make([]*Future[*recipes.Lease], 100)
		for i := range links {
			links[i] = e.Linked()
			waiters[i] = queue(e.Ctx, e, links[i].Client)
		}
		for i, ahead := range contenders(e)[:100] {
			awaitWatching(links[i], ahead)
			links[i].Forget()
		}
		Must(e, lease.Release(e.Ctx))
		waiters[0].Value()
		for i, l := range links {
			l.Flush()
			if events, want := len(l.Seen(Reply(faultproxy.Event))), 1-min(i, 1); events != want {
				e.Errorf("waiter %d got %d events, want %d", i, events, want)
			}
			if i > 0 {
				Equal(e, len(l.Seen(Request(faultproxy.Children, faultproxy.Get))), 0)
				waiters[i].StillWaiting()
			}
		}
	})
}

func TestBlockerThatGivesUpGrantsNothing(t *testing.T) {
	Run(t, func(e *Env) {
		lease := hold(e, e.Client())
		ctx, giveUp := context.WithCancel(e.Ctx)
		defer giveUp()
		middle := queue(ctx, e, e.Client())
		l := e.Linked()
		last := queue(e.Ctx, e, l.Client)
		line := contenders(e)
		awaitWatching(l, line[1])

		giveUp()
		Is(e, middle.Err(), context.Canceled)
		awaitWatching(l, line[0])
		last.StillWaiting()
		Must(e, lease.Release(e.Ctx))
		last.Value()
	})
}

func TestBlockerGoneBeforeItIsWatched(t *testing.T) {
	Run(t, func(e *Env) {
		lease := hold(e, e.Client())
		l := e.Linked()
		held, release := l.Hold(Request(faultproxy.Get).Under(contenders(e)[0].Node))
		waiter := queue(e.Ctx, e, l.Client)
		e.Await("the watch is on its way", held)
		Must(e, lease.Release(e.Ctx))
		release()
		waiter.Value()
		Equal(e, len(l.Seen(Request(faultproxy.Exists))), 0) // it would have left a watch for good
	})
}

func TestChangedDataIsNoReleaseAndNoLoss(t *testing.T) {
	Run(t, func(e *Env) {
		holder, l := e.Linked(), e.Linked()
		lease := hold(e, holder.Client)
		waiter := queue(e.Ctx, e, l.Client)
		node := contenders(e)[0].Node
		l.AwaitSeen(1, Reply(faultproxy.Get).Under(node))
		e.Put(node, "__REVOKE__")
		l.AwaitSeen(2, Reply(faultproxy.Get).Under(node))
		holder.AwaitSeen(2, Reply(faultproxy.Get).Under(node))
		waiter.StillWaiting()
		Must(e, lease.Err())

		Must(e, e.Admin.Delete(e.Ctx, node, recipes.AnyVersion))
		e.Await("the lease ends", lease.Context().Done())
		Is(e, lease.Err(), recipes.ErrLeaseLost)
		waiter.Value()
		Must(e, lease.Release(e.Ctx))
	})
}

func TestTokensRiseAfterTheDirectoryIsReaped(t *testing.T) {
	Run(t, func(e *Env) {
		c, last := e.Client(), int64(0)
		for range 3 {
			lease := hold(e, c)
			if lease.Token() <= last || !strings.HasSuffix(contenders(e)[0].Node, "-lock-0000000000") {
				e.Fatalf("token %d follows %d, at %v", lease.Token(), last, contenders(e))
			}
			last = lease.Token()
			Must(e, lease.Release(e.Ctx))
			e.AwaitChildren("/", 0)
		}
	})
}

func TestManyPathsLeaveNothing(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Client()
		var workers []*Future[struct{}]
		for w := range 4 {
			workers = append(workers, Start(e, func() (err error) {
				for i := 0; i < 50 && err == nil; i++ { // shared parents are reaped and remade meanwhile
					err = lock.New(c, fmt.Sprintf("/a/%d/%d", i%7, w*i)).Do(e.Ctx, nothing)
				}
				return err
			}))
		}
		for _, w := range workers {
			w.Value()
		}
		e.AwaitChildren("/", 0)
	})
}

func nothing(context.Context, *recipes.Lease) error { return nil }

func TestUsersDataOnThePathIsKept(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "mine")
		Must(e, lock.New(e.Client(), path).Do(e.Ctx, nothing))
		data, stat, err := e.Admin.Get(e.Ctx, path)
		Equal(e, []any{string(data), stat.Version, err}, []any{"mine", int32(0), nil})
	})
}

func TestDoReturnsTheWorksErrorAndAlwaysReleases(t *testing.T) {
	Run(t, func(e *Env) {
		m, failure := lock.New(e.Client(), path), errors.New("failed")
		Equal(e, m.Do(e.Ctx, func(context.Context, *recipes.Lease) error { return failure }), failure)
		Equal(e, len(e.Children(path)), 0)

		func() {
			defer func() { Equal(e, recover(), any("boom")) }()
			_ = m.Do(e.Ctx, func(context.Context, *recipes.Lease) error { panic("boom") })
		}()
		Equal(e, len(e.Children(path)), 0)

		ctx, cancel := context.WithCancel(e.Ctx)
		Must(e, m.Do(ctx, func(ctx context.Context, lease *recipes.Lease) error {
			cancel()
			<-ctx.Done()
			Equal(e, len(e.Children(path)), 1)
			return lease.Err()
		}))
		e.AwaitChildren(path, 0)
	})
}

func TestCloseWaitsForTheWork(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Client()
		started := make(chan struct{})
		do := Start(e, func() error {
			return lock.New(c, path).Do(e.Ctx, func(ctx context.Context, _ *recipes.Lease) error {
				close(started)
				<-ctx.Done()
				_, err := c.Create(e.Ctx, "/last-words", []byte(fmt.Sprint(len(e.Children(path)) > 0)))
				return err
			})
		})
		e.Await("the work starts", started)
		waiter := queue(e.Ctx, e, c)
		Must(e, c.Close())
		Equal(e, e.Data("/last-words"), "true")
		Is(e, do.Err(), recipes.ErrLeaseLost, recipes.ErrClosed)
		Is(e, waiter.Err(), recipes.ErrClosed)
		Equal(e, len(e.Children(path)), 0)
	})
}

func TestCloseDoesNotWaitForEver(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Client(ShortSession())
		err := lock.New(c, path).Do(e.Ctx, func(context.Context, *recipes.Lease) error {
			if c.Close() == nil {
				e.Error("Close did not report the work that it left running")
			}
			return nil
		})
		Is(e, err, recipes.ErrLeaseLost)
	})
}
