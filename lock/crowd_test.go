package lock_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

type waiter struct {
	*Future[*recipes.Lease]
	link   *Link
	node   string
	giveUp context.CancelFunc
}

// join adds a waiter, and returns once it watches the contender before it.
func join(e *Env) waiter {
	e.Helper()
	ctx, cancel := context.WithCancel(e.Ctx)
	e.Cleanup(cancel)
	l := e.Linked()
	w, line := queue(ctx, e, l.Client), contenders(e)
	awaitWatching(l, line[len(line)-2])
	return waiter{w, l, line[len(line)-1].Node, cancel}
}

// crowd returns a holder and n waiters, all of whom joined a crowded line.
func crowd(e *Env, n int) (holder *recipes.Lease, waiters []waiter) {
	holder = hold(e, e.Admin)
	for range 2 + n {
		waiters = append(waiters, join(e))
	}
	return pass(e, holder, waiters[:2]...), waiters[2:]
}

// pass hands the lock through waiters, and returns the last one's lease.
func pass(e *Env, lease *recipes.Lease, waiters ...waiter) *recipes.Lease {
	e.Helper()
	for _, next := range waiters {
		next.StillWaiting()
		Must(e, lease.Release(e.Ctx))
		lease = next.Value()
	}
	return lease
}

func (w waiter) listings() int { return len(w.link.Seen(Request(faultproxy.Children))) }

func TestACrowdMovesUpWithoutLookingAgain(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters := crowd(e, 4)
		for _, w := range waiters {
			w.link.Forget()
			lease = pass(e, lease, w)
			Equal(e, len(w.link.Seen(Request(faultproxy.Children, faultproxy.Get))), 0)
		}
		Must(e, lease.Release(e.Ctx))
		e.AwaitChildren(path, 0)
	})
}

func TestOnlyAHoldersReleaseLetsTheCrowdMoveUp(t *testing.T) {
	for name, end := range map[string]func(*Env, waiter){
		"it gives up": func(_ *Env, w waiter) { w.giveUp() },
		"it expires":  func(_ *Env, w waiter) { w.link.Expire() },
		"it is edited and deleted": func(e *Env, w waiter) {
			_, err := e.Admin.Txn(e.Ctx, recipes.OpSet(w.node, nil, recipes.AnyVersion), recipes.OpDelete(w.node, recipes.AnyVersion))
			Must(e, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				lease, waiters := crowd(e, 2)
				holder := contenders(e)[0]
				end(e, waiters[0])
				awaitWatching(waiters[1].link, holder)
				pass(e, lease, waiters[1])
			})
		})
	}
}

func TestABatonIsNoUseToAWaiterWhoseNodeHasGone(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters := crowd(e, 2)
		holder, gone, next := contenders(e)[0], waiters[0], waiters[1]
		// It hears of both at once.
		held, release := gone.link.Hold(Reply(faultproxy.Event))
		Must(e, e.Admin.Delete(e.Ctx, gone.node, recipes.AnyVersion))
		e.Await("it is about to be told", held)
		awaitWatching(next.link, holder)
		lease = pass(e, lease, next)
		release()
		e.AwaitChildren(path, 2)
		pass(e, lease, gone)
	})
}

func TestAWaiterThatMissesTheBatonLists(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters := crowd(e, 1)
		w := waiters[0]
		w.link.Unplug()
		Must(e, lease.Release(e.Ctx))
		w.link.Forget()
		w.link.Heal()
		w.Value()
		Equal(e, w.listings() > 0, true)
	})
}

func TestAHolderWhoseBatonIsRefusedStillLeaves(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters := crowd(e, 1)
		_, err := e.Admin.SetACL(e.Ctx, path, []recipes.ACL{recipes.WorldACL(recipes.PermAll &^ recipes.PermCreate)}, recipes.AnyVersion)
		Must(e, err)
		pass(e, lease, waiters...)
	})
}

func TestAWaiterDoesWithoutABatonIfItsServerHangsUpOnIt(t *testing.T) {
	Run(t, func(e *Env) {
		lease, waiters := crowd(e, 2)
		l := e.Linked()
		l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
			if Request(faultproxy.SetWatches)(f) && strings.Contains(string(f.Bytes), "-left") {
				return faultproxy.Sever
			}
			return faultproxy.Pass
		})
		last := queue(e.Ctx, e, l.Client)
		l.AwaitSeen(1, Reply(faultproxy.Get).Under(waiters[1].node))
		pass(e, lease, append(waiters, waiter{Future: last})...)
	})
}

func TestACrowdLeavesNoWatch(t *testing.T) {
	RunOwn(t, func(e *Env) {
		lease, waiters := crowd(e, 5)
		waiters[0].giveUp() // so that two batons are expected and never passed
		waiters[1].giveUp()
		e.AwaitChildren(path, 4)
		Must(e, pass(e, lease, waiters[2:]...).Release(e.Ctx))
		for addr := range strings.SplitSeq(e.Server.Addr, ",") {
			e.Eventually(fmt.Sprint(addr, " has no watch"), func() bool { return strings.Contains(apachetest.Word(addr, "wchs"), "Total watches:0\n") })
		}
	})
}
