package barrier_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/barrier"
)

const path = "/barriers/b"

func TestOnlyRemoveLetsWaitersGo(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		b, mine := barrier.New(e.Admin, path), barrier.New(l.Client, path)
		Must(e, b.Remove(e.Ctx))
		Must(e, mine.Wait(e.Ctx))
		Must(e, b.Set(e.Ctx))
		Must(e, b.Set(e.Ctx))

		l.Forget()
		waiter := Start(e, func() error { return mine.Wait(e.Ctx) })
		l.AwaitSeen(1, Reply(faultproxy.Get))
		for _, disturb := range []func(){l.Renew, func() { e.Put(path, "a note") }} {
			l.Flap()
			l.Forget()
			disturb()
			l.AwaitSeen(1, Reply(faultproxy.Get))
			waiter.StillWaiting()
		}
		l.Unplug() // it misses the moment when the barrier is down
		Must(e, b.Remove(e.Ctx))
		Must(e, b.Set(e.Ctx))
		l.Heal()
		waiter.Value()
	})
}

func TestALostReplyDoesNotSetTheBarrierAgain(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/barriers", "")
		l := e.Linked()
		held, _ := l.Hold(Reply(faultproxy.Multi))
		setting := Start(e, func() error { return barrier.New(l.Client, path).Set(e.Ctx) })
		e.Await("it is set", held)
		Must(e, barrier.New(e.Admin, path).Remove(e.Ctx))
		l.Drop()
		setting.Value()
		Equal(e, e.Children("/barriers"), []string{})
	})
}

func enter(ctx context.Context, e *Env, c *recipes.Client) *Future[*barrier.Member] {
	e.Helper()
	before := len(e.Children(path))
	member := Go(e, func() (*barrier.Member, error) { return barrier.NewDouble(c, path, 3).Enter(ctx) })
	e.AwaitChildren(path, before+1)
	return member
}

func TestARoundStartsWhenFullAndEndsWhenEmpty(t *testing.T) {
	Run(t, func(e *Env) {
		ctx, giveUp := context.WithCancel(e.Ctx)
		quitter := enter(ctx, e, e.Admin)
		l := e.Linked()
		a := enter(e.Ctx, e, l.Client)
		giveUp()
		Is(e, quitter.Err(), context.Canceled)
		e.AwaitChildren(path, 1)

		b := enter(e.Ctx, e, e.Admin)
		l.Flap()
		l.Forget()
		l.Renew()
		l.AwaitSeen(1, Reply(faultproxy.Children))
		a.StillWaiting()
		b.StillWaiting()

		dying := e.Client()
		enter(e.Ctx, e, dying).Value()
		members := []*barrier.Member{a.Value(), b.Value()}
		early := enter(e.Ctx, e, e.Admin) // for the next round
		var leaves []*Future[struct{}]
		for _, m := range members {
			leaves = append(leaves, Start(e, func() error { return m.Leave(e.Ctx) }))
		}
		e.AwaitChildren(path, 2)
		leaves[0].StillWaiting()
		leaves[1].StillWaiting()
		Must(e, dying.Close())
		leaves[0].Value()
		leaves[1].Value()
		early.StillWaiting()
	})
}

func TestMembersKeepInStepRoundAfterRound(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		const size, rounds = 7, 10
		var arrived, finished atomic.Int64
		var members []*Future[struct{}]
		for range size {
			d := barrier.NewDouble(e.Client(), path, size)
			members = append(members, Start(e, func() error {
				for round := range int64(rounds) {
					arrived.Add(1)
					m, err := d.Enter(e.Ctx)
					if err != nil || arrived.Load() < (round+1)*size {
						return errors.Join(errors.New("Enter failed or came early"), err)
					}
					finished.Add(1)
					if err := m.Leave(e.Ctx); err != nil || finished.Load() < (round+1)*size {
						return errors.Join(errors.New("Leave failed or came early"), err)
					}
				}
				return nil
			}))
		}
		for _, m := range members {
			m.Value()
		}
		e.Eventually("the directories are gone", func() bool { return !e.Exists("/barriers") })
		_, err := barrier.NewDouble(e.Admin, path, 0).Enter(e.Ctx)
		Is(e, err, recipes.ErrBadArguments)
	})
}
