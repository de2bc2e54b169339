package lock_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

func TestPeersContendersBlockAndOtherNodesDoNot(t *testing.T) {
	Run(t, func(e *Env) {
		for _, name := range []string{"nested", "_c_x", "lock-", "lock-12", "leases"} {
			e.Put(path+"/"+name, "")
		}
		m := lock.New(e.Client(), path)
		for _, prefix := range []string{"_c_1f-lock-", "1f__lock__", "1f__rlock__", "_c_1f-__READ__", "_c_1f-__WRIT__", "_c_1f-latch-"} {
			node, err := e.Admin.Create(e.Ctx, path+"/"+prefix, nil, recipes.Ephemeral(), recipes.Sequential())
			Must(e, err)
			_, err = m.TryLock(e.Ctx)
			Is(e, err, lock.ErrHeld)
			Must(e, e.Admin.Delete(e.Ctx, node, 0))
			Must(e, m.Do(e.Ctx, nothing))
		}
		e.AwaitLog(`not a contender" path=/locks/l/nested`)
		e.AwaitLog("marked __lock__ may not see ours")
	})
}

func TestUnreadableContenderStillBlocks(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		lease := hold(e, e.Client(recipes.WithDigestAuth("app", "secret")))
		l := e.Linked()
		waiter := queue(e.Ctx, e, l.Client, lock.WithOwner("guest"))
		l.AwaitSeen(2, Reply(faultproxy.Children))
		waiter.StillWaiting()
		line := contenders(e)
		Equal(e, []string{line[0].Owner, line[1].Owner}, []string{"", "guest"})
		Must(e, lease.Release(e.Ctx))
		waiter.Value()
	})
}

// numbered makes a client's contenders get the given number, as from a counter at its limit.
func numbered(l *Link, number int32) {
	l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
		if Request(faultproxy.Create)(f) && strings.HasSuffix(f.Path, "-lock-") {
			const pathAt, ephemeral = 8, 1
			length := binary.BigEndian.Uint32(f.Bytes[pathAt:])
			suffix := fmt.Appendf(nil, "%010d", number)
			f.Bytes = slices.Insert(f.Bytes, pathAt+4+int(length), suffix...)
			binary.BigEndian.PutUint32(f.Bytes[pathAt:], length+uint32(len(suffix)))
			f.Bytes[len(f.Bytes)-1] = ephemeral
		}
		return faultproxy.Pass
	})
}

func TestOrderHoldsWhenTheCounterRunsOut(t *testing.T) {
	const last = 1<<31 - 1
	for name, numbers := range map[string][]int32{
		"and sticks": {last - 1, last, last, last, last},
		"and wraps":  {last - 1, last, -last - 1, -5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				e.Put(path, "")
				var waiters []*Future[*recipes.Lease]
				var l *Link
				for _, number := range numbers {
					l = e.Linked()
					numbered(l, number)
					waiters = append(waiters, queue(e.Ctx, e, l.Client))
				}
				for i, next := range waiters {
					lease := next.Value()
					Equal(e, strings.HasSuffix(contenders(e)[0].Node, fmt.Sprintf("%010d", numbers[i])), true)
					for _, w := range waiters[i+1:] {
						w.StillWaiting()
					}
					Must(e, lease.Release(e.Ctx))
				}
				// It expected no baton, as an unreadable contender may have stood nearer.
				Equal(e, len(l.Seen(Request(faultproxy.SetWatches))), 0)
			})
		})
	}
}

func TestAWaiterWatchesItsNodeAgainAfterAnEdit(t *testing.T) {
	Run(t, func(e *Env) {
		hold(e, e.Admin)
		for _, opts := range [][]lock.Option{nil, {lock.Paired()}} {
			l := e.Linked()
			Go(e, func() (*recipes.Lease, error) { return lock.New(l.Client, path, opts...).Lock(e.Ctx) })
			l.AwaitSeen(2, Reply(faultproxy.Get))
			line := contenders(e)
			own := line[len(line)-1].Node
			e.Put(own, "edited")
			l.AwaitSeen(2, Match(Arms).Under(own)) // or it would spin on the watch that has fired
		}
	})
}
