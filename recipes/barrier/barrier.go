// Package barrier makes processes wait for a signal, or for one another.
//
// Waits carry on across lost connections and sessions, and neither is ever
// taken for the signal.
package barrier

import (
	"context"
	"errors"
	"fmt"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

// Barrier holds up those who wait for as long as a node exists, as the barriers
// of Curator and kazoo do. It is safe for concurrent use.
type Barrier struct {
	client *core.Client
	path   string
}

// New returns the barrier at path.
func New(c *recipes.Client, path string) *Barrier { return &Barrier{(*core.Client)(c), path} }

// Set puts the barrier up, unless it is. It stays until Remove, even if we die.
// No other recipe may use its path, or one below it.
func (b *Barrier) Set(ctx context.Context) (err error) {
	ctx, call := b.client.Begin(ctx, "barrier.Set", b.path)
	defer call.End(&err)
	for {
		if err := b.change(ctx, b.client.CreateOp(b.path, []byte{}, session.Persistent)); !errors.Is(err, session.ErrNodeExists) {
			return err
		}
		node, err := b.client.Fetch(ctx, b.path, false)
		if node.Marked() {
			return fmt.Errorf("%w: it is another recipe's directory, which would go by itself", session.ErrNodeExists)
		} else if !errors.Is(err, session.ErrNoNode) {
			return err
		}
	}
}

// Remove takes the barrier down, unless it is, and so lets all waiters go.
func (b *Barrier) Remove(ctx context.Context) (err error) {
	ctx, call := b.client.Begin(ctx, "barrier.Remove", b.path)
	defer call.End(&err)
	if err := b.change(ctx, session.DeleteOps(b.path)[0]); !errors.Is(err, session.ErrNoNode) {
		return err
	}
	return nil
}

// change is applied once, or a repeat could undo what someone did in between.
func (b *Barrier) change(ctx context.Context, op session.Op) error {
	if err := zpath.Validate(b.path); err != nil {
		return err
	}
	parent, _ := zpath.Split(b.path)
	_, err := (&core.Receipts{Client: b.client, Dir: parent}).Once(ctx, op)
	return err
}

// Wait returns once the barrier is down, or has been at some time since the call.
func (b *Barrier) Wait(ctx context.Context) (err error) {
	ctx, call := b.client.Begin(ctx, "barrier.Wait", b.path)
	defer call.End(&err)
	// A server that is behind may not know yet that it is up.
	if err := b.client.Retry(ctx, func(s *session.Session) error { return s.Sync(ctx, b.path) }); err != nil {
		return err
	}
	return awaitDeletion(ctx, b.client, b.path)
}

// awaitDeletion returns once the node now at path has gone, even if another has taken its name.
func awaitDeletion(ctx context.Context, c *core.Client, path string) error {
	for first := int64(-1); ; {
		var node session.Node
		err := c.Retry(ctx, func(s *session.Session) (err error) {
			node, err = s.Watch(ctx, session.Get, path)
			return err
		})
		switch {
		case errors.Is(err, session.ErrNoNode), err == nil && first >= 0 && node.Stat.Czxid != first:
			return nil
		case err != nil:
			return err
		}
		first = node.Stat.Czxid
		if err := c.Await(ctx, node.Watch); err != nil {
			return err
		}
	}
}
