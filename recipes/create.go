package recipes

import (
	"context"
	"fmt"
	"time"

	"github.com/zookit/zookit/internal/session"
)

// CreateOption adjusts a new node, which is otherwise persistent.
type CreateOption struct{ apply func(*creation) }

type creation struct {
	ephemeral, sequential, container, expiring, parents bool

	ttl time.Duration
	acl []session.ACL
}

// Ephemeral makes a node that goes when the client's current session ends.
func Ephemeral() CreateOption { return CreateOption{func(c *creation) { c.ephemeral = true }} }

// Sequential has the server append a rising ten-digit number to the name.
func Sequential() CreateOption { return CreateOption{func(c *creation) { c.sequential = true }} }

// Container makes a node that the server removes some time after its last child has gone.
func Container() CreateOption { return CreateOption{func(c *creation) { c.container = true }} }

// TTL makes a node that the server removes once it has no children and has not
// changed for ttl. Apache offers these only with extendedTypesEnabled.
func TTL(ttl time.Duration) CreateOption {
	return CreateOption{func(c *creation) { c.expiring, c.ttl = true, ttl }}
}

// WithParents also makes any missing ancestors, empty and persistent, with the node's ACL.
func WithParents() CreateOption { return CreateOption{func(c *creation) { c.parents = true }} }

// WithACL replaces the client's default access list.
func WithACL(acl ...ACL) CreateOption {
	return CreateOption{func(c *creation) { c.acl = wireACL(acl) }}
}

func newCreation(opts []CreateOption) (c creation) {
	for _, opt := range opts {
		opt.apply(&c)
	}
	return c
}

func (c creation) op(client *Client, path string, data []byte) (session.Op, error) {
	const maxTTL = (1<<40 - 1) * time.Millisecond
	op := client.core().CreateOp(path, data, session.Persistent)
	if c.acl != nil {
		op.ACL = c.acl
	}
	switch {
	case c.container && (c.ephemeral || c.sequential || c.expiring):
		return op, fmt.Errorf("%w: a container cannot be ephemeral or sequential, or have a TTL", ErrBadArguments)
	case c.expiring && c.ephemeral:
		return op, fmt.Errorf("%w: an ephemeral node cannot have a TTL", ErrBadArguments)
	case c.expiring && (c.ttl < time.Millisecond || c.ttl > maxTTL):
		return op, fmt.Errorf("%w: a TTL must be from 1ms to 34 years, not %v", ErrBadArguments, c.ttl)
	case c.container:
		op.Mode = session.Container
	case c.expiring && c.sequential:
		op.Mode, op.TTL = session.ExpiringSequential, c.ttl
	case c.expiring:
		op.Mode, op.TTL = session.Expiring, c.ttl
	case c.ephemeral && c.sequential:
		op.Mode = session.EphemeralSequential
	case c.ephemeral:
		op.Mode = session.Ephemeral
	case c.sequential:
		op.Mode = session.PersistentSequential
	}
	return op, nil
}

// Create makes a node and returns its path, which differs from the one given if
// the node is [Sequential].
func (c *Client) Create(ctx context.Context, path string, data []byte, opts ...CreateOption) (string, error) {
	creation := newCreation(opts)
	return retry(ctx, c, "Create", path, func(ctx context.Context, s *session.Session) (string, error) {
		op, err := creation.op(c, path, data)
		if err != nil {
			return "", err
		}
		var result session.Result
		if creation.parents {
			result, err = s.CreateAll(ctx, op, session.Persistent)
		} else {
			result, err = s.Write(ctx, op)
		}
		return result.Path, err
	})
}
