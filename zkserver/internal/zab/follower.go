package zab

import (
	"fmt"
	"time"
)

// follower is the state of a voter or an observer during one attempt to follow.
type follower struct {
	*Node
	leader  *peer
	attempt uint32
	stage   stage
	since   time.Duration
	heardAt time.Duration
	epoch   uint32
	stored  ticket // the write that the next acknowledgement waits for
	acked   Zxid
	offer   offer
}

func (n *Node) follow(leader *peer) {
	n.attempts++
	n.follower = &follower{Node: n, leader: leader, attempt: n.attempts, since: n.now, heardAt: n.now}
	n.announce()
	n.follower.tell(Message{Kind: FollowerInfo, Epoch: n.state.Accepted})
}

func (f *follower) tell(m Message) {
	m.Attempt = f.attempt
	f.send(f.leader, m)
}

func (f *follower) receive(m *Message) {
	f.heardAt = f.now
	switch {
	case m.Kind == NewEpoch && f.stage == stageInfo:
		f.onNewEpoch(m.Epoch)
	case (m.Kind == Diff || m.Kind == Trunc || m.Kind == Snap) && f.stage == stageEpochAck:
		f.onOffer(m)
	case m.Kind == Chunk && f.stage == stageSnapshot:
		f.onChunk(m.Data)
	case m.Kind == Propose && f.stage == stageHistory:
		f.onOfferedEntries(m)
	case m.Kind == NewLeader && f.stage == stageHistory:
		f.onNewLeader()
	case m.Kind == Propose && f.stage >= stageNewLeader:
		f.onPropose(m)
	case m.Kind == UpToDate && f.stage == stageSynced:
		f.stage = stageServing
		f.cfg.Logger.Info("following", "leader", f.leader.id, "epoch", f.epoch, "zxid", f.committed)
		f.serve()
	case m.Kind == Ping:
		f.tell(Message{Kind: Pong, Zxid: f.committed, Value: f.machine.Digest()})
	case m.Kind == Diverged:
		f.halt(fmt.Errorf("%w at zxid %v", ErrDiverged, m.Zxid))
	case m.Kind == Dismiss:
		f.look("the leader dismissed this server")
	default:
		f.look("the leader sent a message out of turn")
	}
}

// advance sends the acknowledgement whose write has reached the disk.
func (f *follower) advance() {
	switch {
	case !f.journal.done(f.stored):
	case f.stage == stageEpoch:
		f.ackEpoch()
	case f.stage == stageNewLeader:
		f.stage, f.acked = stageSynced, f.journal.durable
		f.tell(Message{Kind: AckNewLeader, Zxid: f.acked})
	case f.stage >= stageSynced && f.acked < f.journal.durable:
		f.acked = f.journal.durable
		f.tell(Message{Kind: Ack, Zxid: f.acked})
	}
}

func (f *follower) beat() {
	switch {
	case f.now-f.heardAt > f.cfg.syncTimeout():
		f.leader.ballot = nil
		f.look("the leader was silent for syncLimit")
	case f.stage < stageSynced && f.now-f.since > f.cfg.initTimeout():
		f.look("this server did not catch up within initLimit")
	}
}

// startOver leaves a leader whose transactions do not fit this history, and
// asks for a snapshot next time.
func (f *follower) startOver() {
	f.wantSnapshot = true
	f.look("the leader's transactions do not continue this server's")
}
