// Package replica is all of a server that decides anything: it joins the
// broadcast to the tree, routes replies, expires sessions, reaps containers
// and schedules snapshots. Like package zab it is pure, so the server and the
// simulator drive the same code.
package replica

import (
	"math/rand/v2"
	"time"

	"github.com/zookit/zookit/zkserver/internal/fifo"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// Config describes a replica.
type Config struct {
	Zab               zab.Config // its Random is set here
	Snapshots         SnapshotPolicy
	ContainerInterval time.Duration // between rounds of deleting containers and nodes past their TTL
	Rules             tree.Rules
	Membership        string // the data of /zookeeper/config
	Random            *rand.Rand
}

// Time is a reading of both clocks.
type Time struct {
	Elapsed time.Duration // monotonic: times sessions and peers
	Wall    int64         // milliseconds since 1970: only ever stamped on nodes
}

// Term numbers a replica's unbroken spells of service. It is 0 between them.
type Term uint64

// Clients is the side of a server that faces clients. Its methods must not
// block or call the Replica.
type Clients interface {
	// SetTerm starts or ends a term. Requests of an ended term get no answer.
	SetTerm(Term)
	// Notify reports a transaction's events, before its answer. Like Answer
	// and SessionChanged, it is called with the tree's write lock held.
	Notify(zxid int64, events []tree.Event)
	// SessionChanged says, after the answer, that the transaction zxid closed
	// a session or gave it to a connection.
	SessionChanged(session, zxid int64)
	// ActiveSessions appends the sessions heard from since the last call.
	ActiveSessions([]int64) []int64
}

// Caller awaits the answers to its requests, which come in order.
type Caller interface {
	Answer(zxid int64, code wire.Code, body []byte)
}

// Work is what a replica wants of the disk. The two can run at the same time.
type Work struct {
	Write    *zab.Write // report with Synced
	Snapshot *Snapshot  // report with SnapshotSaved
}

// Replica is not safe for concurrent use. Its driver calls Tick, then any of
// the other inputs, then Flush.
type Replica struct {
	*zab.Node
	cfg     Config
	tree    *tree.Tree
	clients Clients
	now     Time

	term, terms Term
	primary     *primary // while leading

	waiting fifo.Queue[waiter]
	headTag uint64 // the tag of the first waiter; the others count up from it
	backlog int
	forward wire.Encoder

	result    tree.Result
	active    []int64
	snapshots snapshotter
}

type waiter struct {
	caller Caller
	cost   int
}

// New returns a replica whose tree holds the state at stored.Base.
func New(cfg Config, t *tree.Tree, stored zab.Stored, network zab.Network, clients Clients, now Time) *Replica {
	cfg.Zab.Random = cfg.Random.Uint64
	r := &Replica{cfg: cfg, tree: t, clients: clients, now: now}
	r.snapshots = snapshotter{policy: cfg.Snapshots, since: now.Elapsed}
	r.Node = zab.New(cfg.Zab, stored, machine{r}, network, now.Elapsed)
	return r
}

// Tick tells the time. Call it at least once in each heartbeat.
func (r *Replica) Tick(now Time) {
	r.now = now
	if !r.Node.Tick(now.Elapsed) || r.term == 0 {
		return
	}
	r.active = r.clients.ActiveSessions(r.active[:0])
	if r.primary != nil {
		r.primary.beat(r.active)
		return
	}
	for _, session := range r.active {
		r.forward.Byte(forwardedActivity)
		r.forward.Int64(session)
	}
}

// Submit sends a request to the leader, unless the term in which its client
// connected is over. It sets the request's Tag and keeps none of its memory.
func (r *Replica) Submit(term Term, request *tree.Request, caller Caller) {
	if term != r.term || term == 0 {
		return
	}
	const overhead = 256
	w := waiter{caller, overhead + len(request.Body)}
	for _, identity := range request.Client {
		w.cost += len(identity.ID)
	}
	request.Tag = r.headTag + uint64(r.waiting.Len())
	r.waiting.Push(w)
	r.backlog += w.cost
	if r.primary != nil {
		r.primary.handle(request)
		return
	}
	r.forward.Byte(forwardedRequest)
	request.Encode(&r.forward)
	if int64(len(r.forward)) >= r.cfg.Zab.Limits.Message {
		r.flushForward()
	}
}

// Backlog returns about how many bytes the unanswered requests take. Holding
// it down on every replica bounds what the leader has to keep.
func (r *Replica) Backlog() int { return r.backlog }

// Flush acts on the inputs since the last call.
func (r *Replica) Flush() Work {
	r.flushForward()
	return Work{Write: r.Node.Flush(), Snapshot: r.dueSnapshot()}
}

// What a follower forwards is a series of these, each followed by its content.
const (
	forwardedRequest byte = iota + 1
	forwardedActivity
)

func (r *Replica) flushForward() {
	if len(r.forward) > 0 {
		r.Forward(r.forward)
		r.forward.Truncate(0)
	}
}
