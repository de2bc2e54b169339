package tree

import (
	"crypto/subtle"
	"math"
	"math/rand/v2"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

const (
	// maxExpansion bounds by how much a multi outgrows its request, which it can
	// when the scheme auth is expanded.
	maxExpansion = 4 << 20
	maxParts     = 1 << 20
)

// Rules are the choices that a Planner leaves to its server.
type Rules struct {
	NoTTL         bool // refuse to create nodes with a TTL
	EnforceQuotas bool
	// OverQuota is told, if quotas are enforced, of a write that takes a path past a soft limit.
	OverQuota func(path string)
}

// Planner turns requests into transactions, for one leader in one epoch. It
// judges each against the tree and all that it has planned before. A refused
// request becomes a transaction too, so that a refusal is as well confirmed as
// a write.
//
// The transaction that a method returns is valid until the next call.
type Planner struct {
	pending
	rules   Rules
	random  *rand.Rand
	time    int64
	txn     wire.Encoder
	in      wire.Decoder
	session int64
	client  []acl.Identity
}

// Stamp is a transaction's place in the log, and its time in milliseconds.
type Stamp struct{ Zxid, Time int64 }

// NewPlanner returns a Planner for a tree that has applied the whole log.
func NewPlanner(t *Tree, rules Rules, random *rand.Rand) *Planner {
	return &Planner{pending: pending{tree: t, young: newGeneration(), old: newGeneration()}, rules: rules, random: random}
}

func (p *Planner) start(at Stamp, tag uint64, multi bool) {
	p.begin(at.Zxid)
	p.time = at.Time
	p.txn.Truncate(0)
	header{tag, at.Time, multi}.encode(&p.txn)
}

// Plan returns the transaction for a client's request, and whether the request
// came from the present holder of an open session.
func (p *Planner) Plan(at Stamp, r *Request) (txn []byte, genuine bool) {
	p.start(at, r.Tag, r.Op == wire.OpMulti)
	p.in, p.session, p.client = wire.NewDecoder(r.Body), r.Session, r.Client
	headerSize := len(p.txn)

	var refused refusal
	if refused.code = p.admit(at, r); refused.code == wire.OK {
		genuine = true
		refused = p.plan(r.Op)
	}
	if refused.code != wire.OK {
		p.rollBack()
		p.txn.Truncate(headerSize)
		p.step(stepFail)
		p.txn.Int32(int32(refused.code))
		p.txn.Int32(refused.culprit)
		p.txn.Int32(refused.parts)
	}
	return p.txn, genuine
}

// refusal is why a request fails, and for a multi at which of how many parts.
type refusal struct {
	code           wire.Code
	culprit, parts int32
}

func (p *Planner) step(s step) { p.txn.Byte(byte(s)) }

// admit checks the request's session, and opens or resumes it for OpConnect.
// Once a session has moved, what its old connection sent can never take effect.
func (p *Planner) admit(at Stamp, r *Request) wire.Code {
	if r.Op == wire.OpConnect {
		return p.connect(at, r.Session)
	}
	switch s := p.pending.session(r.Session); {
	case !s.open:
		return wire.SessionExpired
	case s.attached != r.Attached:
		return wire.SessionMoved
	}
	return wire.OK
}

func (p *Planner) connect(at Stamp, id int64) wire.Code {
	asked := decodeConnectBody(&p.in)
	if p.in.Err() != nil || asked.timeout <= 0 {
		return wire.MarshallingError
	}
	if id == 0 {
		for id == 0 || p.pending.session(id).open {
			id = p.random.Int64N(math.MaxInt64)
		}
	} else if s := p.pending.session(id); !s.open || subtle.ConstantTimeCompare(s.secret[:], asked.secret[:]) == 0 {
		return wire.SessionExpired
	}
	asked.attached = at.Zxid
	p.setSession(id, pendingSession{asked, true})
	p.step(stepConnect)
	p.txn.Int64(id)
	p.txn.Raw(ConnectBody(asked.timeout, asked.secret))
	return wire.OK
}

func (p *Planner) plan(op wire.Op) refusal {
	switch op {
	case wire.OpConnect:
		return refusal{}
	case wire.OpCloseSession:
		p.closeSession(p.session)
		return refusal{}
	case wire.OpMulti:
		return p.multi()
	}
	w := decodeWrite(op, &p.in)
	if p.in.Err() != nil {
		return refusal{code: wire.MarshallingError}
	}
	return refusal{code: p.write(&w)}
}

func (p *Planner) multi() (refused refusal) {
	maxTransaction := len(p.in.Rest()) + maxExpansion
	for op, more := p.in.MultiHeader(); more; op, more = p.in.MultiHeader() {
		w := decodePart(op, &p.in)
		if refused.code == wire.OK && p.in.Err() == nil {
			refused.code, refused.culprit = p.write(&w), refused.parts
			if len(p.txn) > maxTransaction {
				refused.code = wire.BadArguments
			}
		}
		refused.parts++
	}
	if p.in.Err() != nil {
		return refusal{code: wire.MarshallingError}
	}
	if refused.parts > maxParts {
		return refusal{code: wire.BadArguments}
	}
	return refused
}

func (p *Planner) closeSession(id int64) {
	for _, path := range p.maybeOwnedBy(id) {
		if n := p.node(path); n.exists && n.session() == id {
			p.unlink(path)
		}
	}
	p.setSession(id, pendingSession{})
	p.step(stepCloseSession)
	p.txn.Int64(id)
}

// Inaugurate returns an epoch's first transaction. Its only effect is to put
// the membership in /zookeeper/config, if that has changed.
func (p *Planner) Inaugurate(at Stamp, membership string) []byte {
	p.start(at, 0, false)
	if n := p.tree.byPath[configPath]; n != nil && n.data != membership {
		p.planSetData(configPath, p.node(configPath), []byte(membership))
	}
	return p.txn
}

// Expire returns the transaction that ends a session, or nil if one is planned.
func (p *Planner) Expire(at Stamp, id int64) []byte {
	if !p.pending.session(id).open {
		return nil
	}
	p.start(at, 0, false)
	p.closeSession(id)
	return p.txn
}

// Due returns up to limit paths to try Reap on: containers whose last child has
// gone, and childless nodes that have not been changed for their TTL.
func (p *Planner) Due(now int64, limit int) (paths []string) {
	p.tree.doomed.Scan(func(d doom) bool {
		if d.due < now {
			paths = append(paths, d.path)
		}
		return d.due < now && len(paths) < limit
	})
	return paths
}

// Reap returns the transaction that deletes a node, or nil if it is no longer due.
func (p *Planner) Reap(at Stamp, path string) []byte {
	n := p.node(path)
	if due, ok := n.due(); !ok || due >= at.Time {
		return nil
	}
	p.start(at, 0, false)
	p.planDelete(path)
	return p.txn
}
