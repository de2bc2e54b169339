package config

import (
	"context"
	"errors"
	"fmt"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/recipes"
)

// Set publishes value at path, making the node and its parents if need be.
//
// A lost reply never makes it write twice. It fails with
// [recipes.ErrOutcomeUnknown] only if ctx or the session ends before it has
// found out, or if the node's ACL lets it make and delete no child, which it
// uses as a receipt.
func Set[T any](ctx context.Context, c *recipes.Client, path string, value T, opts ...Option[T]) (err error) {
	client := (*core.Client)(c)
	ctx, call := client.Begin(ctx, "config.Set", path)
	defer call.End(&err)
	data, err := newSettings(opts).encode(value)
	if err != nil {
		return err
	}
	return client.Publish(ctx, path, data)
}

// Update publishes change(current value) unless someone else has published in
// between, in which case it calls change again. It returns what it published.
// An error from change ends it, with nothing written. A missing node counts as
// the default, if there is one. Lost replies are settled as in [Set].
func Update[T any](ctx context.Context, c *recipes.Client, path string, change func(T) (T, error), opts ...Option[T]) (_ T, err error) {
	client, s := (*core.Client)(c), newSettings(opts)
	ctx, call := client.Begin(ctx, "config.Update", path)
	defer call.End(&err)
	var none T
	receipts := &core.Receipts{Client: client, Dir: path}
	for {
		value, node, err := s.read(ctx, client, path)
		if err != nil {
			return none, err
		}
		if value, err = change(value); err != nil {
			return none, err
		}
		data, err := s.encode(value)
		if err != nil {
			return none, err
		}
		if err = receipts.Swap(ctx, path, node, data); err == nil {
			return value, nil
		} else if !session.LostRace(err) {
			return none, err
		}
	}
}

// read does not validate, so that Update can mend a bad value.
func (s *settings[T]) read(ctx context.Context, c *core.Client, path string) (value T, node session.Node, err error) {
	// A lagging server's answer could make change refuse, where no version check would catch it.
	node, err = c.Fetch(ctx, path, true)
	data := node.Data
	if node.Marked() {
		err = recipes.ErrNoNode
	}
	if errors.Is(err, recipes.ErrNoNode) && s.fallback != nil {
		data, err = s.codec.Encode(*s.fallback) // a copy, which change is free to alter
	}
	if err != nil {
		return value, node, err
	}
	if value, err = s.codec.Decode(data); err != nil {
		err = fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return value, node, err
}
