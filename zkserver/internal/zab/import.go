package zab

import "fmt"

// An ensemble can begin from imported state, of which each member holds its own
// copy. The copies may end at different zxids, and need not agree even where
// they do not. They stand in an election like any history. The winner then
// gives its copy a zxid of its own, the new epoch with the counter 0, and so
// every other member finds itself behind and takes a snapshot of that one copy.
// Until a transaction follows, such a history binds its member to no cluster.

// importedCluster marks the id of a cluster that began from imported state.
const importedCluster = 1 << 63

// drawCluster returns the id of a new cluster.
func (l *leader) drawCluster() (id uint64) {
	for id == 0 {
		id = l.cfg.Random() &^ importedCluster
	}
	if l.last() != 0 {
		id |= importedCluster
	}
	return id
}

// adoptImport makes this member's copy the start of the epoch's history.
func (l *leader) adoptImport() {
	start := Entry{Zxid: MakeZxid(l.epoch, 0)}
	if err := l.machine.Apply([]Entry{start}); err != nil {
		l.halt(err)
		return
	}
	l.restartFrom(start.Zxid)
}

// restartFrom replaces the history by a snapshot of the Machine, which stands at z.
func (n *Node) restartFrom(z Zxid) {
	n.history, n.committed = history{base: Entry{Zxid: z}}, z
	n.journal.next.Snapshot, n.journal.next.Prev, n.journal.dirty = n.machine.Snapshot(), z, true
}

// guardsImport turns down an offer that must not replace this member's imported state.
func (f *follower) guardsImport(offer *Message) bool {
	switch {
	case f.last() == 0 || f.cluster() != 0 || f.state.Cluster == offer.Value:
		return false
	case offer.Value&importedCluster == 0:
		f.halt(fmt.Errorf("%w: it holds imported data, and server %d leads an ensemble that began empty", ErrForeign, f.leader.id))
	case offer.Kind != Snap || offer.Zxid <= f.last(): // the zxids of a member's snapshots must rise
		f.startOver()
	default:
		return false
	}
	return true
}
