// Package front serves ZooKeeper's client protocol.
//
// Each connection has a goroutine that reads requests. It answers reads itself,
// and submits writes in batches. A read that arrives behind a write of its
// connection is deferred, and answered right after that write. Replies and
// watch events enter a connection's output under the tree's lock, so a client
// sees an event before any reply that shows the change, and after the reply
// that set the watch.
//
// Locks are taken in the order Backend, tree, Front.mu, conn.mu.
package front

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/watch"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// Backend orders writes.
type Backend interface {
	// Submit passes requests to replica.Replica.Submit. It blocks while too many await answers.
	Submit(term replica.Term, requests []tree.Request, caller replica.Caller)
	// Mode names the server's role as the word srvr does, or is "" while it is not serving.
	Mode() string
	// Learners counts the members that follow this one, if it leads others.
	Learners() (_ zab.Learners, leading bool)
}

// Config describes a Front.
type Config struct {
	MinSessionTimeout, MaxSessionTimeout time.Duration
	MaxConns, MaxConnsPerAddress         int // 0 for no limit
	MaxRequest, MaxWatches               int
	HandshakeTimeout                     time.Duration
	Auth                                 Auth
	Words                                []string // the four-letter words that are allowed besides srvr; "*" is all
	Settings                             string   // the answer to the word conf
	Logger                               *slog.Logger
}

// Front is a server's client connections. It implements replica.Clients.
type Front struct {
	cfg     Config
	tree    *tree.Tree
	backend Backend
	watches *watch.Table[*conn]
	started time.Time

	mu        sync.Mutex
	conns     map[*conn]replica.Term // 0 until a connection is admitted
	byAddress map[string]int
	bySession map[int64]*conn
	term      replica.Term
	termEnded time.Time
	nextTerm  chan struct{} // closed when term changes
	closed    bool
	retired   traffic // of connections that are gone

	// These belong to whoever holds the Backend's lock.
	toWake   []*conn
	watchers []*conn
	event    wire.Encoder
}

// New returns a Front that admits no client until it is given a term.
func New(cfg Config, t *tree.Tree, backend Backend) *Front {
	return &Front{
		cfg: cfg, tree: t, backend: backend, watches: watch.NewTable[*conn](cfg.MaxWatches),
		started: time.Now(), termEnded: time.Now(), nextTerm: make(chan struct{}),
		conns: map[*conn]replica.Term{}, byAddress: map[string]int{}, bySession: map[int64]*conn{},
	}
}

// Serve serves one connection until it ends, and closes it. It speaks TLS
// unless secure is nil.
func (f *Front) Serve(socket net.Conn, secure *tls.Config) {
	c := newConn(f, socket)
	if secure != nil {
		c.stream = tls.Server(socket, secure)
	}
	address, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
	if f.add(c, address) {
		defer f.remove(c, address)
		c.serve()
	}
	c.close()
}

func (f *Front) add(c *conn, address string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if limit := f.cfg.MaxConnsPerAddress; limit > 0 && f.byAddress[address] >= limit {
		f.cfg.Logger.Warn("refusing a connection: its address has maxClientCnxns already", "client", address, "limit", limit)
		return false
	}
	if limit := f.cfg.MaxConns; limit > 0 && len(f.conns) >= limit {
		f.cfg.Logger.Warn("refusing a connection: the server has maxCnxns already", "client", address, "limit", limit)
		return false
	}
	if !f.closed {
		f.conns[c] = 0
		f.byAddress[address]++
	}
	return !f.closed
}

// remove forgets a connection that is closed.
func (f *Front) remove(c *conn, address string) {
	f.watches.RemoveAll(c)
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.conns, c)
	if f.byAddress[address]--; f.byAddress[address] == 0 {
		delete(f.byAddress, address)
	}
	if f.bySession[c.session] == c {
		delete(f.bySession, c.session)
	}
	f.retired.add(c.traffic())
}

// Close closes every connection, and any that comes later.
func (f *Front) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for c := range f.conns {
		c.close()
	}
}

// electionGrace is how long after losing its leader a server lets new
// connections wait for the next, rather than send them round the ensemble.
const electionGrace = 250 * time.Millisecond

// admit enters a connection in the present term, and returns that, or 0.
func (f *Front) admit(c *conn) replica.Term {
	f.mu.Lock()
	defer f.mu.Unlock()
	if wait := electionGrace - time.Since(f.termEnded); f.term == 0 && wait > 0 {
		nextTerm := f.nextTerm
		f.mu.Unlock()
		select {
		case <-nextTerm:
		case <-time.After(wait):
		}
		f.mu.Lock()
	}
	f.conns[c] = f.term
	return f.term
}

// SetTerm implements replica.Clients. It closes the connections of the last term.
func (f *Front) SetTerm(term replica.Term) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for c, admitted := range f.conns {
		if admitted != 0 {
			c.close()
		}
	}
	close(f.nextTerm)
	f.term, f.termEnded, f.nextTerm = term, time.Now(), make(chan struct{})
}

// Notify implements replica.Clients. A watcher hears only of nodes that it may read.
func (f *Front) Notify(zxid int64, events []tree.Event) {
	for _, e := range events {
		if f.watchers = f.watches.Fire(f.watchers[:0], e.Type, e.Path); len(f.watchers) == 0 {
			continue
		}
		f.event.Truncate(0)
		f.event.Event(e.Type, e.Path, zxid)
		for _, c := range f.watchers {
			c.mu.Lock()
			if e.ACL.Allows(c.client, acl.Read) && c.hasRoom() {
				c.out.Raw(f.event)
				c.sent++
				c.wakeLater()
			}
			c.mu.Unlock()
		}
		clear(f.watchers)
	}
}

// attach makes c the connection of a session, and closes the one before it.
func (f *Front) attach(c *conn, session, zxid int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.bySession[session]; old != nil {
		old.close()
	}
	if _, present := f.conns[c]; present {
		c.session, c.attached, f.bySession[session] = session, zxid, c
	}
}

// SessionChanged implements replica.Clients. It ends a connection that has lost its session.
func (f *Front) SessionChanged(session, zxid int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.bySession[session]; c != nil && c.attached != zxid {
		delete(f.bySession, session)
		c.evict()
	}
}

// ActiveSessions implements replica.Clients.
func (f *Front) ActiveSessions(sessions []int64) []int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	for session, c := range f.bySession {
		if c.active.Swap(false) {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

// Flush starts sending what the replica has produced. Waking a connection once
// for a whole batch is what lets one socket write carry many replies.
func (f *Front) Flush() {
	for i, c := range f.toWake {
		c.toWake, f.toWake[i] = false, nil
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	f.toWake = f.toWake[:0]
}

// WatchCount returns the number of watches set.
func (f *Front) WatchCount() int { return f.watches.Summary().Watches }
