package election

import (
	"context"
	"errors"
	"iter"

	"github.com/zookit/zookit/internal/feed"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/watch"
)

// Observe yields the current leader and then each change, until ctx ends or the
// client is closed. It yields the zero Leader while there is none, or none that
// we can read; the log then says why. Quick changes may be merged, and nothing
// is yielded while no server can be reached.
func (e *Election) Observe(ctx context.Context) iter.Seq[Leader] {
	return func(yield func(Leader) bool) {
		ctx, call := e.line.Client.Begin(ctx, "election.Observe", e.line.Path)
		defer call.Finish(nil)
		leaders := feed.New[*Leader](nil)
		loop := watch.New(e.line.Client, e.line.Path, func(ctx context.Context, r *watch.Round) error {
			leader, err := e.watchLeader(ctx, r)
			if ctx.Err() == nil && !session.Interrupted(err) {
				leaders.Publish(&leader)
			}
			return err
		})
		loop.Go(leaders.Close)
		defer loop.Close()
		var last *Leader
		for leader := range leaders.Stream(ctx) {
			if leader != nil && (last == nil || *last != *leader) && !yield(*leader) {
				return
			}
			last = leader
		}
	}
}

// watchLeader watches only the leader while there is one, so that other
// candidates come and go without waking observers.
func (e *Election) watchLeader(ctx context.Context, r *watch.Round) (Leader, error) {
	s := r.Session
	for {
		candidates, err := e.line.List(ctx, s)
		if err == nil && len(candidates) == 0 {
			var dir session.Node
			if dir, err = s.WatchOrAwait(ctx, session.Children, e.line.Path); err == nil {
				r.Listen(dir.Watch)
				candidates, err = e.line.Order(ctx, s, dir.Children)
			}
		}
		if len(candidates) == 0 {
			return Leader{}, err
		}
		entry, err := e.line.Watch(ctx, s, candidates[0])
		if errors.Is(err, session.ErrNoNode) {
			continue
		} else if err == nil {
			r.Listen(entry.Watch)
		}
		return leaderAt(entry.Node), err
	}
}
