package barrier

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/recipes"
)

// A member's node is empty while it waits. The one that completes a round
// writes, into all the round's nodes at once, this and the name of its last member.
const roundHead = "zookit-round/1 "

// Double lets a fixed number of members start together and finish together.
// It is safe for concurrent use, and its path can be used round after round:
// members are grouped in order of arrival. All must give the same number.
//
// A member that dies counts as having left. So does one that is cut off for
// longer than its session timeout, and if it had not yet heard that its round
// began, it waits for the next.
type Double struct {
	line line.Line
	size int
}

// NewDouble returns the double barrier at path, for rounds of size members. A
// round is begun by one transaction, which limits it to some thousands.
func NewDouble(c *recipes.Client, path string, size int) *Double {
	return &Double{line.Line{Client: (*core.Client)(c), Path: path, Marker: line.Member}, size}
}

// Member is one who has entered a [Double].
type Member struct {
	line  line.Line
	round string // its nodes' data
	node  core.Claim
}

// Enter waits until the round is full. If ctx ends first, it leaves nothing behind.
func (d *Double) Enter(ctx context.Context) (_ *Member, err error) {
	ctx, call := d.line.Client.Begin(ctx, "barrier.Enter", d.line.Path)
	defer call.End(&err)
	if d.size < 1 {
		return nil, fmt.Errorf("%w: a round must have 1 member or more, not %d", recipes.ErrBadArguments, d.size)
	}
	m := &Member{line: d.line}
	m.line.Rule = func(ctx context.Context, t line.Turn) ([]*session.Watch, error) {
		m.round = string(t.Own.Data)
		return d.gathered(ctx, t)
	}
	if m.node, err = m.line.Reach(ctx, []byte{}); err != nil {
		return nil, err
	}
	return m, nil
}

// gathered is the rule of the line: a member may enter once its node names a round.
func (d *Double) gathered(ctx context.Context, t line.Turn) ([]*session.Watch, error) {
	if len(t.Own.Data) > 0 {
		return nil, nil
	}
	wait := []*session.Watch{t.Own.Watch}
	ahead := slices.DeleteFunc(t.Ahead, func(c line.Contender) bool { return c.Marker != line.Member })
	if len(ahead)+1 < d.size {
		return wait, nil
	}
	slices.SortFunc(ahead, line.Compare)
	waiting, err := t.Read(ctx, t.Session, ahead)
	waiting = slices.DeleteFunc(append(waiting, t.Own), func(e line.Entry) bool { return len(e.Data) > 0 })
	if err != nil || len(waiting) < d.size {
		return wait, err
	}
	ops := make([]session.Op, d.size)
	for i, e := range waiting[:d.size] {
		ops[i] = session.Op{Kind: session.OpSet, Path: t.Node(e.Name), Data: []byte(roundHead + waiting[d.size-1].Name), Version: e.Stat.Version}
	}
	if _, err := t.Session.Multi(ctx, ops...); err != nil && !session.LostRace(err) {
		return nil, err
	}
	return nil, line.ErrLookAgain
}

// Leave waits until all of the round have called it. Our own leaving takes
// effect even if ctx has ended; ctx bounds only the wait.
func (m *Member) Leave(ctx context.Context) (err error) {
	c := m.line.Client
	ctx, call := c.Begin(ctx, "barrier.Leave", m.line.Path)
	defer call.End(&err)
	if err := m.node.Remove().Wait(ctx); err != nil {
		return err
	}
	for {
		var fellow string
		err := c.Retry(ctx, func(s *session.Session) (err error) {
			fellow, err = m.anyFellow(ctx, s)
			return err
		})
		if err != nil || fellow == "" {
			return err
		}
		if err := awaitDeletion(ctx, c, m.line.Node(fellow)); err != nil {
			return err
		}
	}
}

// anyFellow returns a member of our round that has not left, if there is one.
// Picking at random wakes each waiter only about log n times.
func (m *Member) anyFellow(ctx context.Context, s *session.Session) (name string, err error) {
	present, err := m.line.List(ctx, s)
	rand.Shuffle(len(present), func(i, j int) { present[i], present[j] = present[j], present[i] })
	for n := 1; err == nil && len(present) > 0; n *= 8 {
		var entries []line.Entry
		n = min(n, len(present))
		entries, err = m.line.Read(ctx, s, present[:n])
		if i := slices.IndexFunc(entries, func(e line.Entry) bool { return string(e.Data) == m.round }); i >= 0 {
			return entries[i].Name, nil
		}
		present = present[n:]
	}
	return "", err
}
