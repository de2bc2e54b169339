package tree

import (
	"crypto/sha256"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// kind says when a node goes away. The values are stored.
type kind uint8

const (
	persistent kind = iota
	ephemeral
	container
	timed // by a TTL
	kindCount
)

// meta is the part of a node that decides whether a write is allowed.
type meta struct {
	acl      acl.List
	owner    int64 // an ephemeral's session, or a timed node's TTL in milliseconds
	mtime    int64
	size     int32 // of the data
	version  int32
	aversion int32
	creates  uint32 // children ever created; the top bit, once set, stays set
	children int32
	kind     kind
}

func (m *meta) addChild() {
	m.children++
	m.creates = (m.creates + 1) | m.creates&(1<<31)
}

// sequenceExhausted reports whether the next sequence number would be negative.
func (m *meta) sequenceExhausted() bool { return m.creates > math.MaxInt32 }

// session returns the session with which the node ends, or 0.
func (m *meta) session() int64 {
	if m.kind != ephemeral {
		return 0
	}
	return m.owner
}

// due returns the time after which the leader deletes the node, if it stays as it is.
func (m *meta) due() (_ int64, ok bool) {
	if m.kind == timed {
		return m.mtime + m.owner, m.children == 0
	}
	return math.MinInt64, m.kind == container && m.children == 0 && m.creates > 0
}

// Node is one node of a Tree.
type Node struct {
	path string
	data string
	meta
	czxid, mzxid, pzxid int64
	ctime               int64
	depth               int32
	null                bool // ZooKeeper tells null data from empty data
}

// Path returns the node's path.
func (n *Node) Path() string { return n.path }

// ACL returns the node's access list.
func (n *Node) ACL() acl.List { return n.acl }

// EncodeData appends the node's data.
func (n *Node) EncodeData(e *wire.Encoder) {
	if n.null {
		e.Bytes(nil)
	} else {
		e.Text(n.data)
	}
}

func (n *Node) setData(data []byte) {
	n.data, n.size, n.null = string(data), int32(len(data)), data == nil
}

// Stat returns the node's metadata.
func (n *Node) Stat() wire.Stat {
	return wire.Stat{
		Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid,
		Ctime: n.ctime, Mtime: n.mtime,
		Version: n.version, Aversion: n.aversion,
		// Each child was created once and, unless it is still here, deleted once.
		Cversion:       int32(2*n.creates) - n.children,
		EphemeralOwner: n.session(),
		DataLength:     n.size,
		NumChildren:    n.children,
	}
}

// Secret is a hash of a session's password.
type Secret [16]byte

// SecretOf returns the Secret of a password.
func SecretOf(password []byte) Secret {
	sum := sha256.Sum256(password)
	return Secret(sum[:])
}

type session struct {
	timeout  int32 // milliseconds
	secret   Secret
	attached int64 // the transaction that gave the session to its present connection
}

// The hashes below make up a tree's digest. Snapshots store that, so they
// belong to the stored format. Data is hashed apart from the rest so that a
// new child does not cost a pass over its parent's data.

func (n *Node) metaHash() uint64 {
	return mix(xxhash.Sum64String(n.path), int64(xxhash.Sum64String(n.acl.Encoded())),
		n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime, n.owner,
		pair(n.version, n.aversion), pair(int32(n.creates), int32(n.kind)))
}

func (n *Node) dataHash() uint64 {
	if n.null {
		return 0
	}
	return mix(xxhash.Sum64String(n.path), int64(xxhash.Sum64String(n.data)))
}

func (s session) hash(id int64) uint64 {
	return mix(xxhash.Sum64(s.secret[:]), id, int64(s.timeout), s.attached)
}

func pair(high, low int32) int64 { return int64(high)<<32 | int64(uint32(low)) }

func mix(hash uint64, values ...int64) uint64 {
	for _, v := range values {
		high, low := bits.Mul64(hash^uint64(v), 0x9e3779b97f4a7c15)
		hash = high ^ low
	}
	return hash
}
