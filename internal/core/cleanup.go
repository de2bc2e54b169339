package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/zookit/zookit/internal/session"
)

// Cleanup is the removal of a session's nodes, which no context can cancel.
type Cleanup struct {
	owner *session.Session
	done  chan struct{}
	err   error
}

// CleanUp repeats remove in the background until it is settled. If owner was
// given up rather than expired, the server may still keep its nodes, so the
// next session carries on.
func (c *Client) CleanUp(owner *session.Session, path string, remove func(context.Context, *session.Session) error) *Cleanup {
	cleanup := &Cleanup{owner: owner, done: make(chan struct{})}
	started := c.Go(func() {
		defer close(cleanup.done)
		ctx := context.Background() // calls return when their session ends
		err := c.Persist(ctx, func(s *session.Session) error {
			if errors.Is(owner.Err(), session.ErrExpired) {
				return nil
			}
			return remove(ctx, s)
		})
		if err != nil && !errors.Is(err, session.ErrClosed) {
			c.Logger().Error("zookit: cannot remove a node; it stays until the session ends", "path", path, "error", err)
			cleanup.err = err
		}
	})
	if !started {
		close(cleanup.done)
	}
	return cleanup
}

// Remove is CleanUp for nodes whose names no one else will ever use.
func (c *Client) Remove(owner *session.Session, paths ...string) *Cleanup {
	return c.CleanUp(owner, paths[0], func(ctx context.Context, s *session.Session) error { return s.Delete(ctx, paths...) })
}

// Wait returns when the nodes are gone, or are bound to go with their session.
// A nil Cleanup has nothing to remove.
func (u *Cleanup) Wait(ctx context.Context) error {
	if u == nil {
		return nil
	}
	select {
	case <-u.done:
	case <-u.owner.Done():
	case <-ctx.Done():
	}
	select {
	case <-u.done:
		return u.err
	case <-u.owner.Done():
		return nil
	default:
		return ctx.Err()
	}
}

// Withdrawn is the error of a call that failed with err and has started cleaning
// up after itself. Its outcome is known even if that of its last write is not.
func Withdrawn(ctx context.Context, err error) error {
	if errors.Is(err, session.ErrOutcomeUnknown) {
		return cmp.Or(ctx.Err(), session.ErrDisconnected)
	}
	return err
}
