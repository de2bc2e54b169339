package replica

import (
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Barrier tells when a replica has applied every write that was acknowledged,
// anywhere, before it was raised.
type Barrier struct {
	replica *Replica
	term    Term
	passed  bool
}

// RaiseBarrier submits a sync of no session. Its refusal is confirmed like any write.
func (r *Replica) RaiseBarrier() *Barrier {
	b := &Barrier{replica: r, term: r.term}
	r.Submit(r.term, &tree.Request{Op: wire.OpSync}, b)
	return b
}

// Answer implements Caller.
func (b *Barrier) Answer(int64, wire.Code, []byte) { b.passed = true }

// Passed reports whether the replica has caught up.
func (b *Barrier) Passed() bool { return b.passed }

// Failed reports that there was no term, or that it has ended.
func (b *Barrier) Failed() bool { return b.term == 0 || b.term != b.replica.term }
