package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

const receiptPrefix = "_receipt_"

// linger is how long a reusable receipt waits for its next use.
const linger = 25 * time.Millisecond

// Receipts applies transactions exactly once, even if replies are lost.
//
// Each transaction also creates a receipt, an ephemeral child of Dir, or raises
// the version of one. A repeat is refused for it, and it shows whether the first
// try got through. The outcome stays unknown only if the session or the context
// ends first, or if Dir allows no such child.
type Receipts struct {
	Client *Client
	Dir    string
	// Parents is the mode of the missing ancestors of any node that is created.
	Parents session.Mode
	// Reuse keeps a receipt for a moment, which saves a busy caller every second write.
	Reuse bool

	mu    sync.Mutex
	spare []*receipt
}

type receipt struct {
	owner  *session.Session
	path   string
	uses   int32
	unsure bool        // whether its next use has been applied
	expiry *time.Timer // runs while it is spare
}

// errNoReceipt means that a transaction was refused only because of its receipt.
var errNoReceipt = errors.New("no receipt")

// Once applies ops. Their results are nil if the reply was lost, as they are
// from session.Multi after it made a container.
func (r *Receipts) Once(ctx context.Context, ops ...session.Op) (results []session.Result, err error) {
	var slip *receipt
	err = r.Client.Settle(ctx, func(s *session.Session) (err error) {
		if slip != nil && slip.unsure && slip.owner != s {
			return slip.owner.Err()
		}
		if slip == nil || slip.owner != s {
			r.discard(slip)
			slip = r.take(s)
		}
		results, err = r.try(ctx, slip, ops)
		return err
	})
	switch {
	case slip == nil:
	case slip.unsure:
		r.discard(slip)
		return nil, Unsettled(err)
	case errors.Is(err, errNoReceipt):
		if r.discard(slip); slip.uses > 0 { // someone deleted it
			return r.Once(ctx, ops...)
		}
		err = r.Client.Retry(ctx, func(s *session.Session) (err error) {
			results, err = s.MultiAll(ctx, r.Parents, ops...)
			return err
		})
	case r.Reuse && slip.uses > 0:
		r.keep(slip)
	default:
		_ = r.discard(slip).Wait(ctx) // the write's outcome does not depend on it
	}
	return results, err
}

func (r *Receipts) try(ctx context.Context, slip *receipt, ops []session.Op) ([]session.Result, error) {
	s := slip.owner
	results, err := s.MultiAll(ctx, r.Parents, slices.Concat(ops, r.stamp(slip))...)
	refusal, refused := errors.AsType[*session.OpError](err)
	if refused && slip.unsure {
		node, readErr := s.Read(ctx, session.Exists, slip.path)
		switch {
		case readErr != nil:
			return nil, readErr
		case !node.Exists && slip.uses > 0:
			return nil, errors.New("its receipt was deleted")
		case node.Exists && node.Stat.Version == slip.uses:
			err = nil
		}
		slip.unsure = false
	}
	switch {
	case err == nil:
		slip.uses, slip.unsure = slip.uses+1, false
		return results[:min(len(results), len(ops))], nil
	case refused && refusal.Index >= len(ops):
		return nil, errNoReceipt
	}
	slip.unsure = slip.unsure || errors.Is(err, session.ErrOutcomeUnknown)
	return nil, err
}

// stamp records the next use of a receipt.
func (r *Receipts) stamp(slip *receipt) []session.Op {
	if slip.uses > 0 {
		return []session.Op{{Kind: session.OpSet, Path: slip.path, Data: []byte{}, Version: slip.uses - 1}}
	}
	// Deleting it once proves that the ACL will let us delete it afterwards.
	create := r.Client.CreateOp(slip.path, []byte{}, session.Ephemeral)
	return []session.Op{create, session.DeleteOps(slip.path)[0], create}
}

func (r *Receipts) take(s *session.Session) *receipt {
	if slip := r.takeSpare(s); slip != nil {
		return slip
	}
	return &receipt{owner: s, path: zpath.Join(r.Dir, receiptPrefix+uuid.NewString())}
}

func (r *Receipts) takeSpare(s *session.Session) *receipt {
	const mostUses = 1 << 30
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, slip := range slices.Backward(r.spare) {
		if slip.owner == s && slip.uses < mostUses && slip.expiry.Stop() {
			r.spare = slices.Delete(r.spare, i, i+1)
			return slip
		}
	}
	return nil
}

func (r *Receipts) keep(slip *receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spare = append(r.spare, slip)
	slip.expiry = time.AfterFunc(linger, func() {
		r.mu.Lock()
		r.spare = slices.DeleteFunc(r.spare, func(other *receipt) bool { return other == slip })
		r.mu.Unlock()
		r.discard(slip)
	})
}

func (r *Receipts) discard(slip *receipt) *Cleanup {
	if slip == nil || (slip.uses == 0 && !slip.unsure) {
		return nil
	}
	return r.Client.Remove(slip.owner, slip.path)
}

// Unsettled marks err as having ended the search for a write's outcome. The
// result never matches ErrDisconnected, which would promise that nothing changed.
func Unsettled(err error) error {
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded, session.ErrClosed} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", session.ErrOutcomeUnknown, cause)
		}
	}
	return fmt.Errorf("%w: %s", session.ErrOutcomeUnknown, err.Error())
}
