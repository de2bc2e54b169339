package election_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"

	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

const path = "/elections/e"

func stand(e *Env, c *recipes.Client, id string) *Future[*recipes.Lease] {
	e.Helper()
	before := len(e.Children(path))
	campaign := Go(e, func() (*recipes.Lease, error) { return election.New(c, path).Campaign(e.Ctx, id) })
	e.AwaitChildren(path, before+1)
	return campaign
}

// observe returns a function that waits for a leader, passing over gaps without one.
func observe(e *Env, c *recipes.Client) (await func(election.Leader)) {
	next, stop := iter.Pull(election.New(c, path).Observe(e.Ctx))
	e.Cleanup(stop)
	return func(want election.Leader) {
		e.Helper()
		got, ok := next()
		if ok && got == (election.Leader{}) && got != want {
			got, ok = next()
		}
		Equal(e, []any{got, ok}, []any{want, true})
	}
}

func TestLeadershipPassesInOrder(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		vote, observer := election.New(e.Admin, path), e.Linked()
		await := observe(e, observer.Client)
		await(election.Leader{})
		_, err := vote.Leader(e.Ctx)
		Is(e, err, election.ErrNoLeader)

		a := stand(e, e.Client(), "a").Value()
		await(election.Leader{ID: "a", Token: a.Token()})
		standing := stand(e, e.Client(), "日本")
		candidates, err := vote.Candidates(e.Ctx)
		Must(e, err)
		standing.StillWaiting()

		Must(e, a.Release(e.Ctx))
		b := standing.Value()
		Equal(e, candidates, []election.Candidate{{ID: "a", Token: a.Token()}, {ID: "日本", Token: b.Token()}})
		leader, err := vote.Leader(e.Ctx)
		Equal(e, []any{leader, err}, []any{election.Leader{ID: "日本", Token: b.Token()}, nil})
		await(leader)

		observer.Forget()
		stand(e, e.Client(), "c")
		observer.Flush()
		Equal(e, len(observer.Seen(Reply(faultproxy.Event))), 0)
	})
}

func TestObserverOutlastsItsSessionAndEndsWithItsClient(t *testing.T) {
	Run(t, func(e *Env) {
		a := stand(e, e.Client(), "a").Value()
		b := stand(e, e.Client(), "b")
		l := e.Linked()
		var seen []string
		for leader := range election.New(l.Client, path).Observe(e.Ctx) {
			switch seen = append(seen, leader.ID); leader.ID {
			case "a":
				l.Unplug()
				l.Expire()
				Must(e, a.Release(e.Ctx))
				l.Heal()
			case "b":
				Must(e, b.Value().Release(e.Ctx))
			default:
				Must(e, l.Client.Close())
			}
		}
		Equal(e, seen, []string{"a", "b", ""})
		Must(e, e.Ctx.Err())
	})
}

func TestCutOffLeaderStepsDownFirstAndStandsAgain(t *testing.T) {
	Run(t, func(e *Env) {
		l, terms := e.Linked(ShortSession()), make(chan context.Context, 2)
		done := errors.New("done")
		runs := 0
		run := Start(e, func() error {
			return election.New(l.Client, path).Run(e.Ctx, "a", func(ctx context.Context, _ *recipes.Lease) error {
				if runs++; runs == 2 {
					return done
				}
				terms <- ctx
				<-ctx.Done()
				return ctx.Err()
			})
		})
		term := <-terms
		rival := stand(e, e.Client(), "b")
		l.Cut()
		b := rival.Value()
		Is(e, context.Cause(term), recipes.ErrLeaseLost)

		l.Heal()
		e.AwaitChildren(path, 2)
		run.StillWaiting()
		Must(e, b.Release(e.Ctx))
		Equal(e, run.Err(), done)
		Equal(e, len(e.Children(path)), 0)
	})
}

func TestRunEnds(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Client()
		vote := election.New(c, path)
		// The loss of some other lease is the work's result, not a reason to stand again.
		Equal(e, vote.Run(e.Ctx, "a", func(context.Context, *recipes.Lease) error { return recipes.ErrLeaseLost }), recipes.ErrLeaseLost)

		ctx, cancel := context.WithCancel(e.Ctx)
		Is(e, vote.Run(ctx, "a", func(ctx context.Context, _ *recipes.Lease) error {
			cancel()
			return ctx.Err()
		}), context.Canceled)

		var closing *Future[struct{}]
		Is(e, vote.Run(e.Ctx, "a", func(ctx context.Context, _ *recipes.Lease) error {
			closing = Start(e, c.Close)
			<-ctx.Done()
			return nil
		}), recipes.ErrClosed)
		closing.Value()
	})
}

func TestFlappingCausesNoWrites(t *testing.T) {
	Run(t, func(e *Env) {
		links := []*Link{e.Linked(), e.Linked(), e.Linked()}
		leader := stand(e, links[0].Client, "a").Value()
		others := []*Future[*recipes.Lease]{stand(e, links[1].Client, "b"), stand(e, links[2].Client, "c")}
		_, before, err := e.Admin.Children(e.Ctx, path)
		Must(e, err)
		for range 5 {
			for _, l := range links {
				l.Flap()
				l.Flush()
			}
		}
		_, after, err := e.Admin.Children(e.Ctx, path)
		Equal(e, []any{after, err, leader.Err()}, []any{before, nil, nil})
		for _, other := range others {
			other.StillWaiting()
		}
	})
}

func TestElectionResumesOnARebuiltEnsemble(t *testing.T) {
	Run(t, func(e *Env) {
		empty := e.AnotherServer()
		for range 100 { // a history that the new server's will not reach
			e.Put("/filler", "")
		}
		l, tokens := e.Linked(ShortSession()), make(chan int64)
		ctx, stop := context.WithCancel(e.Ctx)
		run := Start(e, func() error {
			return election.New(l.Client, path).Run(ctx, "a", func(ctx context.Context, lease *recipes.Lease) error {
				tokens <- lease.Token()
				<-ctx.Done()
				return nil
			})
		})
		await := observe(e, l.Client)
		await(election.Leader{ID: "a", Token: <-tokens})

		l.Retarget(empty.Addr)
		l.Drop()
		await(election.Leader{ID: "a", Token: <-tokens})
		Equal(e, l.Client.State().Resets, 1)
		e.AwaitLog("the ensemble has lost its history")
		stop()
		_ = run.Err()
	})
}

func TestNodesAreNamedForThePeer(t *testing.T) {
	Run(t, func(e *Env) {
		for marker, opts := range map[string][]election.Option{"-latch-": nil, "-lock-": {election.AsLeaderSelector()}} {
			_, err := election.New(e.Admin, "/"+marker, opts...).Campaign(e.Ctx, "a")
			Must(e, err)
			name := e.Children("/" + marker)[0]
			Equal(e, []any{name[:3], strings.TrimPrefix(name[3+36:], marker), e.Data("/" + marker + "/" + name)}, []any{"_c_", "0000000000", "a"})
		}
	})
}
