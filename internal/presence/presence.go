// Package presence keeps an ephemeral node in place, with its latest data,
// across lost sessions and outside deletes.
//
// The newest keeper of a path takes it over, once. From then on a keeper that
// finds another's node reports it and waits, so two never fight.
package presence

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/feed"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/watch"
)

// Why a node is not in place.
var (
	ErrTaken     = errors.New("the ID is in use by another")
	ErrWithdrawn = errors.New("withdrawn")
)

// Node is an ephemeral node that holds a T.
type Node[T any] struct {
	client   *core.Client
	encode   func(T) ([]byte, error)
	loop     *watch.Loop
	keeper   keeper // the loop's, and then the clean-up's
	outcome  *feed.Feed[outcome]
	withdraw func() *core.Cleanup // starts once

	mu        sync.Mutex
	value     T
	wanted    content
	withdrawn bool
}

// content is the data of one Keep or Set, which revision counts.
type content struct {
	data     []byte
	revision int
}

// outcome is how the last attempt to publish a revision went.
type outcome struct {
	revision int
	err      error
}

// Keep creates the node, with containers for parents, and returns once it is there.
func Keep[T any](ctx context.Context, c *core.Client, path string, value T, encode func(T) ([]byte, error)) (*Node[T], error) {
	n := &Node[T]{client: c, encode: encode, keeper: keeper{client: c, path: path, mayTakeOver: true}, outcome: feed.New(outcome{})}
	if _, err := n.want(value); err != nil {
		return nil, err
	}
	n.loop = watch.New(c, path, n.refresh)
	n.loop.WritesFirst = true
	n.withdraw = sync.OnceValue(func() *core.Cleanup {
		n.loop.Close()
		return n.keeper.leave()
	})
	if err := n.loop.Start(ctx, func() {}); err != nil {
		n.withdraw()
		return nil, core.Withdrawn(ctx, err)
	}
	return n, nil
}

func (n *Node[T]) refresh(ctx context.Context, r *watch.Round) error {
	n.mu.Lock()
	wanted := n.wanted
	n.mu.Unlock()
	first := n.keeper.mayTakeOver
	err := n.keeper.reconcile(ctx, r, wanted)
	if session.Interrupted(err) || (err != nil && ctx.Err() != nil) {
		return err
	}
	before := n.outcome.Load().err
	n.outcome.Publish(outcome{wanted.revision, err})
	if !errors.Is(err, ErrTaken) || first {
		return err
	}
	if !errors.Is(before, ErrTaken) {
		n.client.Logger().Error("zookit: another process is using our ID; waiting for it to go", "path", n.keeper.path)
	}
	return nil // the watch tells when it has
}

// want refuses a value that could never be published, so that the last good one stays.
func (n *Node[T]) want(value T) (revision int, err error) {
	data, err := n.encode(value)
	if err != nil {
		return 0, err
	}
	state, _ := n.client.State()
	if err := state.Session.Fits(n.keeper.replacement(data, 0)...); err != nil {
		return 0, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.ended(); err != nil {
		return 0, err
	}
	n.value, n.wanted = value, content{data, n.wanted.revision + 1}
	return n.wanted.revision, nil
}

func (n *Node[T]) ended() error {
	switch {
	case n.withdrawn:
		return ErrWithdrawn
	case n.client.Closing().Err() != nil:
		return session.ErrClosed
	}
	return nil
}

// Value is the value last given.
func (n *Node[T]) Value() T {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.value
}

// Set changes the value and waits until it, or a later one, is published.
func (n *Node[T]) Set(ctx context.Context, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	revision, err := n.want(value)
	if err != nil {
		return err
	}
	n.loop.Wake()
	for {
		last, changed := n.outcome.Next()
		if last.revision >= revision {
			return last.err
		}
		select {
		case <-changed:
		case <-n.loop.Done():
			return n.Err()
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", session.ErrOutcomeUnknown, ctx.Err())
		}
	}
}

// Err says what keeps the node from being in place.
func (n *Node[T]) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.ended(); err != nil {
		return err
	}
	return n.outcome.Load().err
}

// Withdraw removes the node for good; ctx bounds only the wait.
func (n *Node[T]) Withdraw(ctx context.Context) error {
	n.mu.Lock()
	n.withdrawn = true
	n.mu.Unlock()
	return n.withdraw().Wait(ctx)
}
