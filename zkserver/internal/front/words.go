package front

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// versionLine claims the release whose protocol is spoken, in the form that
// monitoring tools parse.
const versionLine = "Zookeeper version: 3.9.0-zookit, built on 01/01/1970 00:00 UTC"

// answerWord answers a four-letter word. No request starts like one, since as
// a length it would be far too large.
func (f *Front) answerWord(word string) (answer string, isWord bool) {
	switch {
	case word == "ruok":
		return "imok", true
	case word == "srvr":
		return f.summary(), true
	case strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "":
		return word + " is not executed because it is not in the whitelist.\n", true
	}
	return "", false
}

func (c *conn) sendWord(answer string) error {
	if _, err := io.WriteString(c.socket, answer); err != nil {
		return err
	}
	// Closing with input unread, such as a newline, would reset the connection
	// and might cost the client the answer.
	if tcp, ok := c.socket.(interface{ CloseWrite() error }); ok && tcp.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.CopyN(io.Discard, c.socket, 1<<10)
	}
	return io.EOF
}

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

func (f *Front) summary() string {
	mode := f.backend.Mode()
	if mode == "" {
		return "This ZooKeeper instance is not currently serving requests\n"
	}
	f.tree.RLock()
	zxid, nodes := f.tree.Zxid(), f.tree.NodeCount()
	f.tree.RUnlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	total := f.retired
	for c := range f.conns {
		total.add(c.traffic())
	}
	l := total.latency
	mean := l.total.Seconds() * 1000 / float64(max(l.samples, 1))
	return fmt.Sprintf("%s\nLatency min/avg/max: %d/%.4f/%d\nReceived: %d\nSent: %d\nConnections: %d\nOutstanding: %d\nZxid: %#x\nMode: %s\nNode count: %d\n",
		versionLine, l.least.Milliseconds(), mean, l.most.Milliseconds(),
		total.taken, total.sent, len(f.conns), total.unanswered, zxid, mode, nodes)
}
