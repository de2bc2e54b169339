// Package lock is a fair distributed mutex with fencing tokens, over one path or
// several, and a semaphore.
//
// Contenders are served in the order in which they arrive, and a release wakes
// only the next. Each acquisition is a contender of its own, so goroutines that
// share a Mutex or a client exclude one another, and the lock is not re-entrant.
//
// A waiter keeps its place across lost connections, and queues again at the
// back if its session expires. See [recipes.Lease] for when a holder loses the lock.
//
// The nodes are those of Curator's InterProcessMutex and InterProcessSemaphoreV2.
package lock

import (
	"context"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/gate"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/recipes"
)

// ErrHeld means that TryLock or TryAcquire would have had to wait.
var ErrHeld = core.ErrHeld

// Mutex is a lock. It is safe for concurrent use.
type Mutex struct {
	line line.Line
	gate gate.Gate
}

// Option adjusts a [Mutex] or a [Semaphore].
type Option struct{ apply func(*settings) }

type settings struct {
	owner  string
	paired bool
}

func newSettings(opts []Option) settings {
	s := settings{owner: line.ThisProcess()}
	for _, opt := range opts {
		opt.apply(&s)
	}
	return s
}

// WithOwner sets the text by which [Mutex.Contenders] shows our acquisitions.
// The default is the host name and process ID.
func WithOwner(owner string) Option { return Option{func(s *settings) { s.owner = owner }} }

// Paired gives each acquisition of a Mutex a second node, under the name that
// kazoo's Lock looks for. It is for Python clients that cannot be given
// extra_lock_patterns. Directories are then made persistent, as kazoo expects.
func Paired() Option { return Option{func(s *settings) { s.paired = true }} }

// New returns the lock at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string, opts ...Option) *Mutex {
	return NewMulti(c, []string{path}, opts...)
}

// NewMulti returns a lock that holds all of paths at once, under one lease
// whose token is good for each.
//
// An acquisition joins all their lines in one transaction, so no sets of paths
// can deadlock, in whatever order they are given. Taking one lock while holding
// another still can: name every path in one call.
func NewMulti(c *recipes.Client, paths []string, opts ...Option) *Mutex {
	s := newSettings(opts)
	l := line.Line{Client: (*core.Client)(c), Recipe: "lock", Marker: line.Lock, Paired: s.paired}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > 0 {
		l.Path, l.Also = paths[0], paths[1:]
	}
	return &Mutex{l, gate.Of(l, []byte(s.owner))}
}

// Lock waits for the lock. If ctx ends first, it leaves nothing behind. Once
// granted, the lease lasts until it is released or lost, whatever becomes of ctx.
func (m *Mutex) Lock(ctx context.Context) (*recipes.Lease, error) {
	return m.gate.Acquire(ctx, "lock.Lock", line.Wait)
}

// TryLock takes the lock if nobody is ahead, and otherwise fails with [ErrHeld].
// It does wait for a server.
func (m *Mutex) TryLock(ctx context.Context) (*recipes.Lease, error) {
	return m.gate.Acquire(ctx, "lock.TryLock", line.GiveUp)
}

// Do runs work once, under the lock, and returns its error. The work's context
// ends with ctx or the lease; the lock is released only when it has returned.
// If the lease ended first, the error matches [recipes.ErrLeaseLost], whatever
// the work returned.
func (m *Mutex) Do(ctx context.Context, work func(context.Context, *recipes.Lease) error) error {
	return m.gate.Do(ctx, "lock.Do", work)
}

// Contender is the holder of a lock, or a waiter.
type Contender = recipes.Contender

// Contenders returns the holder, followed by the waiters in order. For a lock
// of several paths it does so for each path in turn.
func (m *Mutex) Contenders(ctx context.Context) ([]Contender, error) {
	return gate.Contenders(ctx, "lock.Contenders", m.line)
}
