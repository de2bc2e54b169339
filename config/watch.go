// Package config keeps a typed value in a node, and a live copy in each process.
//
// A copy never goes back in time and ends at the latest value, though it may
// skip some on the way. It outlasts lost connections and sessions. If a bad
// value is published, or the node is deleted, the copy keeps the last good one
// and reports the error.
//
// Values are JSON unless a [Codec] is given; a string or []byte passes as it is.
package config

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/feed"
	"github.com/zookit/zookit/internal/watch"
	"github.com/zookit/zookit/recipes"
)

// Value is a live copy of a node's value. It is safe for concurrent use.
type Value[T any] struct {
	values *feed.Feed[T]
	loop   *watch.Loop
	err    atomic.Pointer[error]
}

// Watch returns a live copy of the value at path. It fails if the node is bad,
// or is missing and there is no default.
func Watch[T any](ctx context.Context, c *recipes.Client, path string, opts ...Option[T]) (_ *Value[T], err error) {
	client, s := (*core.Client)(c), newSettings(opts)
	ctx, call := client.Begin(ctx, "config.Watch", path)
	defer call.End(&err)

	v, missing := &Value[T]{}, false
	v.loop = watch.New(client, path, watch.Mirror(path, 0, func(changes []watch.Change) error {
		first, change := v.values == nil, changes[0]
		if change.Exists = change.Exists && !change.Marked(); missing && !change.Exists {
			return nil // another recipe's directory has come or gone
		}
		missing = !change.Exists
		value, err := s.valueOf(change, first)
		switch {
		case first:
			v.values = feed.New(value)
			return err
		case err == nil:
			v.err.Store(nil)
			v.values.Publish(value)
		default:
			err = call.Wrap(err)
			v.err.Store(&err)
			client.Logger().Warn("zookit: keeping the last good value", "error", err)
			s.onError(err)
		}
		return nil
	}))
	if err := v.loop.Start(ctx, func() { v.values.Close() }); err != nil {
		return nil, err
	}
	return v, nil
}

// valueOf gives a missing node the default only at first: a deleted one is more
// likely an accident than a wish to return to it.
func (s *settings[T]) valueOf(change watch.Change, first bool) (value T, err error) {
	switch {
	case change.Err != nil:
		return value, change.Err
	case change.Exists:
		return s.decode(change.Data)
	case !first || s.fallback == nil:
		return value, recipes.ErrNoNode
	}
	if err := s.validate(*s.fallback); err != nil {
		return value, fmt.Errorf("the default: %w", err)
	}
	return *s.fallback, nil
}

// Load returns the last good value, with no lock, allocation or network. All
// callers share it, so they must not change what it points to.
func (v *Value[T]) Load() T { return v.values.Load() }

// Changes yields the current value and then later ones, until ctx ends or the
// value or its client is closed. A slow reader skips to the latest.
func (v *Value[T]) Changes(ctx context.Context) iter.Seq[T] { return v.values.Stream(ctx) }

// Err says why the node's present content was not adopted, or is nil if it was.
func (v *Value[T]) Err() error {
	if err := v.err.Load(); err != nil {
		return *err
	}
	return v.loop.Err()
}

// Stale reports whether changes may be going unseen, as while disconnected.
func (v *Value[T]) Stale() bool { return v.loop.Stale() }

// Close stops following the node. Load goes on returning the last value.
func (v *Value[T]) Close() { v.loop.Close() }
