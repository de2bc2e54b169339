package zab

import "slices"

// NextZxid returns the zxid that Propose would give. It fails unless this
// member leads, and when the epoch has run out of zxids; the leader then
// commits what it has and steps down, and a new epoch begins.
func (n *Node) NextZxid() (_ Zxid, ok bool) {
	l := n.leader
	if l == nil || !n.serving || l.counter == n.cfg.Limits.Counter {
		return 0, false
	}
	return MakeZxid(l.epoch, l.counter+1), true
}

// Propose adds a transaction, once NextZxid has succeeded. It keeps data.
func (n *Node) Propose(data []byte) {
	n.leader.counter++
	n.append(Entry{Zxid: MakeZxid(n.leader.epoch, n.leader.counter), Data: data})
}

// Forward sends a payload from a follower that serves to its leader's Machine.
func (n *Node) Forward(payload []byte) {
	if n.follower != nil && n.serving {
		n.follower.tell(Message{Kind: Forward, Data: payload})
	}
}

func (l *leader) broadcast() {
	l.commit(l.acknowledged())
	if l.deposed() {
		return
	}
	for _, f := range slices.Backward(l.learners) {
		switch {
		case f.stage < stageSnapshot:
		case l.tooFarBehind(f.acked):
			l.dismiss(f, "it is too far behind")
		case f.stage >= stageNewLeader:
			l.replicate(f)
		}
	}
	if l.counter == l.cfg.Limits.Counter && l.committed == l.last() {
		l.look("the epoch has run out of zxids")
	}
}

func (l *leader) tooFarBehind(z Zxid) bool {
	return l.history.size(z, l.committed) > l.cfg.Limits.Backlog
}

// acknowledged returns how far the history is on the disks of a majority. That
// must include the leader's, or its unwritten transactions could pile up.
func (l *leader) acknowledged() Zxid {
	l.acks = append(l.acks[:0], l.journal.durable)
	for _, f := range l.learners {
		if f.voter && f.synced() {
			l.acks = append(l.acks, min(f.acked, l.journal.durable))
		}
	}
	if len(l.acks) < l.quorum() {
		return l.committed
	}
	slices.Sort(l.acks)
	return l.acks[len(l.acks)-l.quorum()]
}

// replicate sends a learner the proposals that its window has room for, and the
// commits. It does not wait for the leader's own disk.
func (l *leader) replicate(f *learner) {
	for f.sent < l.last() && l.history.size(f.acked, f.sent) < l.cfg.Limits.Window {
		l.propose(f, l.last())
	}
	if f.sentCommit < min(l.committed, f.sent) {
		l.propose(f, f.sent)
	}
	if f.stage == stageSynced && f.sentCommit >= f.caughtUp {
		f.stage = stageServing
		l.tell(f, Message{Kind: UpToDate})
	}
}

// propose sends one message of the learner's next entries, up to limit.
func (l *leader) propose(f *learner, limit Zxid) {
	m := Message{Kind: Propose, Zxid: f.sent}
	if f.acked == f.sent {
		f.waitingAt = l.now
	}
	if f.sent < limit {
		m.Entries = firstBytes(l.history.between(f.sent, limit), l.cfg.Limits.Message)
		f.sent = m.Entries[len(m.Entries)-1].Zxid
	}
	f.sentCommit = min(l.committed, f.sent)
	m.Commit = f.sentCommit
	l.tell(f, m)
}

func (f *follower) onPropose(m *Message) {
	if m.Zxid != f.last() || !continues(m.Zxid, m.Entries) {
		f.startOver()
		return
	}
	for _, e := range m.Entries {
		f.append(e)
	}
	f.commit(min(m.Commit, f.last()))
}
