package rwlock_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/rwlock"
)

const path = "/locks/rw"

type contender struct {
	*Future[*recipes.Lease]
	link *Link
	lock *rwlock.RWMutex
}

// lineUp starts a client for each 'r' or 'w' in kinds, and returns once all hold or watch their blockers.
func lineUp(e *Env, kinds string) (line []contender) {
	e.Helper()
	for i, kind := range kinds {
		l := e.Linked()
		m := rwlock.New(l.Client, path, rwlock.WithOwner("me"))
		acquire := map[rune]func(context.Context) (*recipes.Lease, error){'r': m.RLock, 'w': m.Lock}[kind]
		line = append(line, contender{Go(e, func() (*recipes.Lease, error) { return acquire(e.Ctx) }), l, m})
		if i == 0 || !strings.Contains(kinds[:i+1], "w") {
			line[i].Value()
		} else {
			l.AwaitSeen(2, Reply(faultproxy.Get, faultproxy.SetWatches)) // its blocker, and its own node
		}
	}
	return line
}

// holding checks that the first n of line hold, and that the rest wait.
func holding(e *Env, line []contender, n int) {
	e.Helper()
	for _, c := range line[:n] {
		Must(e, c.Value().Err())
	}
	for _, c := range line[n:] {
		c.link.Flush()
		c.StillWaiting()
	}
}

func release(e *Env, holders ...contender) {
	e.Helper()
	for _, c := range holders {
		Must(e, c.Value().Release(e.Ctx))
	}
}

func TestAReaderDoesNotPassAWaitingWriter(t *testing.T) {
	Run(t, func(e *Env) {
		line := lineUp(e, "rwr")
		holding(e, line, 1)
		_, err := line[0].lock.TryRLock(e.Ctx)
		Is(e, err, rwlock.ErrHeld)
		release(e, line[0])
		holding(e, line[1:], 1)
		release(e, line[1])
		holding(e, line[2:], 1)
	})
}

func TestAReleaseWakesOneRunOfReadersOrOneWriter(t *testing.T) {
	Run(t, func(e *Env) {
		line := lineUp(e, "wrrrwwr")
		all, err := line[0].lock.Contenders(e.Ctx)
		Must(e, err)
		Equal(e, []any{all[0].Owner, all[0].Shared, all[1].Owner, all[1].Shared}, []any{"write me", false, "read me", true})

		release(e, line[0])
		holding(e, line[1:], 3)
		for _, c := range line[4:] {
			Equal(e, len(c.link.Seen(Reply(faultproxy.Event))), 0)
		}
		release(e, line[3], line[1]) // the writer's predecessor is not the last to leave
		line[4].link.AwaitSeen(1, Reply(faultproxy.Get).Under(all[2].Node))
		holding(e, line[4:], 0)
		release(e, line[2])
		holding(e, line[4:], 1)
		Equal(e, line[4].Value().Token() > line[3].Value().Token(), true)
		Equal(e, len(line[6].link.Seen(Reply(faultproxy.Event))), 0)
	})
}

func TestAWritersBatonLetsInOnlyTheReadersRightBehindIt(t *testing.T) {
	Run(t, func(e *Env) {
		line := lineUp(e, "wwwrrwr")
		release(e, line[0], line[1])
		holding(e, line[2:], 1)
		line[3].link.Forget()
		release(e, line[2])
		holding(e, line[3:], 2)
		Equal(e, len(line[3].link.Seen(Request(faultproxy.Children))), 0)
		release(e, line[4])
		holding(e, line[5:], 0)
		release(e, line[3])
		holding(e, line[5:], 1)
	})
}

func TestTries(t *testing.T) {
	Run(t, func(e *Env) {
		m := rwlock.New(e.Client(), path)
		writer, err := m.TryLock(e.Ctx)
		Must(e, err)
		_, err = m.TryRLock(e.Ctx)
		Is(e, err, rwlock.ErrHeld)
		Must(e, writer.Release(e.Ctx))
		for range 2 {
			_, err = m.TryRLock(e.Ctx)
			Must(e, err)
		}
		_, err = m.TryLock(e.Ctx)
		Is(e, err, rwlock.ErrHeld)
		Equal(e, len(e.Children(path)), 2)
	})
}

func TestADowngradeLetsReadersInAndNoWriter(t *testing.T) {
	for name, lost := range map[string]Match{
		"cleanly":               func(*faultproxy.Frame) bool { return false },
		"with its request lost": Request(faultproxy.Multi),
		"with its reply lost":   Reply(faultproxy.Multi),
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				line := lineUp(e, "wrw")
				writer := line[0].Value()
				line[0].link.Lose(lost)
				reader, err := line[0].lock.Downgrade(writer.Context(), writer)
				Must(e, err)
				Is(e, writer.Err(), recipes.ErrReleased)
				Must(e, writer.Release(e.Ctx))
				Equal(e, reader.Token(), writer.Token())

				release(e, line[1])
				line[2].link.AwaitSeen(3, Reply(faultproxy.Get))
				holding(e, line[2:], 0)
				_, err = e.Admin.Txn(e.Ctx, recipes.OpCheckLease(reader))
				Must(e, err)
				Must(e, reader.Release(e.Ctx))
				holding(e, line[2:], 1)
			})
		})
	}
}

func TestOnlyAHeldWriteLeaseIsDowngraded(t *testing.T) {
	Run(t, func(e *Env) {
		m := rwlock.New(e.Client(), path, rwlock.Paired())
		writer, err := m.Lock(e.Ctx)
		Must(e, err)
		_, err = rwlock.New(e.Admin, path).Downgrade(e.Ctx, writer)
		Is(e, err, recipes.ErrBadArguments)
		reader, err := m.Downgrade(e.Ctx, writer)
		Must(e, err)
		Equal(e, len(e.Children(path)), 2)
		_, err = m.Downgrade(e.Ctx, writer)
		Is(e, err, recipes.ErrReleased)
		_, err = m.Downgrade(e.Ctx, reader)
		Is(e, err, recipes.ErrBadArguments)

		Must(e, e.Admin.DeleteAll(e.Ctx, path))
		e.Await("the reader hears of the delete", reader.Context().Done())
		Is(e, reader.Err(), recipes.ErrLeaseLost)
	})
}

func TestAReaderThatIsCutOffStopsBeforeAWriterStarts(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(ShortSession())
		reader, err := rwlock.New(l.Client, path).RLock(e.Ctx)
		Must(e, err)
		l.Cut()
		_, err = rwlock.New(e.Admin, path).Lock(e.Ctx)
		Must(e, err)
		Is(e, context.Cause(reader.Context()), recipes.ErrLeaseLost)
	})
}

func TestNoWriterEverHasCompany(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		const writer = 1 << 20
		var inside atomic.Int64
		visit := func(weight int64) func(context.Context, *recipes.Lease) error {
			return func(ctx context.Context, _ *recipes.Lease) error {
				defer inside.Add(-weight)
				if sum := inside.Add(weight); sum > writer {
					return errors.New("a writer has company")
				}
				return e.Admin.Sync(ctx, "/")
			}
		}
		var visitors []*Future[struct{}]
		for seed := range uint64(8) {
			m, random := rwlock.New(e.Client(), path), rand.New(rand.NewPCG(seed, 0))
			for range 6 { // enough for a long line, which hands over by note
				kinds := random.Uint64()
				visitors = append(visitors, Start(e, func() (err error) {
					for i := 0; i < 6 && err == nil; i++ {
						if kinds>>i&1 == 0 {
							err = m.Do(e.Ctx, visit(writer))
						} else {
							err = m.RDo(e.Ctx, visit(1))
						}
					}
					return err
				}))
			}
		}
		for _, v := range visitors {
			v.Value()
		}
	})
}
