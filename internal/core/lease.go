package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zookit/zookit/internal/session"
)

// How a lease ends. Package recipes documents them for users.
var (
	ErrReleased  = errors.New("lease released")
	ErrLeaseLost = errors.New("lease lost")
)

// ErrHeld refuses a lease to a caller that will not wait for it.
var ErrHeld = errors.New("held by another")

var (
	errLapsed = errors.New("no quorum confirmed the session in time")
	// ErrNodeGone is the reason for losing a lease whose node someone else deleted.
	ErrNodeGone = errors.New("its node was deleted")
)

// Claim is an ephemeral node that has won what it stood in line for.
type Claim struct {
	Recipe  string
	Session *session.Session
	Node    string
	Token   int64          // the node's czxid
	Watch   *session.Watch // on the node
}

// Lease is a claim, for as long as the session is sure to be alive.
type Lease struct {
	client  *Client
	claim   Claim
	margin  time.Duration
	granted time.Time
	ctx     context.Context
	cancel  context.CancelCauseFunc
	remove  func() *Cleanup // starts once

	mu       sync.Mutex
	timer    *time.Timer
	watch    *session.Watch
	stopWork context.CancelCauseFunc // set by Do
}

// Grant turns a claim into a lease. If the session has not been confirmed
// lately, as after a long wait, it does that first; ErrNoNode then means that
// the claim is gone.
func (c *Client) Grant(ctx context.Context, claim Claim) (*Lease, error) {
	s := claim.Session
	for probed := false; s.TimeLeft() < s.Timeout()*3/8; probed = true {
		if probed {
			c.pause(ctx, s.Timeout()/64, c.state.Load())
		}
		if err := s.Probe(ctx, claim.Node); err != nil {
			return nil, err
		}
	}
	l := &Lease{client: c, claim: claim, margin: max(c.cfg.LeaseMargin, s.Timeout()/10), granted: time.Now()}
	l.ctx, l.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	l.remove = sync.OnceValue(func() *Cleanup { return c.Remove(s, claim.Node) })
	if err := c.enrol(l); err != nil {
		l.cancel(err)
		return nil, err
	}
	l.listen(claim.Watch)
	l.tend()
	return l, nil
}

// enrol lists l among the leases that Close and the session's end will reach.
func (c *Client) enrol(l *Lease) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closing.Err() != nil:
		return session.ErrClosed
	case l.claim.Session.Err() != nil:
		return session.ErrDisconnected
	}
	c.leases[l] = struct{}{}
	return nil
}

// Context ends with the lease.
func (l *Lease) Context() context.Context { return l.ctx }

// Claim is what the lease rests on.
func (l *Lease) Claim() Claim { return l.claim }

// Client is the client that holds the lease.
func (l *Lease) Client() *Client { return l.client }

// Err is nil while the lease is held. It relies on no timer having run.
func (l *Lease) Err() error {
	if s := l.claim.Session; l.ctx.Err() == nil {
		if err := s.Err(); err != nil {
			l.Lose(err)
		} else if s.TimeLeft() <= l.margin {
			l.Lose(errLapsed)
		}
	}
	return context.Cause(l.ctx)
}

// ValidUntil is when the lease lapses unless prolonged; zero once it has ended.
func (l *Lease) ValidUntil() time.Time {
	if l.Err() != nil {
		return time.Time{}
	}
	return l.claim.Session.AliveUntil().Add(-l.margin)
}

// Check is an operation that fails a transaction once the lease's node is gone.
func (l *Lease) Check() session.Op {
	// The path was valid when the node was made.
	op, _ := l.claim.Session.Resolve(session.Op{Kind: session.OpCheck, Path: l.claim.Node, Version: session.AnyVersion})
	return op
}

// Release ends the lease and removes its node; ctx bounds only the wait.
func (l *Lease) Release(ctx context.Context) error {
	if l.Err() == nil {
		l.end(ErrReleased)
	}
	return l.remove().Wait(ctx)
}

// Lose ends the lease against its holder's will.
func (l *Lease) Lose(reason error) {
	if !l.end(fmt.Errorf("%w: %w", ErrLeaseLost, reason)) || errors.Is(reason, session.ErrClosed) {
		return
	}
	l.client.telemetry.leaseLost(l.ctx, l.claim.Recipe)
	l.client.Logger().Warn("zookit: lease lost", "path", l.claim.Node, "token", l.claim.Token, "reason", reason)
	l.mu.Lock()
	defer l.mu.Unlock()
	// The session may yet survive, and its node would block everyone. The holder
	// still gets its margin to stop in; Do knows when the work has.
	if l.stopWork == nil {
		time.AfterFunc(l.margin, func() { l.remove() })
	}
}

// end reports whether this call was the one that ended the lease.
func (l *Lease) end(cause error) bool {
	l.mu.Lock()
	if l.ctx.Err() != nil {
		l.mu.Unlock()
		return false
	}
	l.cancel(cause)
	if l.stopWork != nil {
		l.stopWork(cause)
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.watch != nil {
		l.watch.Forget((*nodeListener)(l))
	}
	l.mu.Unlock()

	c := l.client
	c.mu.Lock()
	delete(c.leases, l)
	c.mu.Unlock()
	c.telemetry.held(l.ctx, l.claim.Recipe, time.Since(l.granted))
	return true
}

// tend ends the lease if it has lapsed, keeps it alive if not, and comes again.
func (l *Lease) tend() {
	if l.Err() != nil {
		return
	}
	s := l.claim.Session
	next := s.Prolong(l.claim.Node, func(probe func()) { l.client.Go(probe) })
	// Timers stand still during a suspend, so look at the clocks often.
	next = min(next, s.TimeLeft()-l.margin, s.Timeout()/16)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.timer = time.AfterFunc(next, l.tend)
	}
}

func (l *Lease) listen(w *session.Watch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.watch = w
		w.Notify((*nodeListener)(l))
	}
}

// nodeListener hears of changes to the lease's own node.
type nodeListener Lease

func (n *nodeListener) Fired(w *session.Watch) {
	l := (*Lease)(n)
	l.client.Go(func() { l.recheck(w) })
}

// recheck ends the lease if its node is gone. A change of its data means nothing.
func (l *Lease) recheck(fired *session.Watch) {
	if event, _ := fired.Event(); event == session.Deleted {
		l.Lose(ErrNodeGone)
		return
	}
	var node session.Node
	err := l.client.Persist(l.ctx, func(*session.Session) (err error) {
		node, err = l.claim.Session.Watch(l.ctx, session.Get, l.claim.Node)
		return err
	})
	switch {
	case errors.Is(err, session.ErrNoNode), err == nil && node.Stat.Czxid != l.claim.Token:
		l.Lose(ErrNodeGone)
	case err != nil:
		l.Lose(err)
	default:
		l.listen(node.Watch)
	}
}
