package peer

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// maxUnsent bounds a link's output; past it the link is closed. The protocol's
// own windows keep a healthy link far below.
const maxUnsent = 256 << 20

// Link carries frames to a member, in order and without gaps, until it closes.
type Link struct {
	member int64
	conn   io.Writer
	socket io.Closer // under any TLS, whose Close could block
	wake   chan struct{}
	done   chan struct{}
	once   sync.Once

	mu  sync.Mutex
	out wire.Encoder
}

func newLink(member int64, conn io.Writer, socket io.Closer) *Link {
	return &Link{member: member, conn: conn, socket: socket, wake: make(chan struct{}, 1), done: make(chan struct{})}
}

// Member returns the id of the member at the other end.
func (l *Link) Member() int64 { return l.member }

// Queue adds the frame that encode appends. It does not block.
func (l *Link) Queue(encode func(*wire.Encoder)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.out) > maxUnsent {
		l.Close()
		return
	}
	start := l.out.BeginFrame()
	encode(&l.out)
	l.out.EndFrame(start)
}

// Flush starts sending what is queued. It does not block.
func (l *Link) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.out) > 0 {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// Close ends the link.
func (l *Link) Close() {
	l.once.Do(func() {
		_ = l.socket.Close() // nothing could be done about a failure
		close(l.done)
	})
}

func (l *Link) writeLoop() {
	var sending wire.Encoder
	for {
		select {
		case <-l.wake:
		case <-l.done:
			return
		}
		l.mu.Lock()
		sending, l.out = l.out, sending
		l.mu.Unlock()
		if len(sending) > 0 {
			if _, err := l.conn.Write(sending); err != nil {
				l.Close()
			}
		}
		sending.Recycle(4 << 20)
	}
}

// patientReader fails once a connection has been silent for a little over the
// timeout. Members send heartbeats, so that means the path is dead.
type patientReader struct {
	conn     net.Conn
	timeout  time.Duration
	deadline time.Time
}

func (r *patientReader) Read(p []byte) (int, error) {
	// Moving a deadline costs more than reading the clock.
	if now := time.Now(); r.deadline.Sub(now) < r.timeout {
		r.deadline = now.Add(r.timeout + r.timeout/4)
		if err := r.conn.SetReadDeadline(r.deadline); err != nil {
			return 0, err
		}
	}
	return r.conn.Read(p)
}
