// Package lock is a fair distributed mutex with fencing tokens.
//
// Contenders are served in the order in which they arrive, and a release wakes
// only the next. Each acquisition is a contender of its own, so goroutines that
// share a Mutex or a client exclude one another, and the lock is not re-entrant.
//
// A waiter keeps its place across lost connections, and queues again at the
// back if its session expires. See [recipes.Lease] for when a holder loses the lock.
//
// The nodes are those of Curator's InterProcessMutex.
package lock

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/recipes"
)

// ErrHeld means that TryLock would have had to wait.
var ErrHeld = core.ErrHeld

// Mutex is the lock at one path. It is safe for concurrent use.
type Mutex struct {
	line  line.Line
	owner string
}

// Option adjusts a [Mutex].
type Option struct{ apply func(*Mutex) }

// WithOwner sets the text by which [Mutex.Contenders] shows our acquisitions.
// The default is the host name and process ID.
func WithOwner(owner string) Option { return Option{func(m *Mutex) { m.owner = owner }} }

var thisProcess = sync.OnceValue(func() string {
	host, _ := os.Hostname() // the label is of use without it
	return fmt.Sprintf("%s pid %d", host, os.Getpid())
})

// New returns the lock at path. Missing directories are made when they are
// needed, as containers, which the server removes once they are empty.
func New(c *recipes.Client, path string, opts ...Option) *Mutex {
	m := &Mutex{line.Line{Client: (*core.Client)(c), Path: path, Recipe: "lock", Marker: line.Lock}, thisProcess()}
	for _, opt := range opts {
		opt.apply(m)
	}
	return m
}

// Lock waits for the lock. If ctx ends first, it leaves nothing behind. Once
// granted, the lease lasts until it is released or lost, whatever becomes of ctx.
func (m *Mutex) Lock(ctx context.Context) (*recipes.Lease, error) {
	return m.acquire(ctx, "lock.Lock", line.Wait)
}

// TryLock takes the lock if nobody is ahead, and otherwise fails with [ErrHeld].
// It does wait for a server.
func (m *Mutex) TryLock(ctx context.Context) (*recipes.Lease, error) {
	return m.acquire(ctx, "lock.TryLock", line.GiveUp)
}

func (m *Mutex) acquire(ctx context.Context, name string, patience line.Patience) (_ *recipes.Lease, err error) {
	ctx, call := m.line.Client.Begin(ctx, name, m.line.Path)
	defer call.End(&err)
	lease, err := m.line.Acquire(ctx, []byte(m.owner), patience)
	return (*recipes.Lease)(lease), err
}

// Do runs work once, under the lock, and returns its error. The work's context
// ends with ctx or the lease; the lock is released only when it has returned.
// If the lease ended first, the error matches [recipes.ErrLeaseLost], whatever
// the work returned.
func (m *Mutex) Do(ctx context.Context, work func(context.Context, *recipes.Lease) error) (err error) {
	ctx, call := m.line.Client.Begin(ctx, "lock.Do", m.line.Path)
	defer func() { call.Finish(err) }()
	_, err = m.line.Do(ctx, call, []byte(m.owner), func(ctx context.Context, l *core.Lease) error {
		return work(ctx, (*recipes.Lease)(l))
	})
	return err
}

// Contender is the holder of a lock, or a waiter. Of one whose ACL hides it from
// us, only Node is set.
type Contender struct {
	Node      string // its path
	Owner     string
	Token     int64 // that its lease has or will have
	SessionID int64
	Since     time.Time // when it joined the line
}

// Contenders returns the holder, followed by the waiters in order.
func (m *Mutex) Contenders(ctx context.Context) (contenders []Contender, err error) {
	ctx, call := m.line.Client.Begin(ctx, "lock.Contenders", m.line.Path)
	defer call.End(&err)
	entries, err := m.line.Entries(ctx)
	for _, e := range entries {
		c := Contender{Node: m.line.Node(e.Name), Owner: string(e.Data), Token: e.Stat.Czxid, SessionID: e.Stat.EphemeralOwner}
		if e.Exists {
			c.Since = time.UnixMilli(e.Stat.Ctime)
		}
		contenders = append(contenders, c)
	}
	return contenders, err
}
