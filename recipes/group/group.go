// Package group tells who is up, who has joined and who has left.
//
// A member is an ephemeral node, path/id, as in Curator's GroupMember. It goes
// when its process dies, and comes back by itself, with its latest data, if its
// session expires or its node is deleted. Membership is no lease: a member that
// is cut off is dropped without knowing it. To act alone, use an election.
package group

import (
	"bytes"
	"context"
	"fmt"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/presence"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

var (
	// ErrDuplicateID means that someone else has joined with the same ID.
	ErrDuplicateID = presence.ErrTaken
	// ErrLeft means that the member has left.
	ErrLeft = presence.ErrWithdrawn
)

// Group is the group at one path. It is safe for concurrent use.
type Group struct {
	client *core.Client
	path   string
}

// New returns the group at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string) *Group { return &Group{(*core.Client)(c), path} }

// Membership keeps one member in its group. It is safe for concurrent use.
type Membership struct {
	client *core.Client
	path   string
	node   *presence.Node[[]byte]
}

// Join makes id a member until Leave, or until the client is closed.
//
// The newest to join with an ID replaces any other at once, so a process that
// restarts need not wait for its old session to expire. If the replaced one is
// still alive, its Err is [ErrDuplicateID], and it returns when the ID is free.
func (g *Group) Join(ctx context.Context, id string, data []byte) (_ *Membership, err error) {
	path := zpath.Join(g.path, id)
	ctx, call := g.client.Begin(ctx, "group.Join", path)
	defer call.End(&err)
	if err := zpath.ValidateName(id); err != nil {
		return nil, err
	}
	if core.Housekeeping(id) {
		return nil, fmt.Errorf("%w: IDs that start like %q are zookit's own", recipes.ErrBadArguments, id)
	}
	node, err := presence.Keep(ctx, g.client, path, data, func(data []byte) ([]byte, error) { return bytes.Clone(data), nil })
	if err != nil {
		return nil, err
	}
	return &Membership{g.client, path, node}, nil
}

// Update replaces the member's data, and returns once that is published. If ctx
// ends during the wait, it is still published when it can be.
func (m *Membership) Update(ctx context.Context, data []byte) (err error) {
	ctx, call := m.client.Begin(ctx, "group.Update", m.path)
	defer call.End(&err)
	return m.node.Set(ctx, data)
}

// Err says what keeps the member out of the group, or is nil. An outage that it
// will recover from by itself is not an error.
func (m *Membership) Err() error {
	if err := m.node.Err(); err != nil {
		return fmt.Errorf("zookit: group.Join %q: %w", m.path, err)
	}
	return nil
}

// Leave removes the member for good. It takes effect even if ctx has ended or no
// server can be reached; ctx bounds only the wait.
func (m *Membership) Leave(ctx context.Context) (err error) {
	ctx, call := m.client.Begin(ctx, "group.Leave", m.path)
	defer call.End(&err)
	return m.node.Withdraw(ctx)
}
