// Package election chooses one leader among candidates, in order of arrival.
//
// Leadership is a [recipes.Lease]: a leader that is cut off steps down before
// the next can be chosen, and each has a higher fencing token than the last. A
// candidate keeps its place across lost connections, and stands again at the
// back if its session expires.
//
// The nodes are those of Curator's LeaderLatch.
package election

import (
	"cmp"
	"context"
	"errors"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/gate"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/recipes"
)

// ErrNoLeader means that there is no candidate.
var ErrNoLeader = errors.New("no leader")

// Election is the election at one path. It is safe for concurrent use.
type Election struct{ line line.Line }

// Leader is the first candidate in line. It may not yet know that it leads, or
// may have stepped down with its session yet to expire: to act as the leader,
// use the lease.
type Leader struct {
	ID    string
	Token int64 // the fencing token of its lease
}

// Candidate is one who stands. Of one whose ACL hides it from us, nothing is set.
type Candidate Leader

// Option adjusts an [Election].
type Option struct{ apply func(*Election) }

// AsLeaderSelector names nodes as Curator's LeaderSelector does, to share an
// election with it rather than with LeaderLatch.
func AsLeaderSelector() Option { return Option{func(e *Election) { e.line.Marker = line.Lock }} }

// New returns the election at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string, opts ...Option) *Election {
	e := &Election{line.Line{Client: (*core.Client)(c), Path: path, Recipe: "election", Marker: line.Latch}}
	for _, opt := range opts {
		opt.apply(e)
	}
	return e
}

// Campaign stands as id and waits to be elected. If ctx ends first, it
// withdraws. Release the lease to resign.
func (e *Election) Campaign(ctx context.Context, id string) (*recipes.Lease, error) {
	return e.gate(id).Acquire(ctx, "election.Campaign", line.Wait)
}

func (e *Election) gate(id string) gate.Gate { return gate.Of(e.line, []byte(id)) }

// Run stands as id and runs work while it leads. If leadership is lost, the
// work's context ends, and once it has returned Run stands again. If work
// returns while still leading, Run resigns and returns its result.
func (e *Election) Run(ctx context.Context, id string, work func(context.Context, *recipes.Lease) error) error {
	return e.gate(id).Run(ctx, "election.Run", work)
}

// Candidates returns the leader, followed by the others in order.
func (e *Election) Candidates(ctx context.Context) (candidates []Candidate, err error) {
	ctx, call := e.line.Client.Begin(ctx, "election.Candidates", e.line.Path)
	defer call.End(&err)
	entries, err := e.line.Entries(ctx)
	for _, entry := range entries {
		candidates = append(candidates, Candidate(leaderAt(entry.Node)))
	}
	return candidates, err
}

func leaderAt(node session.Node) Leader { return Leader{string(node.Data), node.Stat.Czxid} }

// Leader returns the current leader, or [ErrNoLeader].
func (e *Election) Leader(ctx context.Context) (leader Leader, err error) {
	ctx, call := e.line.Client.Begin(ctx, "election.Leader", e.line.Path)
	defer call.End(&err)
	err = e.line.Client.Retry(ctx, func(s *session.Session) error {
		if err := s.Sync(ctx, e.line.Path); err != nil {
			return err
		}
		for {
			candidates, err := e.line.List(ctx, s)
			if len(candidates) == 0 {
				return cmp.Or(err, ErrNoLeader)
			}
			node, err := s.Read(ctx, session.Get, e.line.Node(candidates[0].Name))
			if !errors.Is(err, session.ErrNoNode) {
				leader = leaderAt(node)
				return err
			}
		}
	})
	return leader, err
}
