package session

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// dialer is go-zookeeper's host provider and its dialer. The library's own
// resolve names only once and sleep a second after each round of servers.
// All but lastErr belongs to go-zookeeper's loop.
type dialer struct {
	session  *Session
	servers  []string
	turn     int // picks the server, and among a name's addresses
	failures int // since the last handshake
	mute     int // handshakes that have timed out since then
	pauses   *backoff.ExponentialBackOff
	current  *socket
	lastErr  atomic.Pointer[error]
}

func newDialer(s *Session) *dialer {
	return &dialer{
		session: s,
		turn:    rand.IntN(1 << 16),
		pauses: backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(2*time.Millisecond),
			backoff.WithMultiplier(1.25),
			backoff.WithMaxElapsedTime(0)),
	}
}

// Init takes the servers, which go-zookeeper has shuffled.
func (d *dialer) Init(servers []string) error {
	d.servers = servers
	return nil
}

// Len is the number of servers.
func (d *dialer) Len() int { return len(d.servers) }

// Connected notes a successful handshake.
func (d *dialer) Connected() {
	d.failures, d.mute = 0, 0
	d.pauses.Reset()
}

// Next names the next server. go-zookeeper looks whether it was closed only
// when told that a round has ended, so that is said only after the session has.
func (d *dialer) Next() (server string, roundEnded bool) {
	if d.current != nil {
		_ = d.current.Close() // go-zookeeper leaves open the one that said "expired"
	}
	if d.session.Err() != nil {
		d.session.retire()
		return "", true
	}
	d.turn++
	return d.servers[d.turn%len(d.servers)], false
}

func (d *dialer) dial(_, server string, _ time.Duration) (net.Conn, error) {
	s := d.session
	if d.failures > 0 && d.failures%len(d.servers) == 0 {
		d.pauses.MaxInterval = min(s.Timeout()/16, time.Second)
		select {
		case <-time.After(d.pauses.NextBackOff()):
		case <-s.Done():
		}
	}
	d.failures++
	if err := s.Err(); err != nil {
		return nil, err
	}
	// A server that accepts and stays mute must leave time to try the others.
	deadline := time.Now().Add(s.Timeout() / time.Duration(len(d.servers)+1))
	ctx, cancel := context.WithDeadline(s.ctx, deadline)
	defer cancel()
	conn, raw, err := d.connect(ctx, server)
	if err != nil {
		d.failed(server, err)
		return nil, err
	}
	// Apache, while it starts, may swallow a handshake. So try again soon, and be more patient then.
	patience := min(time.Until(deadline), time.Second<<min(d.mute, 16))
	d.current = newSocket(s, conn, raw, time.Now().Add(patience), func(err error) {
		if d.failed(server, err); errors.Is(err, os.ErrDeadlineExceeded) {
			d.mute++
		}
	})
	return d.current, nil
}

// connect returns the connection to speak on, and the TCP connection under it.
func (d *dialer) connect(ctx context.Context, server string) (conn, raw net.Conn, err error) {
	cfg := d.session.cfg
	host, port, err := net.SplitHostPort(server)
	if err != nil {
		return nil, nil, err
	}
	addrs, err := cfg.LookupHost(ctx, host)
	if err != nil {
		return nil, nil, err
	}
	// One name may stand for the whole ensemble, so its addresses take turns.
	addrs = slices.Sorted(slices.Values(addrs))
	addr := addrs[d.turn/len(d.servers)%len(addrs)]
	raw, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(addr, port))
	if err != nil || cfg.TLS == nil {
		return raw, raw, err
	}
	config := cfg.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName = host
	}
	secure := tls.Client(raw, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, nil, err
	}
	return secure, raw, nil
}

// failed keeps the reason for explain. The attempt that the caller's own
// deadline cuts short ends after explain has run, so it hides no real cause.
func (d *dialer) failed(server string, err error) {
	err = fmt.Errorf("%s: %w", server, err)
	if d.lastErr.Swap(&err) == nil && d.session.ID() == 0 && d.session.Err() == nil {
		d.session.cfg.Logger.Warn("zookit: cannot reach a server; still trying", "error", err)
	}
}

// explain adds to err why the last attempt to connect failed.
func (d *dialer) explain(err error) error {
	if last := d.lastErr.Load(); last != nil {
		return fmt.Errorf("%w (last attempt: %w)", err, *last)
	}
	return err
}
