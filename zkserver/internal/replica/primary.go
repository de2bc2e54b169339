package replica

import (
	"time"

	"github.com/zookit/zookit/zkserver/internal/tree"
)

// primary does what only the leader does, for one epoch.
type primary struct {
	*Replica
	planner   *tree.Planner
	sessions  *sessionClock
	forwarded tree.RequestDecoder
	reapedAt  time.Duration
	slab      []byte // transactions are cut from slabs, to save an allocation each
}

const (
	maxSlab = 64 << 10
	// maxReaped is how many nodes one heartbeat deletes, so that clients are not held up.
	maxReaped = 10_000
)

func newPrimary(r *Replica) *primary {
	p := &primary{
		Replica:  r,
		planner:  tree.NewPlanner(r.tree, r.cfg.Rules, r.cfg.Random),
		sessions: newSessionClock(r.now.Elapsed, r.cfg.Zab.Tick),
		reapedAt: r.now.Elapsed,
	}
	// When a client was last heard died with the last leader: every session starts afresh.
	r.tree.Sessions(func(id int64, timeout int32) { p.sessions.set(id, timeout, r.now.Elapsed) })
	// This shows the new epoch in every member's zxid, and binds each to the cluster.
	p.propose(func(at tree.Stamp) []byte { return p.planner.Inaugurate(at, r.cfg.Membership) })
	return p
}

// propose proposes the transaction that plan returns, if any.
func (p *primary) propose(plan func(tree.Stamp) []byte) {
	zxid, ok := p.NextZxid()
	if !ok {
		return
	}
	txn := plan(tree.Stamp{Zxid: int64(zxid), Time: p.now.Wall})
	if txn == nil {
		return
	}
	if len(txn) > cap(p.slab) {
		p.slab = make([]byte, 0, max(len(txn), min(int(p.cfg.Zab.Limits.Message), maxSlab)))
	}
	kept := append(p.slab, txn...) //nolint:gocritic // the rest of the slab is kept apart
	p.slab = kept[len(kept):]
	p.Propose(kept)
}

func (p *primary) handle(request *tree.Request) {
	p.propose(func(at tree.Stamp) []byte {
		txn, genuine := p.planner.Plan(at, request)
		// So a session outlives the sending of any committed request by its whole timeout.
		if genuine {
			p.sessions.touch(request.Session, p.now.Elapsed)
		}
		return txn
	})
}

func (p *primary) beat(active []int64) {
	now := p.now.Elapsed
	for _, session := range active {
		p.sessions.touch(session, now)
	}
	for _, session := range p.sessions.expired(now) {
		p.propose(func(at tree.Stamp) []byte { return p.planner.Expire(at, session) })
	}
	if now-p.reapedAt >= p.cfg.ContainerInterval {
		due := p.planner.Due(p.now.Wall, maxReaped)
		if len(due) < maxReaped {
			p.reapedAt = now
		}
		for _, path := range due {
			p.propose(func(at tree.Stamp) []byte { return p.planner.Reap(at, path) })
		}
	}
}
