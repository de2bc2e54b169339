package line

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Acquire stands in line with a node that holds data, until it may enter. If it
// loses its place, with its session or to an outside delete, it joins again at
// the back. On any error its node is removed, in the background if need be.
func (l Line) Acquire(ctx context.Context, data []byte, patience Patience) (lease *core.Lease, err error) {
	err = l.stand(ctx, data, patience, func(claim core.Claim) (err error) {
		lease, err = l.Client.Grant(ctx, claim)
		return err
	})
	return lease, err
}

// Reach waits as Acquire does, but makes no lease of its claim. It is for
// lines that only keep order, where two entering at once would do no harm.
func (l Line) Reach(ctx context.Context, data []byte) (claim core.Claim, err error) {
	err = l.stand(ctx, data, Wait, func(reached core.Claim) error {
		claim = reached
		return nil
	})
	return claim, err
}

func (l Line) stand(ctx context.Context, data []byte, patience Patience, enter func(core.Claim) error) error {
	for _, dir := range l.Dirs() {
		if err := zpath.Validate(dir); err != nil {
			return err
		}
	}
	a := &acquisition{Line: l, data: data, patience: patience, enter: enter}
	err := a.run(ctx)
	if err == nil {
		return nil
	}
	if cleanup := a.place.leave(); errors.Is(err, core.ErrHeld) {
		_ = cleanup.Wait(ctx) // so that a second try does not meet the first
	}
	return core.Withdrawn(ctx, err)
}

type acquisition struct {
	Line
	data     []byte
	patience Patience
	enter    func(core.Claim) error

	place  *place
	passed int // how many of the directories let us in
	notes  notes
}

func (a *acquisition) run(ctx context.Context) error {
	for a.Client.Closing().Err() == nil {
		var blockers []*session.Watch
		err := a.Client.Settle(ctx, func(s *session.Session) (err error) {
			blockers, err = a.advance(ctx, s)
			return err
		})
		switch {
		case errors.Is(err, errPlaceLost):
			a.place.leave()
			a.place = nil
			continue
		case err != nil || blockers == nil:
			return err
		}
		if err := a.Client.Await(ctx, append(blockers, a.place.watches()...)...); err != nil {
			return err
		}
	}
	return session.ErrClosed
}

// advance enters, or else returns watches on what blocks us.
func (a *acquisition) advance(ctx context.Context, s *session.Session) ([]*session.Watch, error) {
	if a.place == nil || a.place.session != s {
		a.place.leave()
		a.place, a.passed, a.notes = a.newPlace(s), 0, notes{}
	}
	p := a.place
	if err := a.join(ctx, p, a.data); err != nil {
		return nil, err
	}
	for a.passed < len(p.own) {
		blockers, err := a.takeTurn(ctx)
		switch {
		case errors.Is(err, ErrLookAgain):
		case err != nil || blockers != nil:
			return blockers, err
		default:
			a.passed++
		}
	}
	err := a.enter(core.Claim{
		Recipe: a.Recipe, Session: s, Nodes: p.nodes, Token: p.own[0].Stat.Czxid, Watches: p.watches(),
		Remove: func() *core.Cleanup { return a.notes.leave(p) },
	})
	if errors.Is(err, session.ErrNoNode) {
		err = errPlaceLost
	}
	return nil, err
}

// takeTurn looks at the first directory that has not let us in, and applies the rule.
func (a *acquisition) takeTurn(ctx context.Context) ([]*session.Watch, error) {
	p, turn := a.place, Turn{Line: a.Line, Session: a.place.session, Patience: a.patience}
	var name string
	turn.Path, name = zpath.Split(p.nodes[a.passed])
	if vouched, err := a.notes.vouch(ctx, p.session, turn.Path); err != nil || (vouched && p.watched()) {
		return nil, err
	}
	dir, err := a.look(ctx, turn.Path)
	if err != nil {
		return nil, err
	}
	contenders, err := turn.Order(ctx, p.session, dir.Children)
	at := slices.IndexFunc(contenders, func(c Contender) bool { return c.Name == name })
	if err != nil || at < 0 {
		return nil, cmp.Or(err, errPlaceLost)
	}
	turn.Own, turn.Ahead = Entry{contenders[at], p.own[a.passed]}, contenders[:at]
	if a.Rule != nil {
		return a.Rule(ctx, turn)
	}
	if len(a.Also) == 0 {
		a.notes.expect(dir, turn.Ahead)
	}
	return exclusive(ctx, turn)
}

// look lists a directory, and in the same round trip watches our own nodes.
func (a *acquisition) look(ctx context.Context, path string) (dir session.Node, err error) {
	p, reads := a.place, 2
	if p.watched() {
		reads = 1
	}
	var errs [2]error
	session.Each(reads, func(i int) {
		if i == 0 {
			dir, errs[i] = p.session.Read(ctx, session.Children, path)
		} else {
			errs[i] = p.watch(ctx)
		}
	})
	if errors.Is(errs[0], session.ErrNoNode) {
		return dir, errPlaceLost
	}
	return dir, cmp.Or(errs[:]...)
}
