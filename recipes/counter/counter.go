// Package counter is a shared 64-bit counter, and unique IDs drawn from one.
//
// A change is never applied twice, even if its reply is lost. It fails with
// [recipes.ErrOutcomeUnknown] only if the context or the session ends before it
// has found out, or if the node's ACL lets it make and delete no child, which it
// uses for a moment as a receipt.
//
// The node is that of Curator's DistributedAtomicLong: eight bytes, big-endian.
package counter

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/recipes"
)

var (
	// ErrOverflow means that a sum does not fit in 64 bits.
	ErrOverflow = errors.New("the counter would overflow")
	// ErrNotACounter means that the node holds something else, which is left as it is.
	ErrNotACounter = errors.New("the node does not hold a counter")
)

// Counter is the counter at one path. A missing or empty node counts as zero.
// It is safe for concurrent use.
type Counter struct {
	client   *core.Client
	path     string
	receipts core.Receipts
	turn     chan struct{} // keeps our own goroutines from racing each other
}

// New returns the counter at path. The first change makes the node and its parents.
func New(c *recipes.Client, path string) *Counter {
	client := (*core.Client)(c)
	return &Counter{client, path, core.Receipts{Client: client, Dir: path, Reuse: true}, make(chan struct{}, 1)}
}

// Get returns the value, as of the call or later.
func (c *Counter) Get(ctx context.Context) (value int64, err error) {
	ctx, call := c.client.Begin(ctx, "counter.Get", c.path)
	defer call.End(&err)
	value, _, err = c.read(ctx, true)
	return value, err
}

// Add adds delta, which may be negative, and returns the new value.
func (c *Counter) Add(ctx context.Context, delta int64) (value int64, err error) {
	ctx, call := c.client.Begin(ctx, "counter.Add", c.path)
	defer call.End(&err)
	return c.add(ctx, delta)
}

func (c *Counter) add(ctx context.Context, delta int64) (int64, error) {
	return c.update(ctx, func(old int64) (int64, error) {
		if sum := old + delta; (sum > old) == (delta > 0) {
			return sum, nil
		}
		return 0, ErrOverflow
	})
}

var errOtherValue = errors.New("the counter has another value")

// CompareAndSwap stores value if the counter holds old, and reports whether it did.
func (c *Counter) CompareAndSwap(ctx context.Context, old, value int64) (swapped bool, err error) {
	ctx, call := c.client.Begin(ctx, "counter.CompareAndSwap", c.path)
	defer call.End(&err)
	_, err = c.update(ctx, func(now int64) (int64, error) {
		if now != old {
			return 0, errOtherValue
		}
		return value, nil
	})
	if errors.Is(err, errOtherValue) {
		return false, nil
	}
	return err == nil, err
}

const longestPause = 32 * time.Millisecond

func (c *Counter) update(ctx context.Context, change func(int64) (int64, error)) (int64, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for fresh, pause := false, time.Millisecond; ; {
		old, node, err := c.read(ctx, fresh)
		if err != nil {
			return 0, err
		}
		value, err := change(old)
		if err != nil && !fresh { // no version check would show that our server was behind
			fresh = true
			continue
		} else if err != nil {
			return 0, err
		}
		if err = c.receipts.Swap(ctx, c.path, node, binary.BigEndian.AppendUint64(nil, uint64(value))); err == nil {
			return value, nil
		} else if !session.LostRace(err) {
			return 0, err
		}
		// Rivals that all tried again at once would spend the server on writes that fail.
		select {
		case <-time.After(rand.N(pause)):
			pause = min(2*pause, longestPause)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (c *Counter) read(ctx context.Context, fresh bool) (value int64, node session.Node, err error) {
	node, err = c.client.Fetch(ctx, c.path, fresh)
	switch {
	case err != nil && !errors.Is(err, session.ErrNoNode):
		return 0, node, err
	case len(node.Data) == 0, node.Marked():
		return 0, node, nil
	case len(node.Data) != 8:
		return 0, node, fmt.Errorf("%w: it has %d bytes, not 8", ErrNotACounter, len(node.Data))
	}
	return int64(binary.BigEndian.Uint64(node.Data)), node, nil
}
