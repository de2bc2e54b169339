package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// ReceiptPrefix starts the name of a node that Once makes.
const ReceiptPrefix = "_receipt_"

// Once applies a transaction exactly once, even if replies are lost.
//
// The transaction also creates a receipt, an ephemeral child of dir. A repeat
// is refused for it, and it shows whether the first try got through. The
// outcome stays unknown only if the session or ctx ends first, or if dir allows
// no such child.
func (c *Client) Once(ctx context.Context, dir string, ops ...session.Op) error {
	receipt := c.CreateOp(zpath.Join(dir, ReceiptPrefix+uuid.NewString()), []byte{}, session.Ephemeral)
	// Deleting it once proves that the ACL will let us delete it afterwards.
	undo := session.Op{Kind: session.OpDelete, Path: receipt.Path, Version: session.AnyVersion}
	txn := slices.Concat(ops, []session.Op{receipt, undo, receipt})

	var owner *session.Session
	unsure := false
	err := c.Settle(ctx, func(s *session.Session) error {
		if unsure && s != owner {
			return owner.Err()
		}
		owner = s
		_, err := s.Multi(ctx, txn...)
		if _, refused := errors.AsType[*session.OpError](err); refused && unsure {
			node, readErr := s.Read(ctx, session.Exists, receipt.Path)
			if readErr != nil || node.Exists {
				return readErr
			}
			unsure = false
		}
		unsure = unsure || errors.Is(err, session.ErrOutcomeUnknown)
		return err
	})
	if err == nil || unsure {
		_ = c.Remove(owner, receipt.Path).Wait(ctx) // the write's outcome does not depend on it
	}
	if err != nil && unsure {
		return Unsettled(err)
	}
	if refusal, ok := errors.AsType[*session.OpError](err); ok && refusal.Index >= len(ops) {
		return c.Retry(ctx, func(s *session.Session) error {
			_, err := s.Multi(ctx, ops...)
			return err
		})
	}
	return err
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
