package counter

import (
	"context"
	"errors"
	"fmt"

	"github.com/zookit/zookit/recipes"
)

// IDs hands out numbers that no other user of its path gets. It reserves a block
// at a time, so most calls need no server. It is safe for concurrent use.
//
// The numbers start at 1 and rise for each IDs, but not across several: each
// works through its own block. What is left of a block is never used. They are
// unique for as long as nobody lowers or deletes the counter.
type IDs struct {
	counter *Counter
	size    int64
	block   chan block // holds it while no call does
}

type block struct{ last, left int64 }

// NewIDs returns a source that reserves size numbers at a time from the counter at path.
func NewIDs(c *recipes.Client, path string, size int) *IDs {
	ids := &IDs{New(c, path), int64(size), make(chan block, 1)}
	ids.block <- block{}
	return ids
}

// Next returns a new number.
func (ids *IDs) Next(ctx context.Context) (id int64, err error) {
	var b block
	select {
	case b = <-ids.block:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer func() { ids.block <- b }()
	if b.left == 0 {
		if b, err = ids.reserve(ctx); err != nil {
			return 0, err
		}
	}
	b.left--
	return b.last - b.left, nil
}

func (ids *IDs) reserve(ctx context.Context) (_ block, err error) {
	c := ids.counter
	ctx, call := c.client.Begin(ctx, "counter.Next", c.path)
	defer call.End(&err)
	if ids.size < 1 {
		return block{}, fmt.Errorf("%w: a block must hold 1 number or more, not %d", recipes.ErrBadArguments, ids.size)
	}
	for {
		last, err := c.add(ctx, ids.size)
		if err == nil {
			return block{last, ids.size}, nil
		}
		// A block that may have been reserved is merely skipped.
		if !errors.Is(err, recipes.ErrOutcomeUnknown) {
			return block{}, err
		}
	}
}
