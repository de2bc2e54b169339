package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/gate"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

// ErrLimitMismatch means that a semaphore is stored with another limit than the one given.
var ErrLimitMismatch = errors.New("the semaphore has another limit")

// StoredLimit has [NewSemaphore] accept whatever limit is stored.
const StoredLimit = -1

// Semaphore lets in a limited number of holders, in order of arrival. It is safe
// for concurrent use.
//
// One may enter when fewer than the limit are ahead of it in the line of
// permits. All but the first waiter wait in a second line, so a release wakes one.
type Semaphore struct {
	permits, waiting line.Line
	limitPath        string
	limit            atomic.Int64 // that we expect to be stored
	owner            []byte
	gate             gate.Gate
}

// NewSemaphore returns the semaphore at path. Its first use stores the limit in
// a persistent node, and an acquisition with any other fails with [ErrLimitMismatch].
func NewSemaphore(c *recipes.Client, path string, limit int, opts ...Option) *Semaphore {
	client := (*core.Client)(c)
	s := &Semaphore{limitPath: zpath.Join(path, "limit"), owner: []byte(newSettings(opts).owner)}
	s.permits = line.Line{Client: client, Path: zpath.Join(path, "leases"), Recipe: "semaphore", Marker: line.Permit, Rule: s.underLimit}
	s.waiting = line.Line{Client: client, Path: zpath.Join(path, "locks"), Marker: line.Lock}
	s.gate = gate.Gate{Client: client, Path: path, Recipe: "semaphore", Enter: s.enter}
	s.limit.Store(int64(limit))
	return s
}

// Acquire waits for a permit, as [Mutex.Lock] waits for a lock.
func (s *Semaphore) Acquire(ctx context.Context) (*recipes.Lease, error) {
	return s.gate.Acquire(ctx, "semaphore.Acquire", line.Wait)
}

// TryAcquire takes a permit if one is free that no waiter is due, and otherwise fails with [ErrHeld].
func (s *Semaphore) TryAcquire(ctx context.Context) (*recipes.Lease, error) {
	return s.gate.Acquire(ctx, "semaphore.TryAcquire", line.GiveUp)
}

// Do runs work once, under a permit, as [Mutex.Do] does under a lock.
func (s *Semaphore) Do(ctx context.Context, work func(context.Context, *recipes.Lease) error) error {
	return s.gate.Do(ctx, "semaphore.Do", work)
}

// SetLimit stores a new limit, which s then expects. Those who already wait
// follow it, and a rise lets them in; holders keep their permits. Other
// Semaphores must be made with the new limit, or with [StoredLimit].
func (s *Semaphore) SetLimit(ctx context.Context, limit int) (err error) {
	client := s.gate.Client
	ctx, call := client.Begin(ctx, "semaphore.SetLimit", s.gate.Path)
	defer call.End(&err)
	data, err := encodeLimit(int64(limit))
	if err != nil {
		return err
	}
	if err := client.Publish(ctx, s.limitPath, data); err != nil {
		return err
	}
	if s.limit.Load() != StoredLimit {
		s.limit.Store(int64(limit))
	}
	return nil
}

func (s *Semaphore) enter(ctx context.Context, patience line.Patience) (*core.Lease, error) {
	if err := zpath.Validate(s.gate.Path); err != nil {
		return nil, err
	}
	var free bool
	err := s.gate.Client.Settle(ctx, func(current *session.Session) (err error) {
		free, err = s.survey(ctx, current)
		return err
	})
	if err != nil {
		return nil, core.Withdrawn(ctx, err)
	}
	if free || patience == line.GiveUp {
		if lease, err := s.permits.Acquire(ctx, s.owner, line.GiveUp); patience == line.GiveUp || !errors.Is(err, ErrHeld) {
			return lease, err
		}
	}
	first, err := s.waiting.Reach(ctx, s.owner)
	if err != nil {
		return nil, err
	}
	lease, err := s.permits.Acquire(ctx, s.owner, line.Wait)
	_ = first.Remove().Wait(ctx) // or our next try would count us as a waiter
	return lease, err
}

// survey checks the limit, storing it if there is none, and guesses whether a permit is free.
func (s *Semaphore) survey(ctx context.Context, current *session.Session) (free bool, err error) {
	for fresh := false; ; fresh = true {
		nodes, err := current.ReadAll(ctx, session.Get, []string{s.limitPath, s.permits.Path, s.waiting.Path})
		if err != nil {
			return false, err
		}
		want := s.limit.Load()
		limit, err := decodeLimit(nodes[0])
		switch {
		case err == nil && (want == limit || want == StoredLimit):
			return int64(nodes[1].Stat.NumChildren+nodes[2].Stat.NumChildren) < limit, nil
		case !nodes[0].Exists && want != StoredLimit:
			err = s.store(ctx, current, want)
		case !fresh: // our server may be behind
			err = current.Sync(ctx, s.limitPath)
		case err == nil:
			err = fmt.Errorf("%w: %d is stored, not %d", ErrLimitMismatch, limit, want)
		}
		if err != nil {
			return false, err
		}
	}
}

func (s *Semaphore) store(ctx context.Context, current *session.Session, limit int64) error {
	data, err := encodeLimit(limit)
	if err == nil {
		_, err = current.CreateAll(ctx, s.gate.Client.CreateOp(s.limitPath, data, session.Persistent), session.Persistent)
	}
	if errors.Is(err, session.ErrNodeExists) {
		return nil
	}
	return err
}

// underLimit is the rule of the line of permits.
func (s *Semaphore) underLimit(ctx context.Context, t line.Turn) ([]*session.Watch, error) {
	if t.Patience == line.GiveUp {
		nodes, err := t.Session.ReadAll(ctx, session.Get, []string{s.limitPath, s.waiting.Path})
		if err != nil {
			return nil, err
		}
		limit, err := decodeLimit(nodes[0])
		if err == nil && int64(len(t.Ahead))+int64(nodes[1].Stat.NumChildren) >= limit {
			err = ErrHeld
		}
		return nil, err
	}
	stored, err := t.Session.Watch(ctx, session.Get, s.limitPath)
	if err != nil && !errors.Is(err, session.ErrNoNode) {
		return nil, err
	}
	limit, err := decodeLimit(stored)
	if err != nil || int64(len(t.Ahead)) < limit {
		return nil, err
	}
	dir, err := t.Session.Watch(ctx, session.Children, t.Path)
	slices.Sort(dir.Children)
	for _, c := range t.Ahead {
		if _, stays := slices.BinarySearch(dir.Children, c.Name); !stays && (err == nil || errors.Is(err, session.ErrNoNode)) {
			return nil, line.ErrLookAgain
		}
	}
	return []*session.Watch{stored.Watch, dir.Watch}, err
}

func encodeLimit(limit int64) ([]byte, error) {
	if limit < 1 {
		return nil, fmt.Errorf("%w: a semaphore's limit must be 1 or more, not %d", recipes.ErrBadArguments, limit)
	}
	return strconv.AppendInt(nil, limit, 10), nil
}

func decodeLimit(node session.Node) (int64, error) {
	if !node.Exists {
		return 0, fmt.Errorf("%w: none is stored", ErrLimitMismatch)
	}
	limit, err := strconv.ParseInt(strings.TrimSpace(string(node.Data)), 10, 64)
	if err != nil || limit < 1 {
		return 0, fmt.Errorf("%w: %.40q is stored, which is no number above 0", ErrLimitMismatch, node.Data)
	}
	return limit, nil
}
