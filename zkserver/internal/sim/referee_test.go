package sim

import (
	"bytes"
	"time"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

// referee watches every step, from outside the code under test.
type referee struct {
	*world
	proposed     map[zab.Zxid]proposal
	committed    map[zab.Zxid]bool // the one history that every member must apply
	tip          zab.Zxid          // its end
	digests      map[zab.Zxid]uint64
	leaders      map[uint32]zab.ID
	latestLeader *member
	latestEpoch  uint32

	acknowledged zab.Zxid                // the latest transaction of which a client was told
	created      []string                // nodes that clients were told exist, and that nobody deletes
	vouched      map[int64]time.Duration // until when each session is sure to last
	closing      map[int64]bool          // sessions whose client has asked to close them

	reached map[string]int // how often rare things happened
}

type proposal struct {
	prev zab.Zxid
	data []byte
}

func newReferee(w *world) referee {
	return referee{
		world: w, proposed: map[zab.Zxid]proposal{}, committed: map[zab.Zxid]bool{0: true}, digests: map[zab.Zxid]uint64{},
		leaders: map[uint32]zab.ID{}, vouched: map[int64]time.Duration{}, closing: map[int64]bool{}, reached: map[string]int{},
	}
}

// sawWrite checks that a zxid stands for one transaction after one history.
func (r *referee) sawWrite(m *member, w *zab.Write) {
	prev := w.Prev
	for _, e := range w.Entries {
		if known, ok := r.proposed[e.Zxid]; ok && (known.prev != prev || !bytes.Equal(known.data, e.Data)) {
			r.failf("member %d logs a second transaction %v", m.id, e.Zxid)
		}
		r.proposed[e.Zxid], prev = proposal{prev, e.Data}, e.Zxid
	}
}

var milestones = map[zab.Kind]string{zab.Diff: "a DIFF", zab.Trunc: "a TRUNC", zab.Snap: "a SNAP", zab.Dismiss: "a follower dismissed"}

func (r *referee) sawMessage(from *member, to zab.ID, m *zab.Message) {
	if m.Kind == zab.Announce || m.Kind == zab.Ping || m.Kind == zab.Pong {
		return
	}
	if name, ok := milestones[m.Kind]; ok {
		r.reached[name]++
	}
	if r.trace != nil {
		r.tracef("%d to %d: kind %d, epoch %d, zxid %v, commit %v, %d entries", from.id, to, m.Kind, m.Epoch, m.Zxid, m.Commit, len(m.Entries))
	}
}

// inspect checks a member after each of its steps.
func (r *referee) inspect(m *member) {
	if m.foreign {
		r.require(!m.serving(), "a stranger never serves")
		return
	}
	if m.replica.State().Cluster == 0 || m.zxid().Counter() == 0 { // nothing, or a mere copy of imported state
		r.require(m.importable == 0 || m.has(importedPath), "imported state is kept")
	} else {
		r.commit(m, m.zxid())
	}
	if m.replica.State().Cluster == 0 {
		return
	}
	if digest, ok := r.digests[m.zxid()]; !ok {
		r.digests[m.zxid()] = m.tree.Digest()
	} else if digest != m.tree.Digest() && !m.mayHalt {
		r.failf("member %d has another tree at %v", m.id, m.zxid())
	}
	if m.replica.Leader() != m.id {
		return
	}
	epoch := m.replica.State().Current
	if other, ok := r.leaders[epoch]; ok && other != m.id {
		r.failf("members %d and %d both lead epoch %d", other, m.id, epoch)
	}
	r.leaders[epoch] = m.id
	if epoch > r.latestEpoch {
		r.latestEpoch, r.latestLeader = epoch, m
	}
}

// commit checks that what a member has applied lies on, or extends, the one history.
func (r *referee) commit(m *member, applied zab.Zxid) {
	z := applied
	for ; z > r.tip; z = r.proposed[z].prev {
		r.committed[z] = true
	}
	if !r.committed[z] || (applied > r.tip && z != r.tip) {
		r.failf("member %d has applied %v, whose history parts from that of the committed %v", m.id, applied, r.tip)
	}
	if applied > r.tip && applied.Counter() == r.limits.Counter {
		r.reached["an epoch out of zxids"]++
	}
	r.tip = max(r.tip, applied)
}

// sawSession checks that a session which has ended was due to.
func (r *referee) sawSession(m *member, id int64) {
	open := false
	m.tree.Sessions(func(other int64, _ int32) { open = open || other == id })
	if until, ok := r.vouched[id]; ok && !open && !r.closing[id] {
		if r.now < until {
			r.failf("session %#x has expired, though it was sure to last until %v", id, until)
		}
		r.reached["a session expired"]++
		delete(r.vouched, id)
	}
}

// audit checks a member that has converged against what clients were told.
func (r *referee) audit(m *member) {
	for _, path := range r.created {
		if !m.has(path) {
			r.failf("member %d has lost %s, whose creation was acknowledged", m.id, path)
		}
	}
}
