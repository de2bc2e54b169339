// Package engine runs a replica in the real world: it gives it a clock, a
// disk, peers and clients.
//
// There is no central goroutine. Whoever has input for the replica takes the
// engine's lock, steps it, and hands what comes out to goroutines that do the
// blocking work. What arrives while they are busy forms their next batch.
package engine

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/zookit/zookit/zkserver/internal/front"
	"github.com/zookit/zookit/zkserver/internal/peer"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// maxBacklog bounds the bytes of one server's unanswered writes. Past it,
// connections that have more are not read from.
const maxBacklog = 32 << 20

// Config describes an engine. Sources of randomness are set here.
type Config struct {
	Replica replica.Config
	Front   front.Config
	Store   *store.Config // nil to keep nothing
	Peers   *peer.Config  // nil for an ensemble of one

	RetainSnapshots int
	PurgeInterval   time.Duration // the least time between purges; negative for none
}

// Engine is a running server.
type Engine struct {
	cfg     Config
	ctx     context.Context // ends, with the cause, when the engine starts to stop
	stop    context.CancelCauseFunc
	done    chan struct{}
	err     error // set before done is closed
	started time.Time

	tree  *tree.Tree
	front *front.Front
	store *store.Store

	writes    chan *zab.Write
	snapshots chan *replica.Snapshot

	mu      sync.Mutex
	changed sync.Cond // the backlog has shrunk, the leader has changed or the engine is stopping
	replica *replica.Replica
	links   links
}

// errClosed is the cause of an engine's end when nothing went wrong.
var errClosed = errors.New("the server is closed")

// Open recovers an engine's state. Run must follow.
func Open(cfg Config) (*Engine, error) {
	e := &Engine{
		cfg: cfg, done: make(chan struct{}), started: time.Now(), tree: tree.New(), links: links{},
		writes: make(chan *zab.Write, 1), snapshots: make(chan *replica.Snapshot, 1),
	}
	e.changed.L = &e.mu
	var stored zab.Stored
	if cfg.Store != nil {
		var err error
		if stored, err = e.recover(*cfg.Store); err != nil {
			return nil, err
		}
	}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	e.front = front.New(cfg.Front, e.tree, e)
	cfg.Replica.Random = newRandom()
	e.replica = replica.New(cfg.Replica, e.tree, stored, e.links, e.front, e.now())
	if err := e.replica.Err(); err != nil {
		return nil, errors.Join(err, e.closeStore())
	}
	return e, nil
}

func newRandom() *rand.Rand {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it never fails
	return rand.New(rand.NewChaCha8(seed))
}

// Port is a listener for clients, which speaks TLS unless that is nil.
type Port struct {
	net.Listener
	TLS *tls.Config
}

// Run starts serving clients, and peers if there are any. The engine closes the listeners.
func (e *Engine) Run(clients []Port, peers net.Listener) {
	var all sync.WaitGroup
	all.Go(e.keepTime)
	all.Go(e.writeLog)
	all.Go(e.saveSnapshots)
	for _, port := range clients {
		all.Go(func() { e.accept(port, func(conn net.Conn) { e.front.Serve(conn, port.TLS) }) })
	}
	if e.cfg.Peers != nil {
		mesh := peer.NewMesh(*e.cfg.Peers, peerEvents{e})
		all.Go(func() { mesh.Dial(e.ctx) })
		all.Go(func() { e.accept(peers, func(conn net.Conn) { mesh.Serve(e.ctx, conn) }) })
	}
	go func() {
		<-e.ctx.Done()
		e.front.Close()
		e.step(func() {})
		all.Wait()
		if cause := context.Cause(e.ctx); !errors.Is(cause, errClosed) {
			e.err = cause
			e.cfg.Front.Logger.Error("the server has stopped", "cause", cause)
		}
		e.err = errors.Join(e.err, e.closeStore())
		close(e.done)
	}()
}

func (e *Engine) closeStore() error {
	if e.store == nil {
		return nil
	}
	return e.store.Close()
}

// accept runs serve for each connection, and returns when all have ended.
func (e *Engine) accept(listener net.Listener, serve func(net.Conn)) {
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() {
		<-e.ctx.Done()
		_ = listener.Close() // nothing could be done about a failure
	})
	for e.ctx.Err() == nil {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			all.Go(func() { serve(conn) })
		case errors.Is(err, net.ErrClosed):
			e.stop(fmt.Errorf("listen on %s: %w", listener.Addr(), err))
		default: // most likely the process is out of file descriptors, for now
			e.cfg.Front.Logger.Warn("cannot accept a connection", "cause", err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// Close stops the engine and waits for all its goroutines. It returns Err.
func (e *Engine) Close() error {
	e.stop(errClosed)
	<-e.done
	return e.err
}

// Done is closed when the engine has stopped.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Err returns the failure that stopped the engine, or nil.
func (e *Engine) Err() error {
	select {
	case <-e.done:
		return e.err
	default:
		return nil
	}
}

func (e *Engine) now() replica.Time {
	now := time.Now()
	return replica.Time{Elapsed: now.Sub(e.started), Wall: now.UnixMilli()}
}

// step gives the replica one input.
func (e *Engine) step(input func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stepLocked(input)
}

func (e *Engine) stepLocked(input func()) {
	defer e.changed.Broadcast()
	if e.ctx.Err() != nil {
		return
	}
	e.replica.Tick(e.now())
	input()
	work := e.replica.Flush()
	for e.store == nil && work.Write != nil {
		e.replica.Synced()
		work = e.replica.Flush()
	}
	if err := e.replica.Err(); err != nil {
		e.stop(err)
	}
	e.front.Flush()
	e.links.flush()
	// Neither send blocks: the replica has one of each under way at most.
	if work.Snapshot != nil {
		e.snapshots <- work.Snapshot
	}
	if work.Write != nil {
		e.writes <- work.Write
	}
}

func (e *Engine) keepTime() {
	// Often enough for a heartbeat that just misses one tick, and for short waits.
	ticker := time.NewTicker(min(e.cfg.Replica.Zab.Heartbeat()*3/4, 50*time.Millisecond))
	defer ticker.Stop()
	for {
		e.step(func() {})
		select {
		case <-ticker.C:
		case <-e.ctx.Done():
			return
		}
	}
}

// Submit implements front.Backend.
func (e *Engine) Submit(term replica.Term, requests []tree.Request, caller replica.Caller) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.replica.Backlog() > maxBacklog && e.ctx.Err() == nil {
		e.changed.Wait()
	}
	e.stepLocked(func() {
		for i := range requests {
			e.replica.Submit(term, &requests[i], caller)
		}
	})
}
