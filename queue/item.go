package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Item is a claimed item. Every one must end in Ack or Nack; a Nack after an
// Ack does nothing, so it can be deferred.
type Item struct {
	ID       string // the same in each delivery, and for no other item of the queue
	Data     []byte
	Attempt  int // how often it has been delivered, from 1
	Priority Priority

	queue *Queue
	claim claim
	lease *core.Lease
}

// Context ends with the claim, as that of a [recipes.Lease] does: on any network
// fault, before another consumer can get the item. It carries the producer's span.
func (it *Item) Context() context.Context { return it.lease.Context() }

// ValidUntil is when the claim will end unless the ensemble confirms it again.
// It is the zero time once the claim has ended.
func (it *Item) ValidUntil() time.Time { return it.lease.ValidUntil() }

// Ack removes the item for good. It fails with [recipes.ErrLeaseLost] if the
// claim was lost, and the item is then delivered again; and with
// [recipes.ErrReleased] after an Ack or a Nack.
func (it *Item) Ack(ctx context.Context) error { return it.queue.Ack(ctx, it) }

// Nack puts the item back in its place. It takes effect even if ctx has ended or
// no server can be reached; ctx bounds only the wait.
func (it *Item) Nack(ctx context.Context) (err error) {
	ctx, call := it.queue.client.Begin(ctx, "queue.Nack", it.claim.path)
	defer call.End(&err)
	return it.lease.Release(ctx)
}

// Ack is [Item.Ack] for several items in one transaction, all or none. One
// batch always fits. If it fails, the claims that were not lost go on.
func (q *Queue) Ack(ctx context.Context, items ...*Item) (err error) {
	ctx, call := q.client.Begin(ctx, "queue.Ack", q.path)
	defer call.End(&err)
	if len(items) == 0 {
		return nil
	}
	var ops []session.Op
	leases, seen := make([]*core.Lease, len(items)), make(map[*Item]bool, len(items))
	for i, it := range items {
		if it.queue.client != q.client || it.queue.path != q.path || seen[it] {
			return fmt.Errorf("%w: item %s is given twice, or is not from this queue and client", session.ErrBadArguments, it.ID)
		}
		leases[i], ops, seen[it] = it.lease, append(ops, it.claim.removal()...), true
	}
	return core.Spend(leases, func() error {
		_, err := q.receipts.Once(ctx, ops...)
		if refusal, ok := errors.AsType[*session.OpError](err); ok && (errors.Is(err, session.ErrNoNode) || errors.Is(err, session.ErrNotEmpty)) {
			lost := leases[refusal.Index*len(items)/len(ops)]
			lost.Lose(core.ErrNodeGone)
			return lost.Err()
		}
		return err
	})
}
