package line

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Patience says what a contender does when it is blocked.
type Patience bool

// The two answers.
const (
	Wait   Patience = true
	GiveUp Patience = false // with core.ErrHeld
)

// Acquire stands in line with a node that holds data, until it may enter. If it
// loses its place, with its session or to an outside delete, it joins again at
// the back. On any error its node is removed, in the background if need be.
func (l Line) Acquire(ctx context.Context, data []byte, patience Patience) (_ *core.Lease, err error) {
	if err := zpath.Validate(l.Path); err != nil {
		return nil, err
	}
	defer func(start time.Time) { l.Client.Waited(ctx, l.Recipe, start, err) }(time.Now())
	a := &acquisition{Line: l, data: data, patience: patience}
	lease, err := a.run(ctx)
	if err == nil {
		return lease, nil
	}
	if cleanup := a.leave(); cleanup != nil && errors.Is(err, core.ErrHeld) {
		_ = cleanup.Wait(ctx) // so that a second try does not meet the first
	}
	return nil, core.Withdrawn(ctx, err)
}

// Do acquires a lease, runs work under it and releases it. The work's own error
// is returned as it is; call names the others.
func (l Line) Do(ctx context.Context, call core.Call, data []byte, work func(context.Context, *core.Lease) error) (lost bool, err error) {
	lease, err := l.Acquire(ctx, data, Wait)
	if err != nil {
		return false, call.Wrap(err)
	}
	err = lease.Do(ctx, func(ctx context.Context) error { return work(ctx, lease) })
	if errors.Is(lease.Err(), core.ErrLeaseLost) {
		return true, call.Wrap(err)
	}
	return false, err
}

type acquisition struct {
	Line
	data     []byte
	patience Patience
	place
}

// place is one node of ours in one session.
type place struct {
	session *session.Session
	prefix  string // of the name, before the server's number
	unsure  bool   // a create may have been applied
	name    string // once known
	token   int64
	watch   *session.Watch // on our own node
}

// errPlaceLost means that our node has gone, though its session lives.
var errPlaceLost = errors.New("place in line lost")

func (a *acquisition) run(ctx context.Context) (*core.Lease, error) {
	closing := a.Client.Closing()
	for closing.Err() == nil {
		var lease *core.Lease
		var blocker *session.Watch
		err := a.Client.Settle(ctx, func(s *session.Session) (err error) {
			lease, blocker, err = a.advance(ctx, s)
			return err
		})
		switch {
		case errors.Is(err, errPlaceLost):
			a.place = place{}
			continue
		case err != nil || lease != nil:
			return lease, err
		}
		select {
		case <-blocker.Done():
		case <-a.watch.Done():
		case <-closing.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, session.ErrClosed
}

// advance returns a lease, or else a watch on what blocks us.
func (a *acquisition) advance(ctx context.Context, s *session.Session) (*core.Lease, *session.Watch, error) {
	if s != a.session {
		a.leave()
		a.place = place{session: s, prefix: "_c_" + uuid.NewString() + "-" + string(a.Marker)}
	}
	if err := a.join(ctx); err != nil {
		return nil, nil, err
	}
	for {
		ahead, err := a.look(ctx)
		if err != nil {
			return nil, nil, err
		}
		blocker, blocked := a.nearestBlocker(ahead)
		if !blocked {
			lease, err := a.Client.Grant(ctx, core.Claim{Recipe: a.Recipe, Session: s, Node: a.Node(a.name), Token: a.token, Watch: a.watch})
			if errors.Is(err, session.ErrNoNode) {
				err = errPlaceLost
			}
			return lease, nil, err
		}
		if a.patience == GiveUp {
			return nil, nil, core.ErrHeld
		}
		if entry, err := a.Watch(ctx, s, blocker); !errors.Is(err, session.ErrNoNode) {
			return nil, entry.Watch, err
		}
	}
}

// join makes sure that we have exactly one node and know its name.
func (a *acquisition) join(ctx context.Context) (err error) {
	if a.unsure {
		if a.name, err = a.find(ctx, a.session, a.prefix); err != nil {
			return err
		}
		a.unsure = false
	}
	if a.name != "" {
		return nil
	}
	op := a.Client.CreateOp(a.Node(a.prefix), a.data, session.EphemeralSequential)
	path, err := a.session.CreateAll(ctx, op, session.Container)
	if err != nil {
		a.unsure = errors.Is(err, session.ErrOutcomeUnknown)
		return err
	}
	_, a.name = zpath.Split(path)
	return nil
}

// find returns the name of the node that a create with prefix made, if any.
func (l Line) find(ctx context.Context, s *session.Session, prefix string) (string, error) {
	if err := s.Barrier(ctx); err != nil {
		return "", err
	}
	dir, err := s.Read(ctx, session.Children, l.Path)
	if i := slices.IndexFunc(dir.Children, func(name string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
		return dir.Children[i], nil
	}
	if errors.Is(err, session.ErrNoNode) {
		err = nil
	}
	return "", err
}

// look returns the contenders ahead of us, having seen our own node.
func (a *acquisition) look(ctx context.Context) ([]Contender, error) {
	var contenders []Contender
	var errs [2]error
	reads := 2
	if a.watch != nil {
		if _, fired := a.watch.Event(); !fired {
			reads = 1
		}
	}
	session.Each(reads, func(i int) {
		if i == 0 {
			contenders, errs[i] = a.List(ctx, a.session)
		} else {
			errs[i] = a.watchOwnNode(ctx)
		}
	})
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	own := slices.IndexFunc(contenders, func(c Contender) bool { return c.Name == a.name })
	if own < 0 {
		return nil, errPlaceLost
	}
	return contenders[:own], nil
}

func (a *acquisition) watchOwnNode(ctx context.Context) error {
	node, err := a.session.Watch(ctx, session.Get, a.Node(a.name))
	switch {
	case errors.Is(err, session.ErrNoNode), err == nil && node.Stat.EphemeralOwner != a.session.ID():
		return errPlaceLost
	case err != nil:
		return fmt.Errorf("reading our own node: %w", err)
	}
	a.token, a.watch = node.Stat.Czxid, node.Watch
	return nil
}

func (l Line) nearestBlocker(ahead []Contender) (Contender, bool) {
	for _, c := range slices.Backward(ahead) {
		if l.Blocks == nil || l.Blocks(c.Marker) {
			return c, true
		}
	}
	return Contender{}, false
}

// leave starts removing our node. It returns nil if there cannot be one.
func (a *acquisition) leave() *core.Cleanup {
	l, p := a.Line, a.place
	switch {
	case p.name != "":
		return l.Client.Remove(p.session, l.Node(p.name))
	case !p.unsure:
		return nil
	}
	return l.Client.CleanUp(p.session, l.Node(p.prefix), func(ctx context.Context, s *session.Session) error {
		name, err := l.find(ctx, s, p.prefix)
		if name == "" {
			return err
		}
		return s.Delete(ctx, l.Node(name))
	})
}
