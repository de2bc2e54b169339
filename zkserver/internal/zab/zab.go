// Package zab is ZooKeeper's atomic broadcast, as pure code: it has no
// goroutine, clock, socket or file. Time, messages and finished writes go in;
// messages, writes and committed transactions come out.
//
// A member passes through four phases, each in the file of its name:
//
//   - election picks a candidate. It is only a good guess: no promise rests on it.
//   - discovery has a majority promise a new epoch to that candidate, and shows
//     that none of them has a later history.
//   - synchronization gives the candidate's history to a majority, which commits it.
//   - broadcast proposes transactions, and commits each once a majority that
//     includes the leader has it on disk.
//
// Safety rests on three rules. Nothing is acknowledged before it is on disk. A
// follower takes on a leader's history and epoch in one atomic write. Only
// committed transactions are applied, so a snapshot is never taken back.
//
// Between Connected and Disconnected, a link must deliver messages in order
// and without gaps.
package zab

import (
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// ID names a member. It is never negative.
type ID int64

// Nobody is the ID of no member.
const Nobody ID = -1

// Zxid orders transactions: an epoch in the high half, and in the low half a
// counter that starts at 1.
type Zxid int64

// MakeZxid joins an epoch and a counter.
func MakeZxid(epoch, counter uint32) Zxid { return Zxid(epoch)<<32 | Zxid(counter) }

// Epoch returns the high half.
func (z Zxid) Epoch() uint32 { return uint32(z >> 32) }

// Counter returns the low half.
func (z Zxid) Counter() uint32 { return uint32(z) }

// Follows reports whether z can come right after prev in a history.
func (z Zxid) Follows(prev Zxid) bool {
	if z.Epoch() == prev.Epoch() {
		return z == prev+1
	}
	return z > prev && z.Counter() == 1
}

func (z Zxid) String() string { return fmt.Sprintf("%#x", int64(z)) }

// Entry is a transaction. Its data never changes.
type Entry struct {
	Zxid Zxid
	Data []byte
	end  int64 // the size of the history up to and including this entry
}

// Role is what a member is doing.
type Role uint8

// The roles. An observer that has a leader is Following.
const (
	Looking Role = iota
	Following
	Leading
)

// State is what a member stores besides its history.
type State struct {
	Cluster      uint64 // tells one ensemble's history from another's; its first leader draws it
	Accepted     uint32 // no leader of an earlier epoch will be followed
	AcceptedFrom ID     // the one leader to whom that epoch is promised
	Current      uint32 // the epoch of the last leader whose history was taken on
}

// Stored is what a member finds on its disk.
type Stored struct {
	State
	Base      Zxid    // the zxid of the snapshot, which the Machine holds
	Entries   []Entry // all that follow Base
	Committed Zxid    // at least Base
}

// Blank reports whether the member has never stored anything.
func (s *Stored) Blank() bool { return s.State == State{} && s.Base == 0 && len(s.Entries) == 0 }

// Write is one change to a member's disk. It must be atomic.
type Write struct {
	State
	Committed Zxid   // the history is known to be committed this far
	Prev      Zxid   // Entries follow Prev; whatever else followed it is dropped
	Snapshot  Chunks // if not nil, the state at Prev, which replaces the log so far
	Entries   []Entry
}

// Last returns the end of the history after the write.
func (w *Write) Last() Zxid {
	if len(w.Entries) == 0 {
		return w.Prev
	}
	return w.Entries[len(w.Entries)-1].Zxid
}

// Chunks is a snapshot being read. A chunk is valid until the next call.
type Chunks interface {
	Next() (chunk []byte, last bool)
}

// Restorer rebuilds a Machine's state from chunks, beside its present state.
type Restorer interface {
	// Load takes the next chunk and reports whether it was the last.
	Load(chunk []byte) (done bool, err error)
	// Install replaces the Machine's state, once Load is done.
	Install()
}

// Machine is the replicated state. Its methods may call NextZxid, Propose and
// Forward, and nothing else on the Node.
type Machine interface {
	// Apply applies committed transactions. One without data only sets the zxid.
	// An error stops the member.
	Apply(entries []Entry) error
	// Digest and Snapshot describe the state after the last Apply.
	Digest() uint64
	Snapshot() Chunks
	Restore() Restorer
	// Serve says that clients may now be served in the given role or, for
	// Looking, that they may not, and that the fate of their writes is unknown.
	Serve(role Role)
	// Forwarded hands the leader what a follower passed to Forward.
	Forwarded(payload []byte)
}

// Network sends messages. Send must not block, nor keep m or what it points to.
type Network interface {
	Send(to ID, m *Message)
}

// Config describes a member and its ensemble.
type Config struct {
	Self      ID
	Voters    []ID
	Observers []ID

	Tick      time.Duration
	InitLimit int           // ticks in which a follower must join and catch up
	SyncLimit int           // ticks of silence, or of no progress, after which a peer is given up
	ColdStart time.Duration // how long after its start a candidate waits for voters it has never heard

	Limits Limits
	Random func() uint64
	Logger *slog.Logger
}

// Limits bound a member's memory. All but Counter are in bytes.
type Limits struct {
	History int64  // committed transactions kept, so that a follower can catch up without a snapshot
	Backlog int64  // committed transactions kept for a follower that is behind; past that it is dismissed
	Window  int64  // sent to a follower and not yet acknowledged; past that the leader waits for it
	Message int64  // transactions in one message, unless a single one is larger
	Counter uint32 // transactions in one epoch
}

// DefaultLimits suit a server.
func DefaultLimits() Limits {
	return Limits{History: 4 << 20, Backlog: 256 << 20, Window: 8 << 20, Message: 512 << 10, Counter: 1<<32 - 1}
}

// Reasons for which a member stops.
var (
	ErrForeign  = errors.New("the data directory belongs to another ensemble")
	ErrDiverged = errors.New("this server's data differs from the majority's")
)
