package lock_test

import (
	"context"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

// longLine puts 50 waiters of one client behind a holder. It returns them, and how each gives up.
func longLine(e *Env, l *Link) (holder *recipes.Lease, waiters []*Future[*recipes.Lease], giveUp []context.CancelFunc) {
	holder = hold(e, e.Admin)
	for range 50 {
		ctx, cancel := context.WithCancel(e.Ctx)
		e.Cleanup(cancel)
		waiters, giveUp = append(waiters, queue(ctx, e, l.Client)), append(giveUp, cancel)
	}
	l.AwaitSeen(2*len(waiters), Reply(faultproxy.Get))
	return holder, waiters, giveUp
}

// pass hands the lock through waiters, and returns the last one's lease.
func pass(e *Env, lease *recipes.Lease, waiters []*Future[*recipes.Lease]) *recipes.Lease {
	e.Helper()
	for _, next := range waiters {
		next.StillWaiting()
		Must(e, lease.Release(e.Ctx))
		lease = next.Value()
	}
	return lease
}

func TestALongLineMovesWithoutListings(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		lease, waiters, giveUp := longLine(e, l)
		lease = pass(e, lease, waiters[:35])
		l.Forget()
		lease = pass(e, lease, waiters[35:40])
		Equal(e, len(l.Seen(Request(faultproxy.Children))), 0)

		giveUp[40]() // the note must not vouch for one that never held
		awaitWatching(l, contenders(e)[0])
		pass(e, lease, waiters[41:])
	})
}

func TestALongLineKeepsTheUsersData(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters, _ := longLine(e, e.Linked())
		lease = pass(e, lease, waiters[:40])
		e.Put(path, "the user's own, and longer than a note's head")
		pass(e, lease, waiters[40:])
		Equal(e, e.Data(path), "the user's own, and longer than a note's head")
	})
}
