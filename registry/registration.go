package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/presence"
	"github.com/zookit/zookit/internal/zpath"
)

var (
	// ErrDuplicateID means that someone else has registered the same service and ID.
	ErrDuplicateID = presence.ErrTaken
	// ErrDeregistered means that the registration has been withdrawn.
	ErrDeregistered = presence.ErrWithdrawn
)

// Registration keeps one instance registered. It is safe for concurrent use.
type Registration struct {
	registry *Registry
	path     string
	node     *presence.Node[Instance]
}

// Register lists an instance until it is deregistered or the client is closed.
//
// The newest registration of an ID replaces any other at once, so a process that
// restarts need not wait for its old session to expire. If the replaced one is
// still alive it does not fight back: it logs an error, its Err is
// [ErrDuplicateID], and it returns when the ID is free. A persistent node is
// never replaced; Register fails with ErrDuplicateID.
func (r *Registry) Register(ctx context.Context, in Instance) (_ *Registration, err error) {
	in.ID = cmp.Or(in.ID, uuid.NewString())
	if in.RegisteredAt.IsZero() {
		in.RegisteredAt = time.UnixMilli(time.Now().UnixMilli())
	}
	path := zpath.Join(zpath.Join(r.base, in.Service), in.ID)
	ctx, call := r.client.Begin(ctx, "registry.Register", path)
	defer call.End(&err)
	node, err := presence.Keep(ctx, r.client, path, in.clone(), encode)
	if err != nil {
		return nil, err
	}
	return &Registration{r, path, node}, nil
}

// Instance returns the instance as last given, with its ID filled in.
func (g *Registration) Instance() Instance { return g.node.Value().clone() }

// Update replaces the instance's data, and returns once that is published. An
// empty Service, ID or RegisteredAt stays as it is, and the first two cannot
// change. If ctx ends during the wait, the data is still published when it can be.
func (g *Registration) Update(ctx context.Context, in Instance) (err error) {
	ctx, call := g.registry.client.Begin(ctx, "registry.Update", g.path)
	defer call.End(&err)
	old := g.node.Value()
	in.Service, in.ID = cmp.Or(in.Service, old.Service), cmp.Or(in.ID, old.ID)
	if in.Service != old.Service || in.ID != old.ID {
		return fmt.Errorf("%w: its service and ID cannot change", ErrInvalid)
	}
	if in.RegisteredAt.IsZero() {
		in.RegisteredAt = old.RegisteredAt
	}
	return g.node.Set(ctx, in.clone())
}

// Err says what keeps the instance from being listed, or is nil. An outage that
// the registration will recover from by itself is not an error.
func (g *Registration) Err() error {
	if err := g.node.Err(); err != nil {
		return fmt.Errorf("zookit: registry.Register %q: %w", g.path, err)
	}
	return nil
}

// Deregister removes the instance for good. It takes effect even if ctx has
// ended or no server can be reached; ctx bounds only the wait.
func (g *Registration) Deregister(ctx context.Context) (err error) {
	ctx, call := g.registry.client.Begin(ctx, "registry.Deregister", g.path)
	defer call.End(&err)
	return g.node.Withdraw(ctx)
}

func (in Instance) clone() Instance {
	in.Metadata, in.Payload = maps.Clone(in.Metadata), slices.Clone(in.Payload)
	return in
}
