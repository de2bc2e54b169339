package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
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

// Claim is one or more ephemeral nodes that have won what they stood for.
type Claim struct {
	Recipe  string
	Session *session.Session
	Nodes   []string
	Token   int64
	// Watches tell of the nodes' deletion. Without any, a lease sets its own
	// once it has lasted a moment, which most never do.
	Watches []*session.Watch
	// Remove starts removing the nodes.
	Remove func() *Cleanup
}

// Unwatched is how long a holder or a waiter may go without watches on its own nodes.
const Unwatched = 100 * time.Millisecond

// Lease is a claim, for as long as the session is sure to be alive.
type Lease struct {
	client   *Client
	claim    Claim
	margin   time.Duration
	granted  time.Time
	ctx      context.Context
	cancel   context.CancelCauseFunc
	removal  sync.Once
	cleanup  *Cleanup     // set by removal
	spending atomic.Int32 // while above zero, the holder itself may be deleting the nodes

	mu       sync.Mutex
	timer    *time.Timer
	watches  []*session.Watch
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
		if err := s.Probe(ctx, claim.Nodes[0]); err != nil {
			return nil, err
		}
	}
	l := &Lease{client: c, claim: claim, margin: max(c.cfg.LeaseMargin, s.Timeout()/10), granted: time.Now()}
	l.ctx, l.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := c.enrol(l); err != nil {
		l.cancel(err)
		return nil, err
	}
	for _, w := range claim.Watches {
		l.listen(w)
	}
	l.after(min(Unwatched, s.Timeout()/64), l.settleIn)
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

// Checks are the operations that fail a transaction once a node of the lease is gone.
func (l *Lease) Checks() []session.Op {
	ops := make([]session.Op, len(l.claim.Nodes))
	for i, node := range l.claim.Nodes {
		// The path was valid when the node was made.
		ops[i], _ = l.claim.Session.Resolve(session.Op{Kind: session.OpCheck, Path: node, Version: session.AnyVersion})
	}
	return ops
}

// HandOver ends the lease as released, and leaves its nodes to the caller. It
// fails if the lease had ended.
func (l *Lease) HandOver() error {
	if l.Err() != nil || !l.end(ErrReleased) {
		return l.Err()
	}
	l.removal.Do(func() {})
	return nil
}

// Spend runs commit, a transaction that deletes the leases' nodes. If it
// succeeds they end as released, and otherwise they go on.
func Spend(leases []*Lease, commit func() error) error {
	for _, l := range leases {
		if err := l.Err(); err != nil {
			return err
		}
	}
	for _, l := range leases {
		l.spending.Add(1)
	}
	err := commit()
	for _, l := range leases {
		if err == nil {
			_ = l.HandOver() // if it lapsed meanwhile, the server's word still stands
		}
		if l.spending.Add(-1); err != nil {
			l.watchNodes()
		}
	}
	return err
}

func (l *Lease) remove() *Cleanup {
	l.removal.Do(func() { l.cleanup = l.claim.Remove() })
	return l.cleanup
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
	l.client.Logger().Warn("zookit: lease lost", "path", l.claim.Nodes[0], "token", l.claim.Token, "reason", reason)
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
	for _, w := range l.watches {
		w.Forget((*nodeListener)(l))
	}
	l.mu.Unlock()

	c := l.client
	c.mu.Lock()
	delete(c.leases, l)
	c.mu.Unlock()
	c.telemetry.held(l.ctx, l.claim.Recipe, time.Since(l.granted))
	return true
}
