package recipes

import (
	"context"
	"errors"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Get returns a node's data.
//
// Like every read it shows this client's earlier writes, and never an older
// state than an earlier read did. It may lag behind others' writes: see [Client.Sync].
func (c *Client) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	node, err := c.read(ctx, "Get", session.Get, path)
	return node.Data, publicStat(node), err
}

// Exists reports whether there is a node at path.
func (c *Client) Exists(ctx context.Context, path string) (bool, Stat, error) {
	node, err := c.read(ctx, "Exists", session.Exists, path)
	return node.Exists, publicStat(node), err
}

// Children returns the names of a node's children, sorted.
func (c *Client) Children(ctx context.Context, path string) ([]string, Stat, error) {
	node, err := c.read(ctx, "Children", session.Children, path)
	slices.Sort(node.Children)
	return node.Children, publicStat(node), err
}

func (c *Client) read(ctx context.Context, name string, q session.Query, path string) (session.Node, error) {
	return retry(ctx, c, name, path, func(ctx context.Context, s *session.Session) (session.Node, error) {
		return s.Read(ctx, q, path)
	})
}

// Sync waits until the client's server has caught up with its leader, so that
// later reads show what others had written by now. On Apache ZooKeeper a leader
// that has just been cut off may still answer it; on zookit's server it cannot.
func (c *Client) Sync(ctx context.Context, path string) error {
	_, err := retry(ctx, c, "Sync", path, func(ctx context.Context, s *session.Session) (struct{}, error) {
		return struct{}{}, s.Sync(ctx, path)
	})
	return err
}

// Set replaces a node's data, if its Version is version or that is [AnyVersion].
func (c *Client) Set(ctx context.Context, path string, data []byte, version int32) (Stat, error) {
	result, err := c.write(ctx, "Set", OpSet(path, data, version).op)
	return writtenStat(result.Stat), err
}

// Delete removes a node that has no children, if its Version is version or that is [AnyVersion].
func (c *Client) Delete(ctx context.Context, path string, version int32) error {
	_, err := c.write(ctx, "Delete", OpDelete(path, version).op)
	return err
}

func (c *Client) write(ctx context.Context, name string, op session.Op) (session.Result, error) {
	return retry(ctx, c, name, op.Path, func(ctx context.Context, s *session.Session) (session.Result, error) {
		return s.Write(ctx, op)
	})
}

// DeleteAll removes a node and all below it. A missing node is no error. It is
// not atomic: after an error, part of the tree may be gone.
func (c *Client) DeleteAll(ctx context.Context, path string) (err error) {
	ctx, call := c.core().Begin(ctx, "DeleteAll", path)
	defer call.End(&err)
	err = c.core().Settle(ctx, func(s *session.Session) error { return deleteTree(ctx, s, path) })
	if session.Interrupted(err) {
		return core.Unsettled(err)
	}
	return err
}

func deleteTree(ctx context.Context, s *session.Session, path string) error {
	const batchSize = 256
	for {
		if err := s.Delete(ctx, path); !errors.Is(err, ErrNotEmpty) {
			return err
		}
		node, err := s.Read(ctx, session.Children, path)
		if err != nil && !errors.Is(err, ErrNoNode) {
			return err
		}
		for names := range slices.Chunk(node.Children, batchSize) {
			if err := deleteChildren(ctx, s, path, names); err != nil {
				return err
			}
		}
	}
}

// deleteChildren takes one transaction if they are all leaves, as most nodes are.
func deleteChildren(ctx context.Context, s *session.Session, parent string, names []string) error {
	ops := make([]session.Op, len(names))
	for i, name := range names {
		ops[i] = OpDelete(zpath.Join(parent, name), AnyVersion).op
	}
	if _, err := s.Multi(ctx, ops...); err == nil || session.Interrupted(err) {
		return err
	}
	for _, op := range ops {
		if err := deleteTree(ctx, s, op.Path); err != nil {
			return err
		}
	}
	return nil
}
