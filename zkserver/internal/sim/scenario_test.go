package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// scenarioSeeds is the number of timings under which each scenario is played.
const scenarioSeeds = 30

// scenario plays a script on a running ensemble, under the referee, and then settles it.
func scenario(t *testing.T, s settings, play func(w *world)) {
	t.Helper()
	for seed := range uint64(scenarioSeeds) {
		w := newWorld(rand.New(rand.NewPCG(seed+1, 0)), s)
		if seed+1 == *oneSeed {
			w.trace = t.Output()
		}
		if err := catch(func() {
			w.startAll()
			w.converge()
			clear(w.referee.reached)
			play(w)
			w.settle()
		}); err != nil {
			t.Fatalf("failed %v\ntrace: go test ./zkserver/internal/sim -run %s -seed %d -v", err, t.Name(), seed+1)
		}
	}
}

// withoutHistory makes every member that has missed anything need a snapshot.
func withoutHistory(s settings) settings {
	s.limits.History = 0
	return s
}

func (w *world) require(ok bool, promise string) {
	if !ok {
		w.failf("it is not true that %s", promise)
	}
}

// trio returns the leader and the followers of three voters.
func (w *world) trio() (leader, a, b *member) {
	leader = w.leader()
	rest := slices.DeleteFunc(slices.Clone(w.members), func(m *member) bool { return m == leader })
	return leader, rest[0], rest[1]
}

func (m *member) stallDisk(d time.Duration) { m.stalledUntil = m.now + d }

// blackOut cuts the power before any of the write under way has reached the disk.
func (m *member) blackOut() {
	if m.process != nil {
		m.write = nil
	}
	m.cutPower()
}

// awaitMessage runs until a message of this kind has been sent to a member.
func (m *member) awaitMessage(kind zab.Kind) {
	sent := false
	m.onSend = func(_, to *member, message *zab.Message) { sent = sent || (to == m && message.Kind == kind) }
	m.runUntil(fmt.Sprint("a message of kind ", kind), func() bool { return sent })
	m.onSend = nil
}

// fresh returns a request for a node that has a new name and must last.
func (w *world) fresh() wiretest.Request {
	return wiretest.Create("/kept-", nil, wire.PersistentSequential).As(wire.OpCreate2)
}

func (c *connection) writeSome(n int) {
	for range n {
		c.do(c.fresh())
	}
}

// keepWriting sends a steady stream of writes until stop is called.
func (c *connection) keepWriting() (stop func()) {
	stream := &chaos{world: c.world, raging: true}
	stream.repeat(time.Millisecond, func() { c.send(c.fresh()) })
	return stream.end
}

// strand isolates a leader, with transactions that only its own log holds.
func (m *member) strand(paths ...string) {
	c := m.connect(0)
	m.converge()
	m.isolate(m)
	for _, path := range paths {
		c.send(wiretest.Create(path, nil, wire.Persistent))
	}
	m.runUntil("the leader's log", func() bool { return m.replica.Durable() == m.zxid()+zab.Zxid(len(paths)) })
}

// successor waits for a leader other than m.
func (m *member) successor() *member {
	m.runUntil("another leader", func() bool { return m.referee.latestLeader != m })
	return m.leader()
}
