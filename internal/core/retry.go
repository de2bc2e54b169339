package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.opentelemetry.io/otel/trace"

	"github.com/zookit/zookit/internal/session"
)

// DefaultRetryPolicy never gives up: the caller's context does that.
func DefaultRetryPolicy() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(10*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second),
		backoff.WithMaxElapsedTime(0))
}

// Attempt is one try at something, on the session of the moment.
type Attempt func(*session.Session) error

// Retry repeats attempt for as long as it certainly had no effect and the
// user's policy allows.
func (c *Client) Retry(ctx context.Context, attempt Attempt) error {
	harmless := func(err error) bool { return errors.Is(err, session.ErrDisconnected) }
	return c.repeat(ctx, c.cfg.RetryPolicy, harmless, attempt)
}

// Fetch reads a node's data, with retries. If fresh, its server catches up with the leader first.
func (c *Client) Fetch(ctx context.Context, path string, fresh bool) (node session.Node, err error) {
	err = c.Retry(ctx, func(s *session.Session) (err error) {
		if fresh {
			err = s.Sync(ctx, path)
		}
		if err == nil {
			node, err = s.Read(ctx, session.Get, path)
		}
		return err
	})
	return node, err
}

// Settle is Retry for an attempt that can also be repeated after an unknown
// outcome, because it finds out what happened or is idempotent.
func (c *Client) Settle(ctx context.Context, attempt Attempt) error {
	return c.repeat(ctx, c.cfg.RetryPolicy, session.Interrupted, attempt)
}

// Persist is Settle for background work, which the user's policy must not stop.
func (c *Client) Persist(ctx context.Context, attempt Attempt) error {
	return c.repeat(ctx, DefaultRetryPolicy, session.Interrupted, attempt)
}

func (c *Client) repeat(ctx context.Context, policy func() backoff.BackOff, again func(error) bool, attempt Attempt) error {
	var pauses backoff.BackOff
	for {
		state := c.state.Load()
		if c.life.Err() != nil {
			return session.ErrClosed
		}
		err := attempt(state.Session)
		if err == nil || !again(err) || errors.Is(err, ctx.Err()) {
			return err
		}
		if pauses == nil {
			pauses = policy()
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		if pause == backoff.Stop {
			return err
		}
		c.telemetry.retries.Add(ctx, 1)
		trace.SpanFromContext(ctx).AddEvent("retry", trace.WithAttributes(errorType(err)))
		if c.pause(ctx, pause, state); ctx.Err() != nil {
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// pause sleeps for d, or less if ctx ends, the client closes, or it has a
// connection other than the one in since.
func (c *Client) pause(ctx context.Context, d time.Duration, since State) {
	timeUp := time.After(d)
	for {
		state, changed := c.state.Next()
		if state.Status == Connected && state != since {
			return
		}
		select {
		case <-changed:
			continue
		case <-timeUp:
		case <-ctx.Done():
		case <-c.life.Done():
		}
		return
	}
}
