// Package session adapts go-zookeeper to what safe recipes need.
//
// A Session is one zk.Conn bound to one ZooKeeper session for life. Left to
// itself go-zookeeper would open a new session after expiry and send queued
// requests on it. Beyond that, a Session gives every call a context and one of
// three outcomes, shares watches between their users, restores them without
// losing events, and knows until when the server cannot have expired it.
//
// The socket reads go-zookeeper's frames, so the library's version is pinned.
package session

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/feed"
)

// Config says where and how to open a session.
type Config struct {
	Servers        []string // host:port, with names unresolved
	Chroot         string   // empty for none
	Timeout        time.Duration
	MaxRequestSize int
	TLS            *tls.Config
	Logger         *slog.Logger
	LookupHost     func(ctx context.Context, host string) ([]string, error)
}

// Link describes the session's connection at one moment.
type Link struct {
	Up     bool
	Number int // rises with each connection
	Server string
}

// Session is one ZooKeeper session. Its methods never wait for a connection:
// without one they return ErrDisconnected.
type Session struct {
	cfg     Config
	conn    *zk.Conn
	hasConn chan struct{} // closed once conn is set
	events  <-chan zk.Event
	dialer  *dialer
	ctx     context.Context
	end     context.CancelCauseFunc
	helpers sync.WaitGroup

	id       atomic.Int64
	ticket   []byte // resumes the session while the server has it; go-zookeeper's loop sets it
	lastZxid atomic.Int64
	link     *feed.Feed[Link]
	giveUp   *time.Timer // runs while the link is down
	calls    calls
	traffic  traffic
	czxids   sync.Map // path of a new contender -> int64, from the socket to Write
	watches  watches
	liveness liveness
}

// Open returns a session that has presented creds, on a server that has seen
// every write committed before the call.
func Open(ctx context.Context, cfg Config, creds []Credential) (*Session, error) {
	s := &Session{cfg: cfg, hasConn: make(chan struct{}), link: feed.New(Link{})}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	s.calls.slots = make(chan struct{}, maxCalls)
	s.watches.byKey = map[Key]*Watch{}
	s.traffic.awaited = map[string]chan<- struct{}{}
	s.dialer = newDialer(s)

	var err error
	s.conn, s.events, err = zk.Connect(cfg.Servers, cfg.Timeout,
		zk.WithHostProvider(s.dialer),
		zk.WithDialer(s.dialer.dial),
		zk.WithEventCallback(s.onEvent),
		zk.WithLogger(debugLogger{cfg.Logger}),
		zk.WithLogInfo(false),
		// go-zookeeper panics on a request that ends at the very edge of its buffer.
		zk.WithMaxConnBufferSize(cfg.MaxRequestSize+2*restoreBatchSize))
	if err != nil {
		return nil, err
	}
	close(s.hasConn)

	if err := s.prepare(ctx, creds); err != nil {
		s.Close()
		return nil, err
	}
	s.helpers.Go(s.findHiddenCreations)
	return s, nil
}

func (s *Session) prepare(ctx context.Context, creds []Credential) error {
	for {
		_, changed := s.link.Next()
		var err error
		for i := 0; i < len(creds) && err == nil; i++ {
			err = s.AddAuth(ctx, creds[i])
		}
		if err == nil {
			err = s.Sync(ctx, "/")
		}
		if err == nil || (ctx.Err() == nil && !Interrupted(err)) {
			return err
		}
		select {
		case <-changed:
		case <-s.ctx.Done():
			return s.Err()
		case <-ctx.Done():
			return s.dialer.explain(ctx.Err())
		}
	}
}

// ID is the server's name for the session.
func (s *Session) ID() int64 { return s.id.Load() }

// LastZxid is the newest state that a reply has shown.
func (s *Session) LastZxid() int64 { return s.lastZxid.Load() }

// Link describes the connection now.
func (s *Session) Link() Link { return s.link.Load() }

// NextLink is Link with a channel that closes when it changes.
func (s *Session) NextLink() (Link, <-chan struct{}) { return s.link.Next() }

// Done closes when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Err is nil while the session lasts, then ErrExpired, ErrAbandoned or ErrClosed.
func (s *Session) Err() error { return context.Cause(s.ctx) }

// Close ends the session, on the server too if one can be reached soon, fires
// its watches and waits for go-zookeeper's goroutines. A session that has ended
// by itself must be closed too.
func (s *Session) Close() {
	// go-zookeeper's Close races with replies in flight, so it runs only once
	// there are none: here, or else in retire after the socket is cut.
	lasted := s.Err() == nil
	if lasted && s.Link().Up && s.calls.drain(time.Second) {
		s.conn.Close()
	}
	s.end(ErrClosed)
	s.watches.fireAll()
	for range s.events { // the channel closes when go-zookeeper's loop has ended
	}
	s.helpers.Wait()
	if s.giveUp != nil {
		s.giveUp.Stop()
	}
	if lasted && s.ticket != nil {
		s.farewell()
	}
}

// retire stops go-zookeeper. It runs on its loop, between connections.
func (s *Session) retire() {
	<-s.hasConn
	s.helpers.Go(s.conn.Close)
	// If Close has queued its request by the time the loop goes on, the loop
	// answers it. Otherwise Close merely takes a second.
	time.Sleep(2 * time.Millisecond)
}

// onEvent runs on go-zookeeper's goroutines, and must not block or call it.
func (s *Session) onEvent(e zk.Event) {
	switch {
	case e.Type > 0:
		s.watches.fire(EventType(e.Type), e.Path)
	case e.Type != zk.EventSession:
	case e.State == zk.StateExpired:
		s.end(ErrExpired)
	case e.State == zk.StateHasSession:
		if s.giveUp != nil {
			s.giveUp.Stop()
		}
		s.link.Publish(Link{Up: true, Number: s.Link().Number + 1, Server: e.Server})
	case e.State == zk.StateDisconnected && s.Link().Up:
		// Only a server can report expiry, and one that was rebuilt never will.
		s.giveUp = time.AfterFunc(s.Timeout(), func() { s.end(ErrAbandoned) })
		s.link.Publish(Link{Number: s.Link().Number})
	}
}

type debugLogger struct{ *slog.Logger }

func (l debugLogger) Printf(format string, args ...any) {
	if l.Enabled(context.Background(), slog.LevelDebug) {
		l.Debug("go-zookeeper: " + fmt.Sprintf(format, args...))
	}
}
