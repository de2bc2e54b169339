package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/tree"
)

// Frozen is the tree at one zxid.
type Frozen struct {
	Zxid  int64
	Nodes int
	Image *tree.Image
}

// FreezeLatest returns a state with every write that was acknowledged before the call.
func (e *Engine) FreezeLatest(ctx context.Context, chunkSize int) (Frozen, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var barrier *replica.Barrier
	e.stepLocked(func() { barrier = e.replica.RaiseBarrier() })
	for {
		switch err := cmp.Or(context.Cause(e.ctx), ctx.Err()); {
		case err != nil:
			return Frozen{}, err
		case barrier.Failed():
			return Frozen{}, errors.New("the server is not in step with a majority, so its data may be old")
		case barrier.Passed():
			e.tree.Lock()
			defer e.tree.Unlock()
			return Frozen{e.tree.Zxid(), e.tree.NodeCount(), e.tree.Freeze(chunkSize)}, nil
		}
		e.changed.Wait() // the clock's ticks wake it too
	}
}
