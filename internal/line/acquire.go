package line

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Acquire stands in line with a node that holds data, until it may enter. If it
// loses its place, with its session or to an outside delete, it joins again at
// the back. On any error its node is removed, in the background if need be.
func (l Line) Acquire(ctx context.Context, data []byte, patience Patience) (lease *core.Lease, err error) {
	err = l.stand(ctx, &acquisition{data: data, patience: patience, enter: func(claim core.Claim) (err error) {
		lease, err = l.Client.Grant(ctx, claim)
		return err
	}})
	return lease, err
}

// Reach waits as Acquire does, but makes no lease of its claim, which always has
// watches. It is for lines that only keep order, where two entering at once would do no harm.
func (l Line) Reach(ctx context.Context, data []byte) (claim core.Claim, err error) {
	err = l.stand(ctx, &acquisition{data: data, patience: Wait, watchful: true, enter: func(reached core.Claim) error {
		claim = reached
		return nil
	}})
	return claim, err
}

func (l Line) stand(ctx context.Context, a *acquisition) error {
	for _, dir := range l.Dirs() {
		if err := zpath.Validate(dir); err != nil {
			return err
		}
	}
	a.Line = l
	err := a.run(ctx)
	if a.baton.drop(); err == nil {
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
	// watchful is whether each look also watches our own nodes. A short wait
	// can do without, as the listing that ends it shows whether they stand.
	watchful bool

	place   *place
	passed  int // how many of the directories let us in
	baton   baton
	crowded bool // whether we found a crowd ahead
}

func (a *acquisition) run(ctx context.Context) error {
	for a.Client.Closing().Err() == nil {
		var blockers []*session.Watch
		err := a.Client.Settle(ctx, func(s *session.Session) (err error) {
			blockers, err = a.advance(ctx, s)
			return err
		})
		if err == nil && blockers != nil {
			err = a.await(ctx, blockers)
		}
		if errors.Is(err, errPlaceLost) {
			a.place.leave()
			a.place = nil
		} else if err != nil || blockers == nil {
			return err
		}
	}
	return session.ErrClosed
}

// await returns when there is a reason to look again.
func (a *acquisition) await(ctx context.Context, blockers []*session.Watch) error {
	if !a.watchful && a.place.watches() == nil {
		if timeUp, err := a.Client.AwaitUntil(ctx, time.Now().Add(core.Unwatched), blockers...); !timeUp {
			return err
		}
		a.watchful = true
		if err := a.place.watch(ctx); session.Interrupted(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return a.Client.Await(ctx, append(blockers, a.place.watches()...)...)
}

// advance enters, or else returns watches on what blocks us.
func (a *acquisition) advance(ctx context.Context, s *session.Session) ([]*session.Watch, error) {
	if a.place == nil || a.place.session != s {
		a.place.leave()
		a.baton.drop()
		a.place, a.passed = a.newPlace(s), 0
	}
	p := a.place
	listing, err := a.joinAndList(ctx)
	if err != nil {
		return nil, err
	}
	for ; a.passed < len(p.own); listing = nil {
		blockers, err := a.takeTurn(ctx, listing)
		switch {
		case errors.Is(err, ErrLookAgain):
		case err != nil || blockers != nil:
			return blockers, err
		default:
			a.passed++
		}
	}
	claim := core.Claim{Recipe: a.Recipe, Session: s, Nodes: p.nodes, Token: p.token, Watches: p.watches(), Remove: p.leave}
	if a.crowded && a.Rule == nil {
		claim.Remove = p.passBaton
	}
	err = a.enter(claim)
	if errors.Is(err, session.ErrNoNode) {
		err = errPlaceLost
	}
	return nil, err
}

// joinAndList joins the line, unless we have. If it can, it also returns a
// listing that shows our node, from the same round trip.
func (a *acquisition) joinAndList(ctx context.Context) (_ *session.Node, err error) {
	p := a.place
	if p.nodes != nil || len(p.prefixes) > 1 {
		return nil, a.join(ctx, p, a.data)
	}
	var dir session.Node
	var listErr error
	p.session.Pipeline(p.prefixes, func(step int) {
		if step == 0 {
			err = a.join(ctx, p, a.data)
		} else {
			dir, listErr = p.session.Read(ctx, session.Children, a.Path)
		}
	})
	if err == nil && session.Interrupted(listErr) { // another look is then a retry, for the policy to allow and the metrics to count
		err = listErr
	}
	if err != nil {
		return nil, err
	}
	if _, name := zpath.Split(p.nodes[0]); !slices.Contains(dir.Children, name) {
		return nil, nil
	}
	if a.mustWatch() {
		err = p.watch(ctx)
	}
	return &dir, err
}

func (a *acquisition) mustWatch() bool {
	p := a.place
	return (a.watchful || p.token == 0 || p.watches() != nil) && !p.watched()
}

// takeTurn applies the rule in the first directory that has not let us in. It
// looks there, unless it is given a listing.
func (a *acquisition) takeTurn(ctx context.Context, dir *session.Node) (_ []*session.Watch, err error) {
	p, turn := a.place, Turn{Line: a.Line, Session: a.place.session, Patience: a.patience}
	var name string
	turn.Path, name = zpath.Split(p.nodes[a.passed])
	if a.baton.received(p) {
		return nil, nil
	}
	a.baton.drop()
	if dir == nil {
		dir = new(session.Node)
		if *dir, err = a.look(ctx, turn.Path); err != nil {
			return nil, err
		}
	}
	contenders, err := turn.rank(ctx, p.session, dir.Children)
	at := slices.IndexFunc(contenders, func(c Contender) bool { return c.Name == name })
	if err != nil || at < 0 {
		return nil, cmp.Or(err, errPlaceLost)
	}
	turn.Own = Entry{contenders[at], p.own[a.passed]}
	turn.Ahead = slices.DeleteFunc(contenders, func(c Contender) bool { return c.number > turn.Own.number || c.Name == name })
	if ahead := len(turn.Ahead) / len(p.nodes); len(a.Also) == 0 && ahead >= crowd {
		if a.crowded = true; ahead > crowd && !a.baton.broke {
			turn.expectBaton = func(blocker string) func(error) { return a.baton.expect(p, blocker) }
		}
	}
	if a.Rule != nil {
		return a.Rule(ctx, turn)
	}
	return exclusive(ctx, turn)
}

// look lists a directory, and in the same round trip watches our own nodes if it must.
func (a *acquisition) look(ctx context.Context, path string) (dir session.Node, err error) {
	p, reads := a.place, 1
	if a.mustWatch() {
		reads = 2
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
