package front

import (
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// traffic counts frames.
type traffic struct {
	taken, sent, unanswered int64
	latency                 latency
}

// latency sums up how long writes waited for their answers. It samples the
// first write of each batch, so that the others need not read the clock.
type latency struct {
	least, most, total time.Duration
	samples            int64
}

func (l *latency) add(other latency) {
	if l.samples == 0 || (other.samples > 0 && other.least < l.least) {
		l.least = other.least
	}
	l.most = max(l.most, other.most)
	l.total += other.total
	l.samples += other.samples
}

func (t *traffic) add(other traffic) {
	t.taken += other.taken
	t.sent += other.sent
	t.unanswered += other.unanswered
	t.latency.add(other.latency)
}

func (c *conn) traffic() traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := traffic{taken: c.taken, sent: c.sent, latency: c.latency}
	if !c.closed {
		t.unanswered = int64(c.unanswered.Len())
	}
	return t
}

// lastReply describes a connection's latest reply.
type lastReply struct {
	op   wire.Op
	xid  int32
	zxid int64
	sent time.Duration // since the server's start
	took time.Duration // by the latest write that was sampled
}

func (l latency) meanMillis() float64 { return l.total.Seconds() * 1000 / float64(max(l.samples, 1)) }

// totalTraffic returns the traffic since the server's start, and the number of connections.
func (f *Front) totalTraffic() (total traffic, conns int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	total = f.retired
	for c := range f.conns {
		total.add(c.traffic())
	}
	return total, len(f.conns)
}
