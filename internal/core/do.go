package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/zookit/zookit/internal/session"
)

// Do runs work under the lease, with a context that ends with ctx or the lease.
// The node stays until work has returned or panicked, and is then removed.
func (l *Lease) Do(ctx context.Context, work func(context.Context) error) (err error) {
	workCtx, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	defer l.client.beginWork(l)()
	l.mu.Lock()
	l.stopWork = stopWork
	l.mu.Unlock()

	defer func() { err = l.finish(ctx, err) }()
	if l.Err() != nil {
		return nil
	}
	return work(workCtx)
}

// finish releases the lease and returns what Do should.
func (l *Lease) finish(ctx context.Context, workErr error) error {
	if l.Err() == nil {
		l.end(ErrReleased)
	}
	cleanup := l.remove()
	if lost := l.Err(); errors.Is(lost, ErrLeaseLost) { // there may be no server to wait for
		switch {
		case workErr == nil:
			return lost
		case errors.Is(workErr, lost):
			return workErr
		}
		return fmt.Errorf("%w; the work returned: %w", lost, workErr)
	}
	if err := cleanup.Wait(ctx); err != nil && ctx.Err() == nil {
		return errors.Join(workErr, fmt.Errorf("releasing: %w", err))
	}
	return workErr
}

// beginWork makes Close wait until the returned function is called.
func (c *Client) beginWork(l *Lease) (end func()) {
	done := make(chan struct{})
	c.mu.Lock()
	c.working[l] = done
	closing := c.closing.Err() != nil
	c.mu.Unlock()
	if closing { // too late to be waited for, so the work must not start
		l.Lose(session.ErrClosed)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.working, l)
		close(done)
	}
}
