package session

import (
	"bufio"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

var (
	errNotZooKeeper   = errors.New("the answer is not ZooKeeper's; check the port and whether it needs TLS")
	errWatchesRefused = errors.New("the server refused to set watches")
)

// socket is one connection as go-zookeeper sees it. The library writes exactly
// one frame at a time, and the socket mends these things on the way:
//
//   - It keeps the last zxid itself and hides it from the library, whose own
//     copy is a data race.
//   - It restores watches ahead of all other requests. The library does so
//     behind them, and loses events if the connection then breaks again.
//   - It times requests and replies, for the session's liveness.
//   - It joins requests into one write, where the library would make one each.
//   - It asks for a contender's Stat with its creation, which the library cannot.
//   - It sends the watches that were ordered or cancelled, ahead of the next request.
//   - It packs listings, which the library is slow to decode.
type socket struct {
	net.Conn
	session *Session
	raw     net.Conn // closing this never blocks, unlike TLS on top of it
	unhook  func() bool
	refused func(error) // told why a handshake failed

	// For the goroutine that writes.
	saidHello, restored bool
	out                 outbox

	// For the goroutine that reads.
	in        *bufio.Reader
	frameLeft int
	welcomed  bool

	mu      sync.Mutex
	pending []request // in the order sent
}

type request struct {
	xid     int32
	op      opcode
	sent    time.Time
	vouches time.Time // what this request proves if it commits
}

func newSocket(s *Session, conn, raw net.Conn, handshakeBy time.Time, refused func(error)) *socket {
	k := &socket{Conn: conn, session: s, raw: raw, refused: refused}
	k.in = bufio.NewReaderSize(readerFunc(k.readConn), 16<<10)
	k.out = outbox{to: conn, traffic: &s.traffic, failed: func() { _ = raw.Close() }}
	k.unhook = context.AfterFunc(s.ctx, func() { _ = raw.Close() })
	_ = conn.SetReadDeadline(handshakeBy)
	return k
}

func (k *socket) Close() error {
	k.unhook()
	return k.raw.Close()
}

// The socket sets its own read deadline, and only when it really reads. That
// also bounds writes, because a failed read closes the socket.
func (*socket) SetReadDeadline(time.Time) error  { return nil }
func (*socket) SetWriteDeadline(time.Time) error { return nil }

// Write never fails: a failure while go-zookeeper replays credentials would
// deadlock it. Closing the socket makes its reader report the loss instead.
func (k *socket) Write(frame []byte) (int, error) {
	ofCall := k.saidHello && int32At(frame, xidAt) > 0
	frames := k.outgoing(frame)
	k.out.put(frames, ofCall && k.session.traffic.passing(frame))
	return len(frame), nil
}

func (k *socket) outgoing(frame []byte) []byte {
	s := k.session
	if !k.saidHello {
		k.saidHello = true
		wire.PutUint64(frame[helloZxidAt:], uint64(s.LastZxid()))
		k.track(0, 0)
		return frame
	}
	xid, op := int32At(frame, xidAt), opcode(int32At(frame, opAt))
	if op == opCreate && Mode(int32At(frame, len(frame)-4)) == EphemeralSequential {
		op = opCreate2
		wire.PutUint32(frame[opAt:], uint32(op))
	}
	k.track(xid, op)
	if op == opSetWatches {
		frame = appendSetWatches(nil, xid, 0, watchLists{})
	}
	if op == opAuth {
		return frame
	}
	if orders := s.watches.takeOrders(); orders != nil {
		frame = append(orders, frame...)
	}
	if !k.restored {
		k.restored = true
		frame = append(s.watches.restoration(s.LastZxid()), frame...)
	}
	return frame
}

func (k *socket) track(xid int32, op opcode) {
	now := time.Now()
	r := request{xid, op, now, k.session.liveness.provable(now)}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pending = append(k.pending, r)
}

// answered takes the oldest request with this xid; pings all share one.
func (k *socket) answered(xid int32) (request, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.pending, func(r request) bool { return r.xid == xid })
	if i < 0 {
		return request{}, false
	}
	r := k.pending[i]
	copy(k.pending[1:], k.pending[:i])
	k.pending = k.pending[1:]
	return r, true
}

func (k *socket) Read(p []byte) (n int, err error) {
	if k.frameLeft == 0 {
		err = k.beginFrame()
	}
	if err == nil {
		n, err = k.in.Read(p[:min(len(p), k.frameLeft)])
		k.frameLeft -= n
	}
	if err != nil {
		if !k.welcomed {
			k.refused(err)
		}
		_ = k.Close()
	}
	return n, err
}

func (k *socket) readConn(p []byte) (int, error) {
	if k.welcomed {
		_ = k.Conn.SetReadDeadline(time.Now().Add(k.session.Timeout() * 2 / 3))
	}
	return k.Conn.Read(p)
}

// beginFrame inspects the head of the next frame, in the buffer.
func (k *socket) beginFrame() error {
	head, err := k.in.Peek(lengthSize)
	if err != nil {
		return err
	}
	size := lengthSize + int(int32At(head, 0))
	if size < replyBodyAt || (!k.welcomed && (size < welcomeMinSize || size > welcomeMaxSize)) {
		return errNotZooKeeper
	}
	peek := size
	if k.welcomed {
		peek = min(size, replyPeekSize)
	}
	if head, err = k.in.Peek(peek); err != nil {
		return err
	}
	k.frameLeft = size
	if k.welcomed {
		return k.noteReply(head)
	}
	return k.noteWelcome(head)
}

func (k *socket) noteWelcome(head []byte) error {
	s := k.session
	hello, _ := k.answered(0)
	id, timeout := int64At(head, welcomeSessionAt), int32At(head, welcomeTimeoutAt)
	if id != 0 && (timeout <= 0 || (s.ID() != 0 && s.ID() != id)) {
		// Not the session that we asked for, though go-zookeeper would take it.
		s.end(ErrExpired)
		return ErrExpired
	}
	k.welcomed = true
	if id != 0 {
		s.id.Store(id)
		s.ticket = ticketOf(head)
		s.liveness.connected(hello.sent, time.Duration(timeout)*time.Millisecond)
		s.watches.connected()
	}
	return nil
}

func (k *socket) noteReply(head []byte) error {
	xid, zxid := int32At(head, xidAt), int64At(head, replyZxidAt)
	wire.PutUint64(head[replyZxidAt:], 0)
	if xid == eventXid {
		return nil
	}
	if xid == setWatchesXid && int32At(head, replyErrAt) != 0 {
		return errWatchesRefused // to go on would be to wait on watches that are not there
	}
	r, ok := k.answered(xid)
	if !ok || r.op == opAuth { // credentials go ahead of the watches and do not count as activity
		return nil
	}
	s := k.session
	if xid >= 0 && zxid > s.LastZxid() {
		s.lastZxid.Store(zxid)
	}
	if int32At(head, replyErrAt) == 0 {
		s.liveness.answered(r, committed(r.op, head), time.Now())
		if r.op == opClose {
			s.ticket = nil
		}
		if r.op == opChildren {
			packListing(head, k.frameLeft)
		}
		if r.op == opCreate2 && k.frameLeft <= k.in.Size() {
			return k.noteCreation()
		}
	}
	return nil
}

// noteCreation keeps the czxid from the end of a reply, which go-zookeeper will not read.
func (k *socket) noteCreation() error {
	reply, err := k.in.Peek(k.frameLeft)
	if path := textAt(reply, replyBodyAt); err == nil && len(reply) >= replyBodyAt+lengthSize+len(path)+8 {
		k.session.czxids.Store(string(path), int64At(reply, replyBodyAt+lengthSize+len(path)))
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
