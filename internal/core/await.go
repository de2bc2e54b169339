package core

import (
	"context"
	"time"

	"github.com/zookit/zookit/internal/session"
)

// Await returns when one of the watches has fired, which all do when their
// session ends. It fails if ctx ends or the client is closed first.
func (c *Client) Await(ctx context.Context, watches ...*session.Watch) error {
	_, err := c.AwaitUntil(ctx, time.Time{}, watches...)
	return err
}

// AwaitUntil is Await that also returns at a time, unless that is zero.
func (c *Client) AwaitUntil(ctx context.Context, limit time.Time, watches ...*session.Watch) (timeUp bool, err error) {
	var alarm <-chan time.Time
	if !limit.IsZero() {
		alarm = time.After(time.Until(limit))
	}
	ring := make(bell, 1)
	for _, w := range watches {
		w.Notify(ring)
		defer w.Forget(ring)
	}
	select {
	case <-ring:
		return false, nil
	case <-alarm:
		return true, nil
	case <-c.closing.Done():
		return false, session.ErrClosed
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

type bell chan struct{}

func (b bell) Fired(*session.Watch) {
	select {
	case b <- struct{}{}:
	default:
	}
}
