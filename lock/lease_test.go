package lock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

// outlast waits until the lease has been prolonged past what it had.
func outlast(e *Env, lease *recipes.Lease, d time.Duration) {
	e.Helper()
	until := time.Now().Add(d)
	e.Eventually("the lease is prolonged", func() bool {
		Must(e, lease.Err())
		return time.Now().After(until)
	})
}

func TestHolderIsToldBeforeTheNextIsGranted(t *testing.T) {
	for name, fault := range map[string]func(*Env, *Link){
		"all packets are lost":       func(_ *Env, l *Link) { l.Cut() },
		"the connection is refused":  func(_ *Env, l *Link) { l.Unplug() },
		"the server lost its quorum": func(_ *Env, l *Link) { l.Isolate() },
		"only events get through":    onlyEvents,
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				l := e.Linked(ShortSession())
				first := hold(e, l.Client)
				next := queue(e.Ctx, e, e.Client())
				outlast(e, first, Short)
				fault(e, l)
				second := next.Value()
				Is(e, context.Cause(first.Context()), recipes.ErrLeaseLost) // Err would end it itself
				Equal(e, []any{second.Token() > first.Token(), first.ValidUntil().IsZero()}, []any{true, true})
			})
		})
	}
}

// onlyEvents blocks what the client sends, while the server keeps it from timing out.
func onlyEvents(e *Env, l *Link) {
	const n = 30
	for i := range n {
		_, _, _, err := l.Client.ExistsW(e.Ctx, fmt.Sprint("/tick", i))
		Must(e, err)
	}
	l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
		if f.FromServer {
			return faultproxy.Pass
		}
		return faultproxy.Swallow
	})
	go func() {
		for i := 0; i < n && e.Ctx.Err() == nil; i++ {
			_, _ = e.Admin.Create(e.Ctx, fmt.Sprint("/tick", i), nil)
			time.Sleep(Short / 20)
		}
	}()
}

func TestMarginIsKept(t *testing.T) {
	Run(t, func(e *Env) {
		const timeout, margin = 2 * Short, 2 * Short / 3
		l := e.Linked(recipes.WithSessionTimeout(timeout), recipes.WithLeaseMargin(margin))
		first := hold(e, l.Client)
		next := queue(e.Ctx, e, e.Client())
		l.Isolate()
		var promised time.Time
		e.Eventually("the lease lapses", func() bool {
			until := first.ValidUntil()
			if !until.IsZero() {
				promised = until
			}
			return until.IsZero()
		})
		l.Heal() // the session survives, so the client itself removes the node
		l.Drop()
		next.Value()
		if gap := time.Since(promised); gap < margin {
			e.Errorf("the next holder came %v after the lease's end, within the margin of %v", gap, margin)
		}
	})
}

func TestLapsedLeaseRemovesItsNode(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(ShortSession())
		session := l.Client.State().SessionID
		lease := hold(e, l.Client)
		l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict { // pings keep the session, but nothing proves it
			if Request(faultproxy.Multi)(f) {
				return faultproxy.Sever
			}
			return faultproxy.Pass
		})
		e.Await("the lease lapses", lease.Context().Done())
		e.AwaitChildren(path, 0)
		Equal(e, l.Client.State().SessionID, session)
	})
}

func TestLongWaitGivesAFullLease(t *testing.T) {
	Run(t, func(e *Env) {
		first := hold(e, e.Client())
		next := queue(e.Ctx, e, e.Client(ShortSession()))
		outlast(e, first, Short+Short/4)
		Must(e, first.Release(e.Ctx))
		outlast(e, next.Value(), Short/2)
	})
}

func TestHoldingManyLocksCostsOneProbe(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(ShortSession())
		var lease *recipes.Lease
		for i := range 20 {
			var err error
			lease, err = lock.New(l.Client, fmt.Sprint("/l", i)).Lock(e.Ctx)
			Must(e, err)
		}
		l.Forget()
		start := time.Now()
		outlast(e, lease, Short)
		if probes, most := len(l.Seen(Request(faultproxy.Multi))), 1+int(10*time.Since(start)/Short); probes > most {
			e.Errorf("%d probes, want at most %d", probes, most)
		}
	})
}

func TestForcedExpiryEndsTheLease(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		lease := hold(e, l.Client)
		until := lease.ValidUntil()
		l.Expire()
		e.Await("the lease ends", lease.Context().Done())
		Is(e, lease.Err(), recipes.ErrLeaseLost)
		Equal(e, time.Now().Before(until), true) // by the news, not by running out
	})
}

func TestDelayedWriteOfAFormerHolderIsRefused(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/balance", "0")
		l := e.Linked()
		write := func(lease *recipes.Lease, value string) error {
			_, err := l.Client.Txn(e.Ctx, recipes.OpCheckLease(lease), recipes.OpSet("/balance", []byte(value), recipes.AnyVersion))
			return err
		}
		first := hold(e, l.Client)
		Must(e, write(first, "1"))

		held, release := l.Hold(Request(faultproxy.Multi))
		late := Start(e, func() error { return write(first, "late") })
		e.Await("the write is on its way", held)
		Must(e, e.Admin.Delete(e.Ctx, contenders(e)[0].Node, recipes.AnyVersion))
		second := hold(e, e.Client())
		release()
		Is(e, late.Err(), recipes.ErrLeaseLost)
		Equal(e, errors.Is(late.Err(), recipes.ErrNoNode), false)
		Equal(e, e.Data("/balance"), "1")

		Must(e, write(second, "2"))
		Must(e, second.Release(e.Ctx))
		Is(e, write(second, "3"), recipes.ErrReleased)
		Equal(e, e.Data("/balance"), "2")
	})
}

func TestDoStopsTheWorkAndDoesNotRerunIt(t *testing.T) {
	Run(t, func(e *Env) {
		l, runs := e.Linked(ShortSession()), 0
		err := lock.New(l.Client, path).Do(e.Ctx, func(ctx context.Context, _ *recipes.Lease) error {
			runs++
			l.Cut()
			<-ctx.Done()
			Is(e, context.Cause(ctx), recipes.ErrLeaseLost)
			return nil
		})
		Is(e, err, recipes.ErrLeaseLost)
		Equal(e, runs, 1)
	})
}
