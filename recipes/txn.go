package recipes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Op is one step of a transaction.
type Op struct {
	op       session.Op
	creation creation
	lease    *Lease
}

// OpCreate makes a node. [Container], [TTL] and [WithParents] are not offered in a transaction.
func OpCreate(path string, data []byte, opts ...CreateOption) Op {
	return Op{op: session.Op{Kind: session.OpCreate, Path: path, Data: data}, creation: newCreation(opts)}
}

// OpSet replaces a node's data, as [Client.Set] does.
func OpSet(path string, data []byte, version int32) Op {
	return Op{op: session.Op{Kind: session.OpSet, Path: path, Data: data, Version: version}}
}

// OpDelete removes a node, as [Client.Delete] does.
func OpDelete(path string, version int32) Op {
	return Op{op: session.Op{Kind: session.OpDelete, Path: path, Version: version}}
}

// OpCheck requires that a node exists, and has version unless that is [AnyVersion].
func OpCheck(path string, version int32) Op {
	return Op{op: session.Op{Kind: session.OpCheck, Path: path, Version: version}}
}

// OpCheckLease requires that the lease is held. The server decides, so the
// transaction cannot land after another holder's, however long it was delayed.
// It fails with [ErrLeaseLost] or [ErrReleased].
func OpCheckLease(l *Lease) Op { return Op{op: l.core().Checks()[0], lease: l} }

// Result is what an [Op] gave.
type Result struct {
	Path string // of a created node
	Stat Stat   // after a set
}

// TxnError says which [Op] made a transaction fail.
type TxnError struct {
	Index int
	Err   error
}

func (e *TxnError) Error() string { return fmt.Sprintf("operation %d, %v", e.Index, e.Err) }
func (e *TxnError) Unwrap() error { return e.Err }

// Txn applies all of ops or none, and returns a result for each. The error of a
// refused transaction holds a [*TxnError].
func (c *Client) Txn(ctx context.Context, ops ...Op) ([]Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	outcome, err := retry(ctx, c, "Txn", ops[0].op.Path, func(ctx context.Context, s *session.Session) ([]session.Result, error) {
		outcome, err := c.commit(ctx, s, ops)
		if refusal, ok := errors.AsType[*session.OpError](err); ok {
			if l := ops[refusal.Index].lease; l != nil && errors.Is(err, ErrNoNode) {
				l.core().Lose(core.ErrNodeGone)
				refusal.Err = l.Err()
			}
			err = &TxnError{refusal.Index, refusal}
		}
		return outcome, err
	})
	var results []Result
	for _, r := range outcome {
		results = append(results, Result{r.Path, writtenStat(r.Stat)})
	}
	return results, err
}

func (c *Client) commit(ctx context.Context, s *session.Session, ops []Op) ([]session.Result, error) {
	var steps []session.Op
	var from []int // the index in ops of each step
	for i, op := range ops {
		prepared, err := op.prepare(c)
		if err != nil {
			return nil, &session.OpError{Index: i, Op: op.op, Err: err}
		}
		steps, from = append(steps, prepared...), append(from, slices.Repeat([]int{i}, len(prepared))...)
	}
	outcome, err := s.Multi(ctx, steps...)
	if refusal, ok := errors.AsType[*session.OpError](err); ok {
		refusal.Index = from[refusal.Index]
	}
	if err != nil {
		return nil, err
	}
	results := make([]session.Result, len(ops))
	for step, result := range outcome {
		results[from[step]] = result
	}
	return results, nil
}

// prepare gives several steps only for a lease that rests on several nodes.
func (op Op) prepare(c *Client) ([]session.Op, error) {
	switch {
	case op.lease != nil:
		return op.lease.core().Checks(), op.lease.Err()
	case op.op.Kind != session.OpCreate:
		return []session.Op{op.op}, nil
	case op.creation.container || op.creation.expiring || op.creation.parents:
		return nil, fmt.Errorf("%w: a transaction cannot make a container, a TTL node or parents", ErrBadArguments)
	}
	step, err := op.creation.op(c, op.op.Path, op.op.Data)
	return []session.Op{step}, err
}
