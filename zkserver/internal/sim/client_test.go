package sim

import (
	"time"

	"github.com/zookit/zookit/zkserver/internal/fifo"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

const sessionTimeout = 3 * tick

// connection is a client's stay on one member, for one term of one process.
type connection struct {
	*member
	of       *process
	inTerm   replica.Term
	session  int64
	attached int64 // 0 until the session is granted
	refused  bool
	calls    fifo.Queue[*call]
}

// call is a request and, once done, its answer.
type call struct {
	wiretest.Request
	sentAt time.Duration
	after  zab.Zxid // acknowledged to someone before this was sent
	done   bool
	code   wire.Code
}

// dial asks a member that serves for a session, which is a new one for 0.
func (m *member) dial(session int64) *connection {
	c := &connection{member: m, of: m.process, inTerm: m.term, session: session}
	c.send(wiretest.Request{Op: wire.OpConnect, Body: tree.ConnectBody(int32(sessionTimeout.Milliseconds()), tree.Secret{1})})
	return c
}

func (c *connection) broken() bool { return c.refused || c.process != c.of || c.term != c.inTerm }

func (c *connection) send(r wiretest.Request) *call {
	call := &call{Request: r, sentAt: c.now, after: c.referee.acknowledged}
	if c.broken() {
		return call
	}
	if r.Op == wire.OpCloseSession {
		c.referee.closing[c.session] = true
	}
	c.calls.Push(call)
	c.input(func() {
		c.replica.Submit(c.inTerm, &tree.Request{Session: c.session, Attached: c.attached, Op: r.Op, Body: r.Body}, c)
	})
	return call
}

// ping shows the member, and only the member, that the client lives.
func (c *connection) ping() {
	if !c.broken() {
		c.active = append(c.active, c.session)
	}
}

// Answer implements replica.Caller.
func (c *connection) Answer(zxid int64, code wire.Code, body []byte) {
	call, r := c.calls.Pop(), &c.referee
	call.done, call.code = true, code
	// This is what makes writes, and a sync followed by a read, linearizable.
	if zab.Zxid(zxid) <= call.after {
		c.failf("member %d answers op %d at %v, though %v was acknowledged before it was sent", c.id, call.Op, zab.Zxid(zxid), call.after)
	}
	r.acknowledged = max(r.acknowledged, zab.Zxid(zxid))
	if code == wire.SessionExpired || code == wire.SessionMoved {
		c.refused = true
		return
	}
	d := wire.NewDecoder(body)
	switch {
	case call.Op == wire.OpConnect:
		c.session, c.attached = d.Int64(), zxid
	case call.Op == wire.OpCreate2 && code == wire.OK: // used only for nodes that stay
		r.created = append(r.created, d.Text())
	}
	r.vouched[c.session] = max(r.vouched[c.session], call.sentAt+sessionTimeout)
}

// keep is a request for a node that the referee expects to last.
func keep(path string) wiretest.Request {
	return wiretest.Create(path, []byte("data"), wire.Persistent).As(wire.OpCreate2)
}

// connect opens or resumes a session once the member serves, and keeps it alive.
func (m *member) connect(session int64) (c *connection) {
	m.runUntil("a session", func() bool {
		if (c == nil || (c.broken() && !c.refused)) && m.serving() {
			c = m.dial(session)
		}
		return c != nil && (c.attached != 0 || c.refused)
	})
	c.keepAlive()
	return c
}

func (c *connection) keepAlive() {
	if !c.broken() {
		c.ping()
		c.after(sessionTimeout/3, c.keepAlive)
	}
}

// do sends a request and waits for it to succeed.
func (c *connection) do(r wiretest.Request) {
	call := c.send(r)
	c.runUntil("an answer", func() bool { return call.done || c.broken() })
	if !call.done || call.code != wire.OK {
		c.failf("op %d on member %d: answered %v, with code %d", r.Op, c.id, call.done, call.code)
	}
}
