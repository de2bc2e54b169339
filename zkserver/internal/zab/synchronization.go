package zab

import "fmt"

// The leader offers each follower a starting point (the follower's own last
// transaction, an earlier one, or a snapshot), then the rest of the initial
// history, then NewLeader. The follower holds the offer aside until NewLeader
// and then stores all of it, with the epoch, in one write. A crash leaves it
// with its old history and epoch or with the new ones, never with a mixture.

func (l *leader) synchronize() {
	l.offerEpoch()
	for _, f := range l.learners {
		if f.stage == stageEpochAck {
			l.offerStart(f)
		}
		if f.stage == stageSnapshot {
			l.sendChunks(f)
		}
		if f.stage == stageHistory {
			for f.sent < l.initial {
				l.propose(f, l.initial)
			}
			f.stage, f.sentCommit = stageNewLeader, 0
			l.tell(f, Message{Kind: NewLeader})
		}
	}
	if !l.serving && l.journal.done(l.stored) && l.count((*learner).synced) >= l.quorum() {
		l.establish()
	}
}

func (l *leader) offerStart(f *learner) {
	offer := Message{Kind: Diff, Zxid: l.history.floor(f.claim.last).Zxid, Value: l.state.Cluster}
	f.stage = stageHistory
	switch {
	case f.wantSnapshot || f.claim.last < l.history.base.Zxid || l.tooFarBehind(offer.Zxid):
		offer.Kind, offer.Zxid = Snap, l.committed
		f.stage, f.snapshot = stageSnapshot, l.machine.Snapshot()
	case offer.Zxid < f.claim.last:
		offer.Kind = Trunc
	}
	f.sent, f.acked = offer.Zxid, offer.Zxid
	l.tell(f, offer)
}

// sendChunks keeps only two messages' worth in flight, since encoding a chunk
// holds up the leader's other work.
func (l *leader) sendChunks(f *learner) {
	for f.stage == stageSnapshot && f.chunksInFlight < 2*l.cfg.Limits.Message {
		chunk, last := f.snapshot.Next()
		f.chunksInFlight += int64(len(chunk))
		l.tell(f, Message{Kind: Chunk, Data: chunk})
		if last {
			f.stage, f.snapshot = stageHistory, nil
		}
	}
}

// establish commits the initial history, which a majority now has under this epoch.
func (l *leader) establish() {
	l.commit(l.initial)
	if !l.deposed() {
		l.cfg.Logger.Info("leading", "epoch", l.epoch, "zxid", l.committed)
		l.serve()
	}
}

// offer is the history that a follower has been offered so far.
type offer struct {
	cluster  uint64
	start    Zxid
	restorer Restorer // if the start is a snapshot
	entries  []Entry
	last     Zxid
}

func (f *follower) onOffer(m *Message) {
	f.stage, f.offer = stageHistory, offer{cluster: m.Value, start: m.Zxid, last: m.Zxid}
	switch {
	case f.foreign(m.Value):
		f.haltAsForeign(f.leader, m.Value)
	case f.guardsImport(m):
	case m.Kind == Snap:
		f.cfg.Logger.Info("receiving a snapshot", "leader", f.leader.id, "zxid", m.Zxid)
		f.stage, f.offer.restorer = stageSnapshot, f.machine.Restore()
	case m.Zxid < f.committed:
		f.halt(fmt.Errorf("%w: it has committed zxid %v, which server %d lacks", ErrDiverged, f.committed, f.leader.id))
	case f.history.floor(m.Zxid).Zxid != m.Zxid:
		f.startOver()
	}
}

func (f *follower) onChunk(chunk []byte) {
	done, err := f.offer.restorer.Load(chunk)
	if err != nil {
		f.halt(fmt.Errorf("snapshot from server %d: %w", f.leader.id, err))
		return
	}
	if done {
		f.stage = stageHistory
	}
	f.tell(Message{Kind: AckChunk, Value: uint64(len(chunk))})
}

func (f *follower) onOfferedEntries(m *Message) {
	if m.Zxid != f.offer.last || !continues(m.Zxid, m.Entries) {
		f.startOver()
		return
	}
	for _, e := range m.Entries {
		f.offer.entries, f.offer.last = append(f.offer.entries, e), e.Zxid
	}
}

func (f *follower) onNewLeader() {
	o := f.offer
	if o.restorer != nil {
		o.restorer.Install()
		f.restartFrom(o.start)
	}
	f.history.truncate(o.start)
	// Nothing has been appended since this member last voted or followed.
	f.journal.next.Prev, f.journal.dirty = o.start, true
	for _, e := range o.entries {
		f.append(e)
	}
	f.state.Cluster, f.state.Current = o.cluster, f.epoch
	f.stage, f.stored, f.offer, f.wantSnapshot = stageNewLeader, f.journal.ticket(), offer{}, false
}
