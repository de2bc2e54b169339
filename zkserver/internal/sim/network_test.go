package sim

import (
	"time"

	"github.com/zookit/zookit/zkserver/internal/fifo"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// route is one direction between two members.
type route struct{ from, to zab.ID }

// end is one end of a connection, which behaves as TCP does: a cut route holds
// its frames back, and each end learns of an opening or a close in its own time.
type end struct {
	owner   *member
	process *process
	other   *end
	inbox   fifo.Queue[[]byte] // a nil frame is the other end's close
	opened  bool
	closed  bool
	heardAt time.Duration
	due     bool // whether a delivery is scheduled
}

// cut stops, or for false restores, all traffic from one member to another.
func (w *world) cut(from, to *member, isCut bool) {
	w.tracef("route %d to %d cut: %v", from.id, to.id, isCut)
	w.cuts[route{from.id, to.id}] = isCut
	if to.process != nil && to.links[from.id-1] != nil {
		to.links[from.id-1].scheduleDelivery()
	}
}

// isolate cuts a member off in both directions.
func (w *world) isolate(m *member) {
	for _, other := range w.members {
		w.cut(m, other, true)
		w.cut(other, m, true)
	}
}

func (w *world) heal() {
	for _, from := range w.members {
		for _, to := range w.members {
			if w.cuts[route{from.id, to.id}] {
				w.cut(from, to, false)
			}
		}
	}
}

// redial connects m to another member, as package peer would, if it can.
func (m *member) redial(other *member) {
	dialler, listener := m, other
	if dialler.id < listener.id {
		dialler, listener = listener, dialler
	}
	if m == other || other.process == nil || dialler.links[listener.id-1] != nil || m.now < other.frozenUntil ||
		m.cuts[route{m.id, other.id}] || m.cuts[route{other.id, m.id}] {
		return
	}
	a, b := &end{owner: dialler, process: dialler.process}, &end{owner: listener, process: listener.process}
	a.other, b.other = b, a
	dialler.input(a.open)
	b.scheduleDelivery()
}

// tendLinks closes links that are silent, and dials those that are missing.
func (m *member) tendLinks() {
	for i, e := range m.links {
		if e != nil && m.now-e.heardAt > syncLimit*tick*5/4 {
			e.drop()
		} else if other := m.members[i]; e == nil && other.id < m.id {
			m.later(1, func() { m.redial(other) })
		}
	}
}

func (e *end) open() {
	m, peer := e.owner, e.other.owner.id
	if old := m.links[peer-1]; old != nil {
		old.drop()
	}
	m.links[peer-1], e.opened, e.heardAt = e, true, m.now
	m.replica.Connected(peer)
}

// drop closes this end and tells its replica.
func (e *end) drop() {
	m, peer := e.owner, e.other.owner.id
	e.close()
	m.replica.Disconnected(peer)
	m.links[peer-1] = nil
}

func (e *end) close() {
	if e != nil && !e.closed {
		e.closed = true
		e.other.push(nil)
	}
}

// reset breaks the connection, losing what is in flight.
func (e *end) reset() {
	for _, side := range []*end{e, e.other} {
		side.inbox.Keep(0)
		side.push(nil)
	}
}

func (e *end) push(frame []byte) {
	e.inbox.Push(frame)
	e.scheduleDelivery()
}

func (e *end) scheduleDelivery() {
	m := e.owner
	if e.due || e.closed || e.process != m.process {
		return
	}
	delay := m.upTo(m.networkDelay)
	if m.oneIn(50) {
		delay *= 10
	}
	e.due = true
	m.later(delay, func() {
		e.due = false
		if !e.closed && !m.cuts[route{e.other.owner.id, m.id}] {
			m.input(e.deliver)
		}
	})
}

// deliver passes on some of the frames that have arrived.
func (e *end) deliver() {
	if !e.opened {
		e.open()
	}
	m := e.owner
	var message zab.Message
	for e.inbox.Len() > 0 {
		frame := e.inbox.Pop()
		if frame == nil {
			e.drop()
			return
		}
		if err := message.Decode(frame); err != nil {
			m.failf("member %d cannot decode a message: %v", m.id, err)
		}
		e.heardAt = m.now
		m.replica.Receive(e.other.owner.id, &message)
		if m.oneIn(4) {
			e.scheduleDelivery()
			return
		}
	}
}

// Send implements zab.Network.
func (m *member) Send(to zab.ID, message *zab.Message) {
	if m.onSend != nil {
		m.onSend(m, m.member(to), message)
	}
	m.referee.sawMessage(m, to, message)
	frame := make(wire.Encoder, 0, 48)
	message.Encode(&frame)
	m.links[to-1].other.push(frame)
}
