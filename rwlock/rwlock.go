// Package rwlock is a fair distributed read/write lock with fencing tokens.
//
// Contenders are served in order of arrival, so neither readers nor writers
// starve. A reader enters when no writer is ahead of it, and a writer when nobody
// is. A release wakes one writer, or one run of readers. The lock is not
// re-entrant: a holder that asks for it again, even to read, queues behind any
// waiting writer and so behind itself.
//
// Waiters and holders meet faults as those of package lock do. The nodes are
// those of Curator's InterProcessReadWriteLock.
package rwlock

import (
	"context"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/gate"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/recipes"
)

// ErrHeld means that TryLock or TryRLock would have had to wait. It is lock.ErrHeld.
var ErrHeld = core.ErrHeld

// RWMutex is the read/write lock at one path. It is safe for concurrent use.
type RWMutex struct {
	writers line.Line
	owner   string
}

// Option adjusts an [RWMutex].
type Option struct{ apply func(*RWMutex) }

// WithOwner sets the text that follows "read" or "write" in our nodes' data.
// The default is the host name and process ID.
func WithOwner(owner string) Option { return Option{func(m *RWMutex) { m.owner = owner }} }

// Paired gives each acquisition a second node, under the name that kazoo's
// ReadLock and WriteLock look for. It is for Python clients that cannot be given
// extra_lock_patterns. Directories are then made persistent, as kazoo expects.
func Paired() Option { return Option{func(m *RWMutex) { m.writers.Paired = true }} }

// New returns the lock at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string, opts ...Option) *RWMutex {
	m := &RWMutex{line.Line{Client: (*core.Client)(c), Path: path, Recipe: "rwlock", Marker: line.Write}, line.ThisProcess()}
	for _, opt := range opts {
		opt.apply(m)
	}
	return m
}

var behindWriters = line.Behind(func(m line.Marker) bool { return !m.Shared() })

func (m *RWMutex) readers() (line.Line, []byte) {
	l := m.writers
	l.Marker, l.Rule = line.Read, behindWriters
	return l, []byte("read " + m.owner)
}

func (m *RWMutex) reading() gate.Gate { return gate.Of(m.readers()) }
func (m *RWMutex) writing() gate.Gate { return gate.Of(m.writers, []byte("write "+m.owner)) }

// Lock waits until it holds the lock alone. If ctx ends first, it leaves nothing behind.
func (m *RWMutex) Lock(ctx context.Context) (*recipes.Lease, error) {
	return m.writing().Acquire(ctx, "rwlock.Lock", line.Wait)
}

// RLock waits until it holds the lock beside other readers only.
func (m *RWMutex) RLock(ctx context.Context) (*recipes.Lease, error) {
	return m.reading().Acquire(ctx, "rwlock.RLock", line.Wait)
}

// TryLock is Lock that fails with [ErrHeld] if anyone is ahead.
func (m *RWMutex) TryLock(ctx context.Context) (*recipes.Lease, error) {
	return m.writing().Acquire(ctx, "rwlock.TryLock", line.GiveUp)
}

// TryRLock is RLock that fails with [ErrHeld] if a writer is ahead, even a waiting one.
func (m *RWMutex) TryRLock(ctx context.Context) (*recipes.Lease, error) {
	return m.reading().Acquire(ctx, "rwlock.TryRLock", line.GiveUp)
}

// Do runs work once, as the writer, and returns its error. The work's context
// ends with ctx or the lease; the lock is released only when it has returned.
// If the lease was lost first, the error matches [recipes.ErrLeaseLost].
func (m *RWMutex) Do(ctx context.Context, work func(context.Context, *recipes.Lease) error) error {
	return m.writing().Do(ctx, "rwlock.Do", work)
}

// RDo is Do as a reader.
func (m *RWMutex) RDo(ctx context.Context, work func(context.Context, *recipes.Lease) error) error {
	return m.reading().Do(ctx, "rwlock.RDo", work)
}

// Downgrade trades a write lease for a read lease with the same place and token,
// so no writer gets in between. The write lease ends as released. If the trade
// fails once it has begun, neither is held.
func (m *RWMutex) Downgrade(ctx context.Context, writer *recipes.Lease) (_ *recipes.Lease, err error) {
	l, data := m.readers()
	ctx, call := l.Client.Begin(ctx, "rwlock.Downgrade", l.Path)
	defer call.End(&err)
	reader, err := l.Downgrade(ctx, (*core.Lease)(writer), data)
	return (*recipes.Lease)(reader), err
}

// Contenders returns the holders, followed by the waiters in order.
func (m *RWMutex) Contenders(ctx context.Context) ([]recipes.Contender, error) {
	return gate.Contenders(ctx, "rwlock.Contenders", m.writers)
}
