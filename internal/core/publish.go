package core

import (
	"context"
	"errors"
	"strings"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// pinPrefix names the child that keeps a container, and the data in it, from being reaped.
const pinPrefix = "_keep_"

// Housekeeping reports whether name is that of a receipt or a pin, which may turn up in any directory.
func Housekeeping(name string) bool {
	return strings.HasPrefix(name, receiptPrefix) || strings.HasPrefix(name, pinPrefix)
}

// Publish stores data at path for good and exactly once, making the node and its parents if need be.
func (c *Client) Publish(ctx context.Context, path string, data []byte) error {
	receipts := &Receipts{Client: c, Dir: path}
	for {
		node, err := c.Fetch(ctx, path, false)
		if errors.Is(err, session.ErrNoAuth) { // we may yet write it
			node.Exists = true
		} else if err != nil && !errors.Is(err, session.ErrNoNode) {
			return err
		}
		node.Stat.Version = session.AnyVersion
		if err := receipts.Swap(ctx, path, node, data); !session.LostRace(err) {
			return err
		}
	}
}

// Swap is Once for storing data for good in a node that is still as it was read.
func (r *Receipts) Swap(ctx context.Context, path string, read session.Node, data []byte) error {
	ops := []session.Op{{Kind: session.OpSet, Path: path, Data: data, Version: read.Stat.Version}}
	if !read.Exists {
		ops[0] = r.Client.CreateOp(path, data, session.Persistent)
	} else if read.Marked() {
		ops = append(ops, r.Client.CreateOp(zpath.Join(path, pinPrefix), []byte{}, session.PersistentSequential))
	}
	_, err := r.Once(ctx, ops...)
	return err
}
