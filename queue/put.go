package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Put adds items in order, all or none. They must fit in one request, about a
// megabyte, or it fails with [recipes.ErrTooLarge].
//
// A lost reply never makes it add them twice. It fails with
// [recipes.ErrOutcomeUnknown] only if ctx or the session ends before it has found out.
func (q *Queue) Put(ctx context.Context, items ...[]byte) error {
	return q.PutPriority(ctx, 0, items...)
}

// PutPriority is Put for items that go ahead of all with a lower priority.
func (q *Queue) PutPriority(ctx context.Context, priority Priority, items ...[]byte) (err error) {
	ctx, call := q.client.Begin(ctx, "queue.Put", q.path)
	defer call.End(&err)
	if err := zpath.Validate(q.path); err != nil || len(items) == 0 {
		return err
	}
	head, stored := header(ctx), make([][]byte, len(items))
	for i, data := range items {
		stored[i] = slices.Concat(head, data)
	}
	if err := q.movable(slices.MaxFunc(stored, func(a, b []byte) int { return len(a) - len(b) })); err != nil {
		return err
	}
	return q.add(ctx, priority, stored)
}

// movable refuses an item that leaves a request no room for the rest of its move to the dead letters.
func (q *Queue) movable(stored []byte) error {
	const mostOps, longestName = 14, 70
	op := q.client.CreateOp(zpath.Join(q.path, strings.Repeat("x", longestName)), nil, session.Persistent)
	state, _ := q.client.State()
	op, err := state.Session.Resolve(op)
	ops := slices.Repeat([]session.Op{op}, mostOps)
	ops[0].Data = stored
	return cmp.Or(err, state.Session.Fits(ops...))
}

// tail is what we last knew of the end of a lane. A transaction checks the bucket.
type tail struct {
	exists  bool
	bucket  int32 // the open one
	used    int   // of its numbers
	buckets int
}

// add stores items in the same transaction as the operations in with.
func (q *Queue) add(ctx context.Context, priority Priority, stored [][]byte, with ...session.Op) error {
	lane := zpath.Join(q.path, priority.lane())
	known, _ := q.tails.Load(priority)
	for end, _ := known.(tail); ; end = (tail{}) {
		if !end.exists || end.used+len(stored) > bucketSize {
			var err error
			if end, err = q.readTail(ctx, lane); err != nil {
				return err
			}
		}
		ops, after := q.extend(lane, end, stored)
		if after.buckets > max(maxBuckets, end.buckets) {
			return ErrFull
		}
		results, err := q.receipts.Once(ctx, slices.Concat(with, ops)...)
		if refusal, ok := errors.AsType[*session.OpError](err); ok && refusal.Index >= len(with) && session.LostRace(err) {
			continue
		} else if err != nil {
			return err
		}
		if len(results) > 0 { // other producers have used numbers too
			_, name := zpath.Split(results[len(results)-1].Path)
			last, _ := strconv.Atoi(name)
			after.used = last + 1
		}
		q.tails.Store(priority, after)
		return nil
	}
}

func (q *Queue) readTail(ctx context.Context, lane string) (end tail, err error) {
	err = q.client.Retry(ctx, func(s *session.Session) error {
		node, err := s.Read(ctx, session.Exists, lane)
		end = tail{exists: node.Exists, bucket: node.Stat.Version, buckets: int(node.Stat.NumChildren)}
		if node.Exists {
			node, err = s.Read(ctx, session.Exists, zpath.Join(lane, number(end.bucket)))
			end.used = node.Creations()
		}
		return err
	})
	return end, err
}

// extend returns the operations that put items after end, and the end after
// them. Items that do not all fit in the open bucket go into new ones.
func (q *Queue) extend(lane string, end tail, stored [][]byte) (ops []session.Op, _ tail) {
	for items := range slices.Chunk(stored, bucketSize) {
		step := session.Op{Kind: session.OpCheck, Path: lane, Version: end.bucket}
		opens := !end.exists || end.used+len(items) > bucketSize
		switch {
		case !end.exists:
			step, end = q.client.CreateOp(lane, []byte{}, session.Container), tail{exists: true, buckets: 1}
		case opens:
			step.Kind, step.Data = session.OpSet, []byte{}
			end = tail{exists: true, bucket: end.bucket + 1, buckets: end.buckets + 1}
		}
		bucket := zpath.Join(lane, number(end.bucket))
		if ops = append(ops, step); opens {
			// Naming it spares a refused first try. An open bucket that was reaped is made as a parent.
			ops = append(ops, q.client.CreateOp(bucket, []byte{}, session.Container))
		}
		for _, data := range items {
			ops = append(ops, q.client.CreateOp(bucket+"/", data, session.PersistentSequential))
		}
		end.used += len(items)
	}
	return ops, end
}
