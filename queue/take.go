package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

const maxBatch = 1000

// Take waits for an item and claims it. If ctx ends first, it claims nothing.
// The claim lasts until Ack or Nack, or until it is lost, whatever becomes of ctx.
func (q *Queue) Take(ctx context.Context) (*Item, error) {
	return first(q.take(ctx, "queue.Take", 1, line.Wait))
}

// TryTake is Take that fails with [ErrEmpty] if no item is ready. It does wait for a server.
func (q *Queue) TryTake(ctx context.Context) (*Item, error) {
	return first(q.take(ctx, "queue.TryTake", 1, line.GiveUp))
}

// TakeBatch waits for an item and claims it together with some that are ready
// behind it, of the same priority: at most limit in all, and at most 1,000.
func (q *Queue) TakeBatch(ctx context.Context, limit int) ([]*Item, error) {
	return q.take(ctx, "queue.TakeBatch", min(limit, maxBatch), line.Wait)
}

func first(items []*Item, err error) (*Item, error) {
	if err != nil {
		return nil, err
	}
	return items[0], nil
}

func (q *Queue) take(ctx context.Context, name string, want int, patience line.Patience) (items []*Item, err error) {
	ctx, call := q.client.Begin(ctx, name, q.path)
	defer call.End(&err)
	if err := zpath.Validate(q.path); err != nil {
		return nil, err
	}
	if want < 1 {
		return nil, fmt.Errorf("%w: a batch must hold 1 item or more, not %d", session.ErrBadArguments, want)
	}
	defer func(start time.Time) { q.client.Waited(ctx, recipe, start, err) }(time.Now())
	if items, _, err = q.claimReady(ctx, want, glance); err != nil || len(items) > 0 {
		return items, err
	}
	if patience == line.Wait {
		return q.await(ctx, want)
	}
	if items, _, err = q.claimReady(ctx, want, search); err == nil && len(items) == 0 {
		err = ErrEmpty
	}
	return items, err
}

// await stands among the idle consumers. At their front it watches the queue
// until it has claimed something, and then makes way for the next.
func (q *Queue) await(ctx context.Context, want int) ([]*Item, error) {
	for {
		front, err := q.idle.Reach(ctx, []byte(line.ThisProcess()))
		if err != nil {
			return nil, err
		}
		var items []*Item
		// Our node keeps the queue's directory in being, and so its watch.
		for err == nil && len(items) == 0 && front.Watches[0].Quiet() {
			var next wake
			if items, next, err = q.claimReady(ctx, want, vigil); err == nil && len(items) == 0 {
				_, err = q.client.AwaitUntil(ctx, next.retry, append(next.watches, front.Watches...)...)
			}
		}
		if front.Remove(); err != nil || len(items) > 0 {
			return items, err
		}
	}
}

// claimReady returns the first items that are ready, or else when to look again.
func (q *Queue) claimReady(ctx context.Context, want int, effort effort) (items []*Item, next wake, err error) {
	var pending *batch // whose transaction may have been applied
	err = q.client.Settle(ctx, func(s *session.Session) error {
		if pending != nil && pending.session != s {
			pending.giveBack()
			pending = nil
		}
		if effort == search { // an answer of "empty" must not come from a server that is behind
			if err := s.Sync(ctx, q.path); err != nil {
				return err
			}
		}
		for len(items) == 0 {
			look := &scan{Queue: q, session: s, effort: effort, want: want}
			if pending == nil {
				if err := look.run(ctx); err != nil || len(look.found) == 0 {
					look.done()
					next = look.wake
					return err
				}
				pending = q.newBatch(s, append(look.found, look.reserves...), want)
			}
			err := pending.claim(ctx)
			if look.done(); err == nil {
				items, err = pending.deliver(ctx)
			}
			if err != nil && !errors.Is(err, errOutrun) {
				return err
			}
			pending = nil
		}
		return nil
	})
	if err != nil {
		pending.giveBack()
		return nil, wake{}, core.Withdrawn(ctx, err)
	}
	return items, next, nil
}
