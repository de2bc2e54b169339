package lock_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

// steps are the frames of an acquisition whose directory does not exist yet, or does.
var steps = []struct {
	name      string
	dirExists bool
	frame     Match
}{
	{"the create", true, Request(faultproxy.Create)},
	{"the create's reply", true, Reply(faultproxy.Create)},
	{"the create with parents", false, Request(faultproxy.Multi)},
	{"the reply to the create with parents", false, committedMulti},
	{"the listing", true, Reply(faultproxy.Children)},
}

func committedMulti(f *faultproxy.Frame) bool {
	return Reply(faultproxy.Multi)(f) && f.Bytes[16] != 0xff
}

func atEachStep(t *testing.T, test func(*Env, *Link, Match)) {
	t.Parallel()
	for _, step := range steps {
		t.Run(step.name, func(t *testing.T) {
			Run(t, func(e *Env) {
				if step.dirExists {
					e.Put(path, "")
				}
				test(e, e.Linked(), step.frame)
			})
		})
	}
}

func TestLostFrameLeavesOneNode(t *testing.T) {
	atEachStep(t, func(e *Env, l *Link, frame Match) {
		lost := l.Lose(frame)
		lease := hold(e, l.Client)
		e.Await("the frame is lost", lost)
		line := contenders(e)
		Equal(e, []any{len(line), line[0].Token}, []any{1, lease.Token()})
	})
}

func TestALostListingIsTriedAgainOnlyIfThePolicyAllows(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		l := e.Linked(recipes.WithRetryPolicy(func() backoff.BackOff { return &backoff.StopBackOff{} }))
		for range 20 { // however quickly the client is back
			l.Lose(Reply(faultproxy.Children))
			_, err := lock.New(l.Client, path).Lock(e.Ctx)
			Is(e, err, recipes.ErrDisconnected)
			e.Eventually("its node is gone", func() bool { return len(contenders(e)) == 0 })
			e.AwaitStatus(l.Client, recipes.Connected)
		}
	})
}

func TestCancelReturnsAtOnceAndLeavesNoNode(t *testing.T) {
	atEachStep(t, func(e *Env, l *Link, frame Match) {
		held, release := l.Hold(frame)
		ctx, cancel := context.WithCancel(e.Ctx)
		call := Go(e, func() (*recipes.Lease, error) { return lock.New(l.Client, path).Lock(ctx) })
		e.Await("the frame is held", held)
		cancel()
		Is(e, call.Err(), context.Canceled)
		Equal(e, errors.Is(call.Err(), recipes.ErrOutcomeUnknown), false)
		release()
		l.Flush() // the create has landed
		e.AwaitChildren(path, 0)
	})
}

func TestCancelAndLostReplyLeaveNoNode(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		l := e.Linked()
		held, _ := l.Hold(Reply(faultproxy.Create))
		ctx, cancel := context.WithCancel(e.Ctx)
		call := queue(ctx, e, l.Client)
		e.Await("the reply is held", held)
		l.Unplug()
		cancel()
		Is(e, call.Err(), context.Canceled)
		l.Heal()
		e.AwaitChildren(path, 0)
		Equal(e, len(l.Seen(Request(faultproxy.Delete))), 1) // and not by expiry
	})
}

func TestReleaseWhileDisconnected(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		first := hold(e, l.Client)
		l.Unplug()
		Is(e, first.Release(Dead()), context.Canceled)
		Is(e, first.Err(), recipes.ErrReleased)
		lost := l.Lose(Reply(faultproxy.Delete))
		second := hold(e, l.Client)
		e.Await("the delete's reply is lost", lost)

		Must(e, first.Release(e.Ctx))
		line := contenders(e)
		Equal(e, []any{len(line), line[0].Token, second.Err()}, []any{1, second.Token(), nil})
	})
}

func TestWaiterThatLosesItsPlaceQueuesAgain(t *testing.T) {
	for name, fault := range map[string]func(*Env, *Link){
		"to expiry":   func(_ *Env, l *Link) { l.Expire() },
		"to a delete": func(e *Env, _ *Link) { Must(e, e.Admin.Delete(e.Ctx, contenders(e)[1].Node, recipes.AnyVersion)) },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				a, l := hold(e, e.Client()), e.Linked()
				b := queue(e.Ctx, e, l.Client, lock.WithOwner("b"))
				c := queue(e.Ctx, e, e.Client())
				fault(e, l)
				e.Eventually("b stands last", func() bool {
					line := contenders(e)
					return len(line) == 3 && line[2].Owner == "b"
				})
				Must(e, a.Release(e.Ctx))
				lease := c.Value()
				l.Flush()
				b.StillWaiting()
				Must(e, lease.Release(e.Ctx))
				b.Value()
			})
		})
	}
}

// The client gives its session up, while the server, kept informed by the test, does not.
func TestNodeOfAnEarlierSessionIsNeverAdopted(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		l := e.Linked(ShortSession())
		old := l.Client.State().SessionID
		l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
			created := len(l.Seen(Reply(faultproxy.Create))) > 0
			if state := l.Client.State(); created && f.FromServer && state.SessionID == old && state.Status != recipes.Expired {
				return faultproxy.Sever
			}
			return faultproxy.Pass
		})
		lease := hold(e, l.Client)
		line := contenders(e)
		Equal(e, []any{len(line), line[0].Token, line[0].SessionID != old}, []any{1, lease.Token(), true})
	})
}

func TestCancelledWaitsShareOneWatch(t *testing.T) {
	Run(t, func(e *Env) {
		hold(e, e.Client())
		holder, l := contenders(e)[0], e.Linked()
		for i := range 100 {
			ctx, cancel := context.WithCancel(e.Ctx)
			waiter := queue(ctx, e, l.Client)
			l.AwaitSeen(i+1, Reply(faultproxy.Get).Under(holder.Node))
			cancel()
			Is(e, waiter.Err(), context.Canceled)
			e.AwaitChildren(path, 1)
		}
		l.Flush()
		armed, fired := len(l.Seen(Arms)), len(l.Seen(Reply(faultproxy.Event)))
		Equal(e, armed-fired, 1)
	})
}

func TestHoldersAndWaitersOutlastARestart(t *testing.T) {
	RunOwn(t, func(e *Env) {
		lease := hold(e, e.Client())
		waiters := []*Future[*recipes.Lease]{queue(e.Ctx, e, e.Client()), queue(e.Ctx, e, e.Client())}
		before := contenders(e)
		e.Server.Restart()
		Equal(e, contenders(e), before)
		for i, next := range waiters {
			Must(e, lease.Err())
			next.StillWaiting()
			Must(e, lease.Release(e.Ctx))
			lease = next.Value()
			Equal(e, lease.Token(), before[i+1].Token)
		}
	})
}

// Faults here are those of the network, under which even a holder's own check must be right.
func TestOneHolderUnderRandomFaults(t *testing.T) {
	Run(t, func(e *Env) {
		seed := rand.Uint64()
		e.Log("seed", seed)
		var (
			mu     sync.Mutex
			last   *recipes.Lease
			grants atomic.Int64
		)
		enter := func(_ context.Context, lease *recipes.Lease) error {
			mu.Lock()
			defer mu.Unlock()
			if lease.Err() != nil {
				return nil
			}
			if last != nil && (last.Err() == nil || last.Token() >= lease.Token()) {
				e.Errorf("token %d entered beside token %d, whose Err is %v", lease.Token(), last.Token(), last.Err())
			}
			last = lease
			grants.Add(1)
			return nil
		}
		ctx, stop := context.WithCancel(e.Ctx)
		defer stop()
		var links []*Link
		var workers sync.WaitGroup
		for range 4 {
			l := e.Linked(recipes.WithSessionTimeout(Short / 4))
			links = append(links, l)
			for range 2 {
				workers.Go(func() {
					for ctx.Err() == nil {
						brief, cancel := context.WithTimeout(ctx, rand.N(Short/4))
						_ = lock.New(l.Client, path).Do(brief, func(ctx context.Context, lease *recipes.Lease) error {
							defer time.Sleep(rand.N(5 * time.Millisecond))
							return enter(ctx, lease)
						})
						cancel()
					}
				})
			}
		}
		random := rand.New(rand.NewPCG(seed, 0))
		for range 12 {
			l := links[random.IntN(len(links))]
			[]func(){l.Cut, l.Isolate, l.Drop, func() { l.Lose(Reply(faultproxy.Create, faultproxy.Delete)) }}[random.IntN(4)]()
			time.Sleep(time.Duration(random.Int64N(int64(Short / 3)))) // the length of the fault
			l.Drop()
			l.Heal()
			before := grants.Load()
			e.Eventually(fmt.Sprint("a grant follows number ", before), func() bool { return grants.Load() > before })
		}
		stop()
		workers.Wait()
		e.AwaitChildren(path, 0)
	})
}

func TestALeaseOutlastsASwallowedHandshake(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		lease := hold(e, l.Client)
		swallowed := l.Once(Request(faultproxy.Handshake), func(*faultproxy.Frame) faultproxy.Verdict { return faultproxy.Swallow })
		l.Drop()
		e.Await("the handshake is swallowed", swallowed)
		// Half the session timeout is longer than this context.
		ctx, cancel := context.WithTimeout(e.Ctx, 25*time.Second)
		defer cancel()
		Must(e, l.Client.Sync(ctx, "/"))
		Must(e, lease.Err())
	})
}
