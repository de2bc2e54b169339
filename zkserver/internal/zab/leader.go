package zab

import (
	"slices"
	"time"
)

// leader is a member's state from its election until it steps down.
type leader struct {
	*Node
	since    time.Duration
	epoch    uint32 // 0 until it is chosen
	settled  bool   // discovery is over: this member's history is the epoch's initial one
	stored   ticket // the write that ends the present phase on this member's own disk
	initial  Zxid   // the end of the initial history
	counter  uint32
	learners []*learner
	acks     []Zxid // scratch space
	audit    audit
}

// stage is how far a follower has come in joining. Both sides track it.
type stage uint8

const (
	stageInfo      stage = iota // FollowerInfo sent
	stageEpoch                  // NewEpoch sent
	stageEpochAck               // AckEpoch sent
	stageSnapshot               // Snap sent, and not yet its last chunk
	stageHistory                // Diff, Trunc or the whole snapshot sent
	stageNewLeader              // NewLeader sent
	stageSynced                 // AckNewLeader sent
	stageServing                // UpToDate sent
)

// learner is a leader's view of a follower or an observer.
type learner struct {
	*peer
	attempt uint32
	stage   stage

	joinedAt   time.Duration
	answeredAt time.Duration
	waitingAt  time.Duration // when it last had nothing to acknowledge, or acknowledged something

	accepted     uint32
	claim        claim
	promised     bool
	wantSnapshot bool

	snapshot       Chunks
	chunksInFlight int64

	sent, acked Zxid
	sentCommit  Zxid
	caughtUp    Zxid // it may serve once it has been told that this is committed
}

func (n *Node) lead() {
	n.leader = &leader{Node: n, since: n.now}
	n.announce()
}

// deposed reports whether the member has left this role.
func (l *leader) deposed() bool { return l.leader != l }

func (l *leader) tell(f *learner, m Message) {
	m.Attempt = f.attempt
	l.send(f.peer, m)
}

func (l *leader) forget(p *peer) {
	l.learners = slices.DeleteFunc(l.learners, func(f *learner) bool { return f.peer == p })
}

func (l *leader) dismiss(f *learner, reason string) {
	l.cfg.Logger.Warn("dismissing a follower", "server", f.id, "reason", reason)
	l.tell(f, Message{Kind: Dismiss})
	l.forget(f.peer)
}

// count returns the number of voting learners that pass a test, plus the leader.
func (l *leader) count(test func(*learner) bool) int {
	count := 1
	for _, f := range l.learners {
		if f.voter && test(f) {
			count++
		}
	}
	return count
}

func (f *learner) synced() bool { return f.stage >= stageSynced }

func (l *leader) receive(p *peer, m *Message) {
	if m.Kind == FollowerInfo {
		l.onFollowerInfo(p, m)
		return
	}
	i := slices.IndexFunc(l.learners, func(f *learner) bool { return f.peer == p && f.attempt == m.Attempt })
	if i < 0 {
		return
	}
	f := l.learners[i]
	f.answeredAt = l.now
	switch {
	case m.Kind == AckEpoch && f.stage == stageEpoch:
		f.stage, f.claim, f.promised, f.wantSnapshot = stageEpochAck, claim{m.Epoch, m.Zxid}, m.Promised, m.WantSnapshot
	case m.Kind == AckChunk:
		f.chunksInFlight -= int64(m.Value)
	case m.Kind == AckNewLeader && f.stage == stageNewLeader && m.Zxid <= f.sent:
		f.stage, f.acked, f.waitingAt, f.caughtUp = stageSynced, m.Zxid, l.now, max(l.committed, l.initial)
	case m.Kind == Ack && f.synced() && m.Zxid <= f.sent:
		f.acked, f.waitingAt = m.Zxid, l.now
	case m.Kind == Pong:
		l.onPong(f, m)
	case m.Kind == Forward && f.stage == stageServing:
		l.machine.Forwarded(m.Data)
	default:
		l.dismiss(f, "it sent a message out of turn")
	}
}

func (l *leader) advance() {
	if !l.settled {
		l.discover()
	}
	if l.settled {
		l.synchronize()
	}
	if l.serving {
		l.broadcast()
	}
	if !l.deposed() && !l.hasMajority() {
		l.look("this leader has no majority")
	}
}

// hasMajority reports whether enough voters are, or can still come, in step.
func (l *leader) hasMajority() bool {
	switch {
	case l.serving:
		return l.count((*learner).synced) >= l.quorum()
	case l.settled:
		return l.supporters() >= l.quorum()
	}
	useless := l.count(func(f *learner) bool { return f.stage == stageEpochAck && !l.endorsedBy(f) }) - 1
	return l.supporters()-useless >= l.quorum()
}

func (l *leader) beat() {
	switch {
	case len(l.cfg.Voters) == 1: // nobody could do better
	case !l.serving && l.now-l.since > l.cfg.initTimeout():
		l.look("no majority joined within initLimit")
		return
	case l.journal.busy() && l.now-l.journal.since > l.cfg.syncTimeout():
		l.look("this leader's disk has stalled for syncLimit")
		return
	}
	l.audit = audit{zxid: l.committed, digests: map[ID]uint64{l.cfg.Self: l.machine.Digest()}}
	for _, f := range slices.Clone(l.learners) {
		if reason := l.overdue(f); reason != "" {
			l.dismiss(f, reason)
		} else {
			l.tell(f, Message{Kind: Ping})
		}
	}
}

func (l *leader) overdue(f *learner) (reason string) {
	switch {
	case !f.synced():
		if l.now-f.joinedAt > l.cfg.initTimeout() {
			return "it did not catch up within initLimit"
		}
	case l.now-f.answeredAt > l.cfg.syncTimeout():
		return "it was silent for syncLimit"
	case f.acked < f.sent && l.now-f.waitingAt > l.cfg.syncTimeout():
		return "it acknowledged nothing for syncLimit"
	}
	return ""
}

// oldestNeeded returns the zxid after which the history is still of use to a learner.
func (l *leader) oldestNeeded() Zxid {
	oldest := l.committed
	for _, f := range l.learners {
		if f.stage >= stageSnapshot {
			oldest = min(oldest, f.acked)
		}
	}
	return oldest
}

// Learners counts the members that follow a leader.
type Learners struct{ All, SyncedVoters, SyncedObservers int }

// Learners returns the counts, which are zero unless this member leads.
func (n *Node) Learners() (counts Learners) {
	if n.leader == nil {
		return counts
	}
	for _, f := range n.leader.learners {
		counts.All++
		if f.synced() && f.voter {
			counts.SyncedVoters++
		} else if f.synced() {
			counts.SyncedObservers++
		}
	}
	return counts
}
