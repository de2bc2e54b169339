package front

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/fifo"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/sasl"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// At any of these limits the server stops reading from a connection until
// there is room again.
const (
	maxUnanswered    = 4096    // requests
	maxUnansweredLen = 4 << 20 // their bytes
	maxDeferred      = 64      // reads among them, whose replies may be large and cannot wait
	maxUnsent        = 1 << 20 // bytes of output
)

const (
	// maxQueued is the output at which a connection is closed. Only what cannot
	// wait goes past maxUnsent: events, and reads that are deferred or share a request.
	maxQueued = 128 << 20
	// eagerFlush is the output at which replies are sent although requests are waiting.
	eagerFlush = 64 << 10
	// lastWords is how long a client gets to take the reply before its connection closes.
	lastWords = 5 * time.Second
)

// conn is one client connection. It implements replica.Caller.
type conn struct {
	front  *Front
	socket net.Conn // under any TLS, whose Close could block
	stream net.Conn // what is read and written
	opened time.Time
	wake   chan struct{} // tells the writer that there is output
	done   chan struct{}
	active atomic.Bool // whether the client was heard since the last heartbeat
	toWake bool        // whether it is in Front.toWake

	// These are set before the handshake ends.
	term              replica.Term
	hello             connectRequest
	session, attached int64

	// These belong to the reader.
	batch    []tree.Request // writes that are not yet submitted
	sasl     sasl.Exchange
	admitted bool // whether the client has any identity that is required

	mu            sync.Mutex
	changed       sync.Cond
	client        []acl.Identity // replaced, never changed; only the reader does so
	unanswered    fifo.Queue[request]
	unansweredLen int
	deferred      int
	out, spare    wire.Encoder
	writing       bool
	closing       bool // to be closed once the output is sent
	closed        bool
	sent, taken   int64 // frames
	latency       latency
	last          lastReply
}

type request struct {
	xid    int32
	op     wire.Op
	size   int
	body   []byte    // of a read, or of the reply to an opSettled
	code   wire.Code // of the reply to an opSettled
	client []acl.Identity
	since  time.Time // set if the request's latency is sampled
}

func newConn(f *Front, socket net.Conn) *conn {
	c := &conn{front: f, socket: socket, stream: socket, opened: time.Now(), wake: make(chan struct{}, 1), done: make(chan struct{})}
	c.changed.L = &c.mu
	return c
}

func (c *conn) serve() {
	var writer sync.WaitGroup
	writer.Go(c.writeLoop)
	defer writer.Wait()

	err := c.readLoop()
	if _, tooLarge := errors.AsType[*wire.TooLargeError](err); tooLarge || errors.Is(err, wire.ErrMalformed) {
		c.logClosing(err)
	}
	if errors.Is(err, errGoodbye) {
		c.await(func() bool { return false })
	}
	c.close()
}

func (c *conn) logClosing(reason any) {
	c.front.cfg.Logger.Warn("closing a connection", "client", c.socket.RemoteAddr().String(), "reason", reason)
}

// errGoodbye ends the reading of a connection that will close after its last reply.
var errGoodbye = errors.New("no more requests are taken")

func (c *conn) readLoop() error {
	frames, err := c.handshake()
	for err == nil {
		if err = frames.Wait(); err != nil {
			break
		}
		c.active.Store(true)
		for frame, ok := frames.Next(); ok && err == nil; frame, ok = frames.Next() {
			err = c.take(frame)
		}
		c.submit()
		c.flush()
	}
	return err
}

// take handles one request.
func (c *conn) take(frame []byte) error {
	d := wire.NewDecoder(frame)
	r := request{xid: d.Int32(), op: wire.Op(d.Int32()), size: len(frame), client: c.client}
	if d.Err() != nil || r.op == wire.OpConnect || r.op == opSettled {
		return wire.ErrMalformed
	}
	body := d.Rest()
	if r.op == wire.OpAuth || r.op == wire.OpSASL || !c.admitted {
		body, r.code = c.authenticate(r.op, &d)
		r.op = opSettled
	}
	var full bool
	if r.op.Ordered() {
		if len(c.batch) == 0 {
			r.since = time.Now()
		}
		c.batch = append(c.batch, tree.Request{Session: c.session, Attached: c.attached, Op: r.op, Client: r.client, Body: body})
		c.mu.Lock()
		c.enqueue(r)
		full = c.full()
		c.mu.Unlock()
	} else {
		r.body = body
		full = c.takeRead(r)
	}
	if r.op == wire.OpCloseSession || r.code != wire.OK {
		return errGoodbye
	}
	if full {
		c.submit()
		c.flush()
		if !c.await(func() bool { return !c.full() }) {
			return net.ErrClosed
		}
		c.active.Store(true) // its pings may be queued behind what it is slowly taking
	}
	return nil
}

func (c *conn) takeRead(r request) (full bool) {
	c.front.tree.RLock()
	defer c.front.tree.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unanswered.Len() == 0 {
		c.taken++
		c.answerRead(&r)
	} else {
		r.body = bytes.Clone(r.body)
		c.deferred++
		c.enqueue(r)
	}
	return c.full()
}

func (c *conn) enqueue(r request) {
	c.taken++
	c.unanswered.Push(r)
	c.unansweredLen += r.size
}

func (c *conn) dequeue() request {
	r := c.unanswered.Pop()
	c.unansweredLen -= r.size
	return r
}

// full reports whether the reader should pause to submit, flush or wait.
func (c *conn) full() bool {
	return c.closed || c.unanswered.Len() >= maxUnanswered || c.unansweredLen >= maxUnansweredLen ||
		c.deferred >= maxDeferred || len(c.out) >= maxUnsent || (len(c.out) >= eagerFlush && !c.writing)
}

func (c *conn) submit() {
	if len(c.batch) > 0 {
		c.front.backend.Submit(c.term, c.batch, c)
		clear(c.batch)
		c.batch = c.batch[:0]
	}
}

// await waits until ready is true, or returns false once the connection is closed.
func (c *conn) await(ready func() bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed && !ready() {
		c.changed.Wait()
	}
	return !c.closed
}

// Answer implements replica.Caller.
func (c *conn) Answer(zxid int64, code wire.Code, body []byte) {
	if c.attached == 0 {
		c.answerConnect(zxid, code, body)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.dequeue()
	start := c.out.BeginReply(r.xid, zxid, code)
	c.out.Raw(body)
	c.endReply(start, &r, zxid)
	if !r.since.IsZero() {
		took := time.Since(r.since)
		c.latency.add(latency{took, took, took, 1})
		c.last.took = took
	}
	if r.op == wire.OpCloseSession {
		c.closeSoon()
	}
	for c.deferred > 0 && !c.unanswered.Items()[0].op.Ordered() {
		r := c.dequeue()
		c.deferred--
		c.answerRead(&r)
	}
	c.wakeLater()
}

func (c *conn) endReply(start int, r *request, zxid int64) {
	c.out.EndFrame(start)
	c.sent++
	c.last.op, c.last.zxid = r.op, zxid
	if r.xid >= 0 {
		c.last.xid = r.xid
	}
}

// hasRoom reports whether more output may be queued, and closes the connection
// if not. The caller holds c.mu.
func (c *conn) hasRoom() bool {
	if len(c.out) > maxQueued && !c.closed {
		c.logClosing("it has too much output waiting")
		c.closeLocked()
	}
	return !c.closed
}

// wakeLater has Front.Flush wake the writer. The caller holds the Backend's lock.
func (c *conn) wakeLater() {
	if !c.toWake {
		c.toWake = true
		c.front.toWake = append(c.front.toWake, c)
	}
}

func (c *conn) writeLoop() {
	for {
		select {
		case <-c.wake:
			c.flush()
		case <-c.done:
			return
		}
	}
}

// flush sends the output, unless another goroutine is doing so. It needs no
// deadline: a client that does not read is not read from, so its session expires.
func (c *conn) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.writing && !c.closed && len(c.out) > 0 {
		sending := c.out
		c.out, c.writing, c.last.sent = c.spare, true, time.Since(c.front.started)
		c.changed.Broadcast()
		c.mu.Unlock()
		_, err := c.stream.Write(sending)
		sending.Recycle(4 * eagerFlush)
		c.mu.Lock()
		c.spare, c.writing = sending, false
		if err != nil || (c.closing && len(c.out) == 0) {
			c.closeLocked()
		}
	}
}

// closeSoon closes the connection once its output is sent. The caller holds c.mu.
func (c *conn) closeSoon() {
	c.closing = true
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWords)) // fails only if it is closed already
}

// evict closes the connection, unless it is only waiting to send its last reply.
func (c *conn) evict() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		c.closeLocked()
	}
}

func (c *conn) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

func (c *conn) closeLocked() {
	if !c.closed {
		c.closed = true
		_ = c.socket.Close() // nothing could be done about a failure
		close(c.done)
		c.changed.Broadcast()
	}
}
