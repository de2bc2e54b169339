package core

import (
	"context"

	"github.com/zookit/zookit/internal/session"
)

// Await returns when one of the watches has fired, which all do when their
// session ends. It fails if ctx ends or the client is closed first.
func (c *Client) Await(ctx context.Context, watches ...*session.Watch) error {
	ring := make(bell, 1)
	for _, w := range watches {
		w.Notify(ring)
		defer w.Forget(ring)
	}
	select {
	case <-ring:
		return nil
	case <-c.closing.Done():
		return session.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

type bell chan struct{}

func (b bell) Fired(*session.Watch) {
	select {
	case b <- struct{}{}:
	default:
	}
}
