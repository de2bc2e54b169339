// Package watch keeps a view of some nodes up to date, across lost connections
// and lost sessions, on ZooKeeper's one-shot watches.
//
// An event is only ever a reason to read again. Reads never go back in time,
// also from one session to the next, so neither does the view.
package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Refresh brings a view up to date. Calls never overlap. After an error of the
// connection it is called again as soon as there is one; after any other, or
// after Round.Later, following a pause.
type Refresh func(context.Context, *Round) error

// Round is one call of a Refresh.
type Round struct {
	Session *session.Session
	// Fired lists the watches that have fired since the last round. All do when their session ends.
	Fired []session.Key

	loop *Loop
}

// Listen starts another round when w fires.
func (r *Round) Listen(w *session.Watch) {
	l := r.loop
	l.mu.Lock()
	_, known := l.listening[w]
	l.listening[w] = struct{}{}
	l.mu.Unlock()
	if !known {
		w.Notify(l)
	}
}

// Later asks for another round after a pause, for what cannot be watched.
func (r *Round) Later() { r.loop.later = true }

// Loop calls a Refresh whenever its view may be out of date.
type Loop struct {
	// WritesFirst says that the first round starts with a write, which brings the server up to date.
	WritesFirst bool

	client  *core.Client
	path    string
	refresh Refresh
	later   bool
	wake    chan struct{}
	ctx     context.Context
	stop    context.CancelFunc
	done    chan struct{}

	current atomic.Pointer[connection] // on which the last round was completed
	err     atomic.Pointer[error]

	mu        sync.Mutex
	listening map[*session.Watch]struct{}
	fired     []session.Key
}

type connection struct {
	session *session.Session
	link    session.Link
}

// New returns a loop that has not started. The path is for the log.
func New(c *core.Client, path string, refresh Refresh) *Loop {
	l := &Loop{
		client: c, path: path, refresh: refresh,
		wake:      make(chan struct{}, 1),
		done:      make(chan struct{}),
		listening: map[*session.Watch]struct{}{},
	}
	l.ctx, l.stop = context.WithCancel(c.Closing())
	return l
}

// Start runs the first round under ctx. If that succeeds, the loop goes on in
// the background until it or the client is closed, and then calls stopped.
func (l *Loop) Start(ctx context.Context, stopped func()) error {
	err := l.client.Settle(ctx, func(s *session.Session) error { return l.round(ctx, s) })
	if err == nil && (l.ctx.Err() != nil || !l.client.Go(func() { l.run(stopped) })) {
		err = session.ErrClosed
	}
	if err != nil {
		l.finish()
	}
	return err
}

// Go is Start with the first round in the background too.
func (l *Loop) Go(stopped func()) {
	l.Wake()
	if !l.client.Go(func() { l.run(stopped) }) {
		stopped()
		l.finish()
	}
}

func (l *Loop) run(stopped func()) {
	defer l.finish()
	defer stopped()
	pauses := core.DefaultRetryPolicy()
	for l.await(pauses) {
		err := l.client.Persist(l.ctx, func(s *session.Session) error { return l.round(l.ctx, s) })
		if l.ctx.Err() != nil {
			return
		}
		if last := l.Err(); err != nil && (last == nil || last.Error() != err.Error()) {
			l.client.Logger().Warn("zookit: cannot keep up with a node; still trying", "path", l.path, "error", err)
		}
		l.err.Store(&err)
		l.later = l.later || err != nil
	}
}

// await waits for a reason to start a round, and reports false if the loop is closed.
func (l *Loop) await(pauses backoff.BackOff) bool {
	var timeUp <-chan time.Time
	if l.later {
		timeUp = time.After(pauses.NextBackOff())
	} else {
		pauses.Reset()
	}
	_, changed := l.client.State()
	if l.later || !l.Stale() {
		select {
		case <-l.wake:
		case <-changed:
		case <-timeUp:
		case <-l.ctx.Done():
		}
	}
	return l.ctx.Err() == nil
}

func (l *Loop) round(ctx context.Context, s *session.Session) error {
	now := &connection{s, s.Link()}
	if last := l.current.Load(); (last == nil && !l.WritesFirst) || (last != nil && *last != *now) || s.Err() != nil {
		// The events of an outage arrive ahead of this reply.
		if err := s.Sync(ctx, "/"); err != nil {
			return err
		}
	}
	l.mu.Lock()
	r := &Round{Session: s, Fired: l.fired, loop: l}
	l.fired = nil
	select {
	case <-l.wake:
	default:
	}
	l.mu.Unlock()

	l.later = false
	err := l.refresh(ctx, r)
	if !session.Interrupted(err) && !errors.Is(err, context.Canceled) {
		l.current.Store(now)
	}
	return err
}

// Fired makes the loop a session.Listener.
func (l *Loop) Fired(w *session.Watch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.listening, w)
	l.fired = append(l.fired, w.Key)
	l.Wake()
}

// Wake asks for a round that starts after this call.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Stale reports whether changes may be going unseen.
func (l *Loop) Stale() bool {
	c := l.current.Load()
	return c == nil || !c.link.Up || c.session.Link() != c.link || c.session.Err() != nil || l.ctx.Err() != nil
}

// Err is the error of the last round in the background.
func (l *Loop) Err() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

// ErrWith joins Err with those of the view's bad nodes, in order of path.
func (l *Loop) ErrWith(bad map[string]error) error {
	errs := []error{l.Err()}
	for _, path := range slices.Sorted(maps.Keys(bad)) {
		errs = append(errs, bad[path])
	}
	return errors.Join(errs...)
}

// Done closes once the loop has stopped.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Close stops the loop and waits for it.
func (l *Loop) Close() {
	l.stop()
	<-l.done
}

func (l *Loop) finish() {
	l.stop()
	l.mu.Lock()
	listening := l.listening
	l.listening = nil
	l.mu.Unlock()
	for w := range listening {
		w.Forget(l)
	}
	close(l.done)
}
