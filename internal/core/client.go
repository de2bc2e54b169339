// Package core is the state behind recipes.Client and recipes.Lease: the chain
// of sessions, retries, leases, clean-up and telemetry.
//
// The public types are declared as these, so a pointer converts both ways. That
// conversion is the bridge by which the recipe packages reach this one, and it
// is why Client and Lease have no exported fields.
package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/zookit/zookit/internal/feed"
	"github.com/zookit/zookit/internal/session"
)

// Config is everything that options can set.
type Config struct {
	session.Config
	Credentials []session.Credential
	ACL         []session.ACL // nil for the default
	LeaseMargin time.Duration
	RetryPolicy func() backoff.BackOff
	Tracers     trace.TracerProvider
	Meters      metric.MeterProvider
}

// Client keeps one session open, replacing it whenever it ends.
type Client struct {
	cfg       Config
	telemetry *telemetry
	state     *feed.Feed[State]

	closing    context.Context // ends when Close begins
	beginClose context.CancelFunc
	life       context.Context // ends when Close lets the session go
	endLife    context.CancelFunc
	closeOnce  sync.Once
	closeErr   error
	goroutines sync.WaitGroup

	mu          sync.Mutex
	credentials []session.Credential
	leases      map[*Lease]struct{}
	working     map[*Lease]chan struct{} // closed when the lease's Do returns
	warned      map[string]struct{}
}

// Connect returns a client once it has a session.
func Connect(ctx context.Context, cfg Config) (_ *Client, err error) {
	c := &Client{
		cfg:         cfg,
		credentials: cfg.Credentials,
		leases:      map[*Lease]struct{}{},
		working:     map[*Lease]chan struct{}{},
		warned:      map[string]struct{}{},
	}
	if c.telemetry, err = newTelemetry(cfg.Tracers, cfg.Meters); err != nil {
		return nil, fmt.Errorf("zookit: Connect: %w", err)
	}
	ctx, call := c.Begin(ctx, "Connect", joinServers(cfg.Config))
	defer call.End(&err)

	s, err := session.Open(ctx, cfg.Config, cfg.Credentials)
	if err != nil {
		return nil, err
	}
	if cfg.LeaseMargin > s.Timeout()/3 {
		s.Close()
		return nil, fmt.Errorf("%w: the lease margin of %v is over a third of the session timeout that the server granted, %v",
			session.ErrBadArguments, cfg.LeaseMargin, s.Timeout())
	}
	c.closing, c.beginClose = context.WithCancel(context.Background())
	c.life, c.endLife = context.WithCancel(context.Background())
	c.state = feed.New(State{Status: Connected, Session: s, Link: s.Link()})
	c.telemetry.countStatus(Connected, 1)
	c.Go(func() { c.keepSession(s) })
	return c, nil
}

// Logger is the user's logger.
func (c *Client) Logger() *slog.Logger { return c.cfg.Logger }

// Closing is a context that ends when Close begins.
func (c *Client) Closing() context.Context { return c.closing }

// Go runs f in a goroutine that Close waits for. It reports false, and does not
// run f, once the session has been let go.
func (c *Client) Go(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.goroutines.Go(f)
	return true
}

// WarnOnce logs a warning about path unless it has lately been logged.
func (c *Client) WarnOnce(message, path string) {
	const remembered = 4096
	c.mu.Lock()
	_, known := c.warned[message+path]
	if !known && len(c.warned) == remembered {
		clear(c.warned)
	}
	c.warned[message+path] = struct{}{}
	c.mu.Unlock()
	if !known {
		c.Logger().Warn(message, "path", path)
	}
}

// Close ends the leases, waits a bounded time for their work, and ends the session.
func (c *Client) Close() error {
	c.closeOnce.Do(func() {
		c.mu.Lock()
		c.beginClose()
		working := slices.Collect(maps.Values(c.working))
		c.mu.Unlock()
		c.endLeases(session.ErrClosed)

		c.closeErr = awaitWork(working, c.state.Load().Session.Timeout()/3)

		c.mu.Lock()
		c.endLife()
		c.mu.Unlock()
		c.goroutines.Wait()
	})
	return c.closeErr
}

func awaitWork(working []chan struct{}, patience time.Duration) error {
	timeUp := time.After(patience)
	for _, done := range working {
		select {
		case <-done:
		case <-timeUp:
			return errors.New("zookit: Close: work under a lease was still running " + patience.String() + " after its context ended")
		}
	}
	return nil
}

func (c *Client) endLeases(reason error) {
	c.mu.Lock()
	leases := slices.Collect(maps.Keys(c.leases))
	c.mu.Unlock()
	for _, l := range leases {
		l.Lose(reason)
	}
}
