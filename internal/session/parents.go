package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zookit/zookit/internal/zpath"
)

const firstSequence = "0000000000"

// containerMark starts the data of a container that was made as a parent. No
// Stat tells a container from a persistent node, yet what is stored in one goes with it.
const containerMark = "zookit-dir/1 "

// Marked reports whether n is a container that holds nothing of the user's.
func (n Node) Marked() bool { return bytes.HasPrefix(n.Data, []byte(containerMark)) }

// MultiAll is Multi that also makes the missing ancestors of the nodes that it
// creates, with the given mode and the node's ACL. They are made in the same
// transaction, because the server never reaps a container that has had no child.
// The chroot and what lies above it are made persistent.
func (s *Session) MultiAll(ctx context.Context, parents Mode, ops ...Op) ([]Result, error) {
	results, err := s.Multi(ctx, ops...)
	if lacksParent(err) {
		return s.withParents(ctx, parents, ops)
	}
	return results, err
}

// CreateAll is MultiAll for one create.
func (s *Session) CreateAll(ctx context.Context, op Op, parents Mode) (Result, error) {
	result, err := s.Write(ctx, op)
	if !errors.Is(err, ErrNoNode) {
		return result, err
	}
	if op.Mode.expiring() { // go-zookeeper cannot put one in a transaction
		resolved, _ := s.Resolve(op)
		if _, err := s.CreateAll(ctx, s.parentOf(resolved, parents), parents); err != nil && !errors.Is(err, ErrNodeExists) {
			return Result{}, err
		}
		return s.CreateAll(ctx, op, parents)
	}
	results, err := s.withParents(ctx, parents, []Op{op})
	switch refusal, refused := errors.AsType[*OpError](err); {
	case refused:
		return Result{}, refusal.Err
	case err != nil:
		return Result{}, err
	case results != nil:
		return results[0], nil
	case op.Mode.sequential():
		return Result{Path: op.Path + firstSequence}, nil
	}
	return Result{Path: op.Path}, nil
}

func lacksParent(err error) bool {
	refusal, refused := errors.AsType[*OpError](err)
	return refused && refusal.Op.Kind == OpCreate && errors.Is(err, ErrNoNode)
}

// step is an operation of the caller's, or an ancestor made for one.
type step struct {
	Op
	index    int // of the caller's operation
	ancestor bool
}

func (s *Session) withParents(ctx context.Context, parents Mode, ops []Op) ([]Result, error) {
	for {
		steps, err := s.plan(ctx, parents, ops)
		if err != nil {
			return nil, err
		}
		txn := make([]Op, len(steps))
		for i := range steps {
			txn[i] = steps[i].Op
		}
		outcome, err := s.Multi(ctx, txn...)
		refusal, refused := errors.AsType[*OpError](err)
		if !refused {
			var results []Result
			for i, result := range outcome {
				if !steps[i].ancestor {
					results = append(results, result)
				}
			}
			return results, err
		}
		culprit, cause := steps[refusal.Index], refusal.Err
		if lacksParent(err) || (culprit.ancestor && errors.Is(err, ErrNodeExists)) {
			continue // an ancestor has come or gone since we looked
		}
		if culprit.ancestor {
			cause = fmt.Errorf("making its parents: %w", cause)
		}
		return nil, &OpError{culprit.index, ops[culprit.index], cause}
	}
}

// plan puts each missing ancestor before the first operation that needs it.
func (s *Session) plan(ctx context.Context, parents Mode, ops []Op) ([]step, error) {
	resolved, _, err := s.resolveAll(ops)
	if err != nil {
		return nil, err
	}
	var steps []step
	planned := map[string]bool{"/": true}
	for i, op := range resolved {
		at := len(steps)
		steps = append(steps, step{op, i, false})
		if op.Kind != OpCreate {
			continue
		}
		planned[op.Path] = true
		for dir := s.parentOf(op, parents); !planned[dir.Path]; dir = s.parentOf(dir, parents) {
			planned[dir.Path] = true
			steps = slices.Insert(steps, at, step{dir, i, true})
		}
	}
	errs := make([]error, len(steps))
	Each(len(steps), func(i int) {
		if !steps[i].ancestor {
			return
		}
		node, err := s.read(ctx, Exists, steps[i].Path)
		if node.Exists || errors.Is(err, ErrNoAuth) {
			steps[i].Kind, err = "", nil
		}
		errs[i] = err
	})
	return slices.DeleteFunc(steps, func(st step) bool { return st.Kind == "" }), cmp.Or(errs...)
}

// parentOf is the create of a resolved create's parent.
func (s *Session) parentOf(op Op, mode Mode) Op {
	dir, _ := zpath.Split(op.Path)
	parent := Op{Kind: OpCreate, Path: dir, Data: []byte{}, ACL: op.ACL, resolved: true}
	if len(dir) > len(s.cfg.Chroot) {
		parent.Mode = mode
	}
	if parent.Mode == Container {
		parent.Data = []byte(containerMark)
	}
	return parent
}
