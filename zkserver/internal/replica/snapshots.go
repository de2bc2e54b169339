package replica

import (
	"time"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

// SnapshotPolicy says when a snapshot is due. The zero value takes none.
type SnapshotPolicy struct {
	Interval time.Duration // this long after the last one, if anything was logged
	Bytes    int64         // or after this much log
	Count    int           // or after this many transactions
	// Scale raises Count to the number of nodes, so that the cost of snapshots
	// for each transaction does not grow with the tree.
	Scale bool
}

// Snapshot is the committed state at one zxid, to be saved.
type Snapshot struct {
	Zxid    zab.Zxid
	Cluster uint64
	Chunks  zab.Chunks
}

// savedChunk takes a disk about as long as one small write to the log.
const savedChunk = 64 << 10

type snapshotter struct {
	policy       SnapshotPolicy
	since        time.Duration
	transactions int
	bytes        int64
	frozen       *Snapshot // waiting for the log to reach it
	saving       bool
}

func (s *snapshotter) count(e zab.Entry) {
	s.transactions++
	s.bytes += int64(len(e.Data))
}

func (s *snapshotter) due(now time.Duration, nodes int) bool {
	p := s.policy
	if p == (SnapshotPolicy{}) || s.transactions == 0 || s.frozen != nil || s.saving {
		return false
	}
	if p.Scale {
		p.Count = max(p.Count, nodes)
	}
	return s.transactions >= p.Count || s.bytes >= p.Bytes || now-s.since >= p.Interval
}

func (r *Replica) dueSnapshot() *Snapshot {
	s := &r.snapshots
	if r.Err() != nil {
		return nil
	}
	if r.term != 0 && s.due(r.now.Elapsed, r.tree.NodeCount()) {
		s.frozen = &Snapshot{zab.Zxid(r.tree.Zxid()), r.State().Cluster, r.freeze(min(savedChunk, r.cfg.Zab.Limits.Message))}
		s.since, s.transactions, s.bytes = r.now.Elapsed, 0, 0
	}
	// A follower may apply ahead of its own disk, but recovery takes a
	// snapshot that is ahead of the log as a sign that log was lost.
	if s.frozen == nil || s.frozen.Zxid > r.Durable() {
		return nil
	}
	snapshot := s.frozen
	s.frozen, s.saving = nil, true
	return snapshot
}

// SnapshotSaved says that the snapshot that Flush last returned is on disk.
func (r *Replica) SnapshotSaved() { r.snapshots.saving = false }
