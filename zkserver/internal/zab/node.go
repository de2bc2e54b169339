package zab

import (
	"slices"
	"time"
)

// Node is one member. It is not safe for concurrent use. Its driver calls
// Tick, then any of the other inputs, then Flush.
type Node struct {
	cfg     Config
	machine Machine
	network Network
	peers   []*peer
	out     Message // the message being sent, here so that it is not allocated

	now, started, lastBeat time.Duration

	state     State
	history   history
	committed Zxid // and applied
	journal   journal

	leader       *leader   // while Leading
	follower     *follower // while Following
	serving      bool
	announced    Ballot
	attempts     uint32
	wantSnapshot bool // set when a leader's transactions did not fit this history
	err          error
}

// peer is what a member knows of another.
type peer struct {
	id        ID
	voter     bool
	linked    bool
	ballot    *Ballot // nil unless the peer is linked and was heard lately
	heardAt   time.Duration
	everHeard bool
}

// New returns a member that is Looking. The machine holds the state at
// stored.Base; New applies what is known to be committed after that.
func New(cfg Config, stored Stored, machine Machine, network Network, now time.Duration) *Node {
	n := &Node{cfg: cfg, machine: machine, network: network, state: stored.State, now: now, started: now, lastBeat: now}
	for _, id := range slices.Concat(cfg.Voters, cfg.Observers) {
		if id != cfg.Self {
			n.peers = append(n.peers, &peer{id: id, voter: slices.Contains(cfg.Voters, id)})
		}
	}
	n.history.base.Zxid, n.committed = stored.Base, stored.Base
	for _, e := range stored.Entries {
		n.history.append(e)
	}
	n.journal.durable, n.journal.next.Prev = n.last(), n.last()
	n.commit(stored.Committed)
	return n
}

// Err returns why the member has stopped for good, or nil.
func (n *Node) Err() error { return n.err }

// Leader returns the leader under which this member serves, or Nobody.
func (n *Node) Leader() ID {
	if !n.serving {
		return Nobody
	}
	return n.ballot().Vote
}

// State returns the member's epochs and cluster.
func (n *Node) State() State { return n.state }

// Durable returns the end of the history on disk.
func (n *Node) Durable() Zxid { return n.journal.durable }

// Retained returns the bytes of history that are held in memory.
func (n *Node) Retained() int64 { return n.history.last().end - n.history.base.end }

// Heartbeat returns the time between heartbeats. Given a Tick at least that
// often, there are at least two in a tick.
func (c *Config) Heartbeat() time.Duration { return c.Tick / 4 }

func (c *Config) initTimeout() time.Duration { return time.Duration(c.InitLimit) * c.Tick }
func (c *Config) syncTimeout() time.Duration { return time.Duration(c.SyncLimit) * c.Tick }

// Tick tells the time on a monotonic clock, and reports whether a heartbeat fell due.
func (n *Node) Tick(now time.Duration) (beat bool) {
	n.now = now
	if n.err != nil || now-n.lastBeat < n.cfg.Heartbeat() {
		return false
	}
	n.lastBeat = now
	for _, p := range n.peers {
		if now-p.heardAt > n.cfg.syncTimeout() {
			p.ballot = nil
		}
	}
	if n.leader != nil {
		n.leader.beat()
	} else if n.follower != nil {
		n.follower.beat()
	}
	n.journal.sealIfIdle(now, n.cfg.Heartbeat())
	n.announce()
	return true
}

// Connected says that there is a new link to a member.
func (n *Node) Connected(id ID) {
	n.Disconnected(id)
	if p := n.peer(id); p != nil && n.err == nil {
		p.linked = true
		n.send(p, Message{Kind: Announce, Ballot: n.ballot()})
	}
}

// Disconnected says that the link to a member is gone.
func (n *Node) Disconnected(id ID) {
	if p := n.peer(id); p != nil {
		p.linked, p.ballot = false, nil
		n.reconsider(p)
	}
}

// Receive takes a message that came over the present link to a member.
func (n *Node) Receive(from ID, m *Message) {
	p := n.peer(from)
	if p == nil || n.err != nil {
		return
	}
	p.heardAt = n.now
	switch {
	case m.Kind == Announce:
		n.hear(p, m.Ballot)
	case n.leader != nil:
		n.leader.receive(p, m)
	case n.follower != nil && n.follower.leader == p && n.follower.attempt == m.Attempt:
		n.follower.receive(m)
	}
}

// Synced says that the write that Flush last returned is on disk.
func (n *Node) Synced() { n.journal.finish() }

// Flush acts on the inputs since the last call. It returns a write for the
// disk, or nil. The write is valid, and no other is returned, until Synced.
func (n *Node) Flush() *Write {
	n.advance()
	if n.role() == Looking && n.err == nil {
		n.elect()
		n.advance()
	}
	if n.err != nil {
		return nil
	}
	if n.ballot() != n.announced {
		n.announce()
	}
	n.trimHistory()
	return n.journal.start(n.now, n.state, n.committed)
}

func (n *Node) advance() {
	if n.leader != nil {
		n.leader.advance()
	} else if n.follower != nil {
		n.follower.advance()
	}
}

func (n *Node) role() Role {
	switch {
	case n.leader != nil:
		return Leading
	case n.follower != nil:
		return Following
	}
	return Looking
}

func (n *Node) peer(id ID) *peer {
	for _, p := range n.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (n *Node) quorum() int { return len(n.cfg.Voters)/2 + 1 }
func (n *Node) last() Zxid  { return n.history.last().Zxid }

func (n *Node) send(to *peer, m Message) {
	if to.linked {
		n.out = m
		n.network.Send(to.id, &n.out)
		n.out = Message{}
	}
}

func (n *Node) setState(s State) {
	if s != n.state {
		n.state, n.journal.dirty = s, true
	}
}

func (n *Node) append(e Entry) {
	n.history.append(e)
	n.journal.append(e)
}

// commit applies the history up to z.
func (n *Node) commit(z Zxid) {
	if z <= n.committed {
		return
	}
	entries := n.history.between(n.committed, z)
	n.committed = z
	if err := n.machine.Apply(entries); err != nil {
		n.halt(err)
	}
}

func (n *Node) trimHistory() {
	end := n.history.floor(n.committed).end - n.cfg.Limits.History
	if n.leader != nil {
		end = min(end, n.history.floor(n.leader.oldestNeeded()).end)
	}
	n.history.forget(end)
}

func (n *Node) serve() {
	n.serving = true
	n.machine.Serve(n.role())
}

// halt stops the member for good.
func (n *Node) halt(err error) {
	if n.err == nil {
		n.err = err
		n.look(err.Error())
	}
}
