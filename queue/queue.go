// Package queue is a durable first-in, first-out queue for many producers and
// consumers.
//
// Take claims an item, and Ack removes it. Nack, or the consumer's death, puts
// it back in its place. So an item is delivered at least once, and at most one
// Ack of it succeeds. A Put is never applied twice.
//
// An idle consumer sends nothing but its session's pings, and a Put wakes one.
// Items are kept in small buckets, so the cost of a call does not grow with the
// backlog. The layout is zookit's own: other libraries keep a queue in one
// directory, which breaks once its listing passes a megabyte.
package queue

import (
	"context"
	"errors"
	"sync"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

var (
	// ErrEmpty means that TryTake found no item that is not claimed.
	ErrEmpty = errors.New("no item is ready")
	// ErrFull means that a priority's 65,536 buckets, of up to 128 items, are all in use.
	ErrFull = errors.New("the queue is full")
)

// Queue is the queue at one path. It is safe for concurrent use, and faster
// when kept than when made anew for each call.
type Queue struct {
	client      *core.Client
	path        string
	maxAttempts int
	deadLetters func() *Queue
	receipts    core.Receipts
	idle        line.Line // of the consumers that wait; only the first watches for items
	tails       sync.Map  // Priority -> tail
	view        view
}

// Option adjusts a [Queue].
type Option struct{ apply func(*Queue) }

// WithMaxAttempts has this consumer move an item to [Queue.DeadLetters] when its
// nth delivery has ended without an Ack. By default an item comes back for ever.
func WithMaxAttempts(n int) Option { return Option{func(q *Queue) { q.maxAttempts = n }} }

// New returns the queue at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string, opts ...Option) *Queue {
	client := (*core.Client)(c)
	q := &Queue{
		client: client, path: path,
		receipts:    core.Receipts{Client: client, Dir: zpath.Join(path, receiptsDir), Parents: session.Container, Reuse: true},
		idle:        line.Line{Client: client, Path: zpath.Join(path, idleDir), Marker: line.Lock},
		deadLetters: sync.OnceValue(func() *Queue { return New(c, zpath.Join(path, deadDir)) }),
	}
	for _, opt := range opts {
		opt.apply(q)
	}
	return q
}

// DeadLetters returns the queue of the items that ran out of attempts. They keep
// their data, priority and trace, and their attempts count from one again.
func (q *Queue) DeadLetters() *Queue { return q.deadLetters() }

// Len counts the items that have not been acknowledged, claimed ones included.
// It reads every bucket, so it is exact only while the queue is at rest.
func (q *Queue) Len(ctx context.Context) (n int, err error) {
	ctx, call := q.client.Begin(ctx, "queue.Len", q.path)
	defer call.End(&err)
	err = q.client.Retry(ctx, func(s *session.Session) (err error) {
		if err = s.Sync(ctx, q.path); err == nil {
			n, err = count(ctx, s, []string{q.path}, isLane, isNumber, isNumber)
		}
		return err
	})
	return n, err
}

// count descends from dirs through the children that each level accepts, and counts the last.
func count(ctx context.Context, s *session.Session, dirs []string, levels ...func(name string) bool) (n int, err error) {
	listings, err := s.ReadAll(ctx, session.Children, dirs)
	if err != nil {
		return 0, err
	}
	var below []string
	for i, dir := range listings {
		for _, name := range dir.Children {
			if !levels[0](name) {
				continue
			}
			if n++; len(levels) > 1 {
				below = append(below, zpath.Join(dirs[i], name))
			}
		}
	}
	if len(levels) == 1 {
		return n, nil
	}
	return count(ctx, s, below, levels[1:]...)
}
