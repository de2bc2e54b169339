package zab

import (
	"bytes"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Kind is the type of a Message.
type Kind uint8

// The kinds of message, each with the fields that it uses.
const (
	// From every member to every other.
	Announce Kind = iota + 1 // Ballot

	// From a follower to its leader.
	FollowerInfo // Epoch: the accepted one
	AckEpoch     // Epoch: the current one; Zxid: the last; Promised; WantSnapshot
	AckChunk     // Value: the chunk's size
	AckNewLeader // Zxid: on disk this far
	Ack          // Zxid: on disk this far
	Pong         // Zxid: applied this far; Value: the digest there
	Forward      // Data

	// From a leader to a follower.
	NewEpoch  // Epoch
	Diff      // Zxid: the follower's last, which the leader has too; Value: the cluster
	Trunc     // Zxid: the last that both have; Value: the cluster
	Snap      // Zxid: that of the snapshot to come; Value: the cluster
	Chunk     // Data
	NewLeader // the leader's history has been sent
	UpToDate  // clients may be served
	Propose   // Entries, which may be none; Zxid: the one before them; Commit
	Ping      // asks for a Pong
	Dismiss   // the leader has given up on this follower
	Diverged  // Zxid: where the follower's digest is not the majority's
)

// Message is what members send each other.
type Message struct {
	Kind Kind
	// Attempt numbers a follower's attempts to join a leader. Both sides ignore
	// what is left over from an earlier one.
	Attempt      uint32
	Epoch        uint32
	Zxid         Zxid
	Commit       Zxid
	Value        uint64
	Promised     bool
	WantSnapshot bool
	Ballot       Ballot
	Data         []byte
	Entries      []Entry
}

// Encode appends the message.
func (m *Message) Encode(e *wire.Encoder) {
	e.Byte(byte(m.Kind))
	if m.Kind == Announce {
		m.Ballot.encode(e)
		return
	}
	e.Uint32(m.Attempt)
	e.Uint32(m.Epoch)
	e.Int64(int64(m.Zxid))
	e.Int64(int64(m.Commit))
	e.Uint64(m.Value)
	e.Bool(m.Promised)
	e.Bool(m.WantSnapshot)
	e.Bytes(m.Data)
	EncodeEntries(e, m.Entries)
}

// Decode reads a message into m, reusing its slice of entries. Data points
// into frame; the entries, which outlive it, do not.
func (m *Message) Decode(frame []byte) error {
	d := wire.NewDecoder(frame)
	clear(m.Entries)
	*m = Message{Kind: Kind(d.Byte()), Entries: m.Entries[:0]}
	if m.Kind == Announce {
		m.Ballot = decodeBallot(&d)
		return d.Err()
	}
	m.Attempt, m.Epoch = d.Uint32(), d.Uint32()
	m.Zxid, m.Commit, m.Value = Zxid(d.Int64()), Zxid(d.Int64()), d.Uint64()
	m.Promised, m.WantSnapshot, m.Data = d.Bool(), d.Bool(), d.Bytes()
	if d.More() {
		d = wire.NewDecoder(bytes.Clone(d.Rest()))
		m.Entries = DecodeEntries(&d, m.Entries)
	}
	return d.Err()
}

// EncodeEntries appends entries, as the last thing in a message or log record.
func EncodeEntries(e *wire.Encoder, entries []Entry) {
	for _, entry := range entries {
		e.Int64(int64(entry.Zxid))
		e.Bytes(entry.Data)
	}
}

// DecodeEntries appends to entries all that d has left.
func DecodeEntries(d *wire.Decoder, entries []Entry) []Entry {
	for d.More() {
		entries = append(entries, Entry{Zxid: Zxid(d.Int64()), Data: d.Bytes()})
	}
	return entries
}

// Ballot is what a member tells all others about itself, whenever it changes
// and with every heartbeat.
type Ballot struct {
	Role     Role
	Vote     ID     // the candidate, or the leader; Nobody while the member cannot vote
	Serving  bool   // for a leader: its epoch is established
	Cluster  uint64 // 0 until the member is bound to one
	Accepted uint32
	Current  uint32 // with Last, a Looking member's claim to lead
	Last     Zxid
}

func (b *Ballot) encode(e *wire.Encoder) {
	e.Byte(byte(b.Role))
	e.Int64(int64(b.Vote))
	e.Bool(b.Serving)
	e.Uint64(b.Cluster)
	e.Uint32(b.Accepted)
	e.Uint32(b.Current)
	e.Int64(int64(b.Last))
}

func decodeBallot(d *wire.Decoder) Ballot {
	return Ballot{
		Role: Role(d.Byte()), Vote: ID(d.Int64()), Serving: d.Bool(), Cluster: d.Uint64(),
		Accepted: d.Uint32(), Current: d.Uint32(), Last: Zxid(d.Int64()),
	}
}
