// Package peer keeps one connection between each two members of an ensemble,
// and keeps strangers out. The member with the higher id dials.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Config describes a member's place in the mesh.
type Config struct {
	Self    int64
	Members map[int64]string // host:port, this member's included
	// Roster sums up the membership. Members that disagree on it could form two
	// majorities, so they do not talk.
	Roster uint64

	// With neither of these, a member is known by its address.
	Secret []byte
	TLS    *tls.Config

	Timeout time.Duration // for a handshake, and for a link's silence
	Dial    DialFunc      // nil for TCP
	Lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Logger  *slog.Logger
}

// DialFunc opens a connection to a member's address.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// Handler uses links.
type Handler interface {
	// Run reads a link until it fails. A newer link to the same member may
	// arrive before the older has noticed that it is dead.
	Run(link *Link, frames *wire.FrameReader) error
}

const (
	firstRedial = 2 * time.Millisecond
	// MaxRedial is the longest that a member which has just started waits to be dialled.
	MaxRedial = 200 * time.Millisecond
	// maxDial gives a path that has healed a fresh attempt soon, rather than
	// waiting out the system's ever longer retries.
	maxDial       = 2 * time.Second
	maxFrame      = 512 << 20 // far above any transaction
	maxHandshakes = 64        // incoming at one time; past that, connections are closed at once
)

// Mesh is one member's connections.
type Mesh struct {
	cfg        Config
	handler    Handler
	handshakes chan struct{}

	mu         sync.Mutex
	complained map[string]time.Time
}

// NewMesh returns a Mesh that passes its links to handler.
func NewMesh(cfg Config, handler Handler) *Mesh {
	m := &Mesh{cfg: cfg, handler: handler, handshakes: make(chan struct{}, maxHandshakes), complained: map[string]time.Time{}}
	if cfg.Dial == nil {
		m.cfg.Dial = m.dialTCP
	}
	if cfg.Lookup == nil {
		m.cfg.Lookup = net.DefaultResolver.LookupNetIP
	}
	return m
}

// Dial keeps links to the members with lower ids until ctx ends.
func (m *Mesh) Dial(ctx context.Context) {
	var all sync.WaitGroup
	for id := range m.cfg.Members {
		if id < m.cfg.Self {
			all.Go(func() { m.keepLinked(ctx, id) })
		}
	}
	all.Wait()
}

func (m *Mesh) keepLinked(ctx context.Context, id int64) {
	for pause := firstRedial; ; pause = min(2*pause, MaxRedial) {
		began := time.Now()
		dialCtx, cancel := context.WithTimeout(ctx, maxDial)
		conn, err := m.cfg.Dial(dialCtx, m.cfg.Members[id])
		cancel()
		if err == nil {
			err = m.run(ctx, conn, func(h *handshake) error { return h.dial(id) })
		}
		if err != nil && ctx.Err() == nil {
			m.complain(fmt.Sprintf("cannot reach server %d", id), err)
		} else if time.Since(began) > MaxRedial {
			pause = firstRedial
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// Serve serves an incoming connection until it or ctx ends, and closes it.
func (m *Mesh) Serve(ctx context.Context, conn net.Conn) {
	err := m.run(ctx, conn, func(h *handshake) error {
		select {
		case m.handshakes <- struct{}{}:
			defer func() { <-m.handshakes }()
			return h.accept(ctx)
		default:
			return errors.New("too many handshakes at once")
		}
	})
	if err != nil && ctx.Err() == nil {
		m.complain("refused a peer connection", fmt.Errorf("from %s: %w", conn.RemoteAddr(), err))
	}
}

// run returns an error if the connection never became a link.
func (m *Mesh) run(ctx context.Context, conn net.Conn, greet func(*handshake) error) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	h := handshake{cfg: &m.cfg, conn: conn}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(m.cfg.Timeout)), greet(&h)); err != nil {
		return err
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	link := newLink(h.member, h.conn, conn)
	var writer sync.WaitGroup
	writer.Go(link.writeLoop)
	err := m.handler.Run(link, wire.NewFrameReader(&patientReader{conn: h.conn, timeout: m.cfg.Timeout}, maxFrame))
	link.Close()
	writer.Wait()
	if ctx.Err() == nil {
		m.cfg.Logger.Info("lost the link to a member", "server", h.member, "cause", err)
	}
	return nil
}

// complain logs a trouble, but not more than once in a while.
func (m *Mesh) complain(trouble string, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.complained[trouble]) > 10*time.Second {
		m.complained[trouble] = time.Now()
		m.cfg.Logger.Warn(trouble, "cause", cause)
	}
}
