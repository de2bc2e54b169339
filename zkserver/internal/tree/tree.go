// Package tree is the replicated state: nodes and sessions.
//
// The leader's Planner checks a request and turns it into a transaction, which
// holds effects and no decisions. Every replica then applies that transaction
// to its Tree, with the same result in this release and in every later one.
// Nothing here reads a clock, and map order never reaches an output.
package tree

import (
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver/internal/acl"
)

const (
	systemPath = "/zookeeper"
	configPath = "/zookeeper/config"
	quotaPath  = "/zookeeper/quota"
)

// Tree holds the state after one transaction. It has one owner, which holds
// the write lock to change it and needs no lock to read it. All other readers
// hold the read lock.
type Tree struct {
	sync.RWMutex
	state
}

type state struct {
	zxid   int64
	digest uint64 // the sum of the hashes of all nodes and sessions

	byPath   map[string]*Node
	ordered  *btree.BTreeG[*Node] // the same nodes; siblings are neighbours, and follow their parent
	sessions *btree.Map[int64, session]

	ephemerals      map[int64]*btree.Set[string] // by owner
	emptyContainers *btree.Set[string]           // those that have had a child

	// An Image may share the nodes that were last changed at or before frozen.
	frozen int64
}

// New returns the tree of a new ensemble.
func New() *Tree {
	t := &Tree{state: emptyState()}
	for _, path := range []string{"/", systemPath, configPath, quotaPath} {
		n := &Node{path: path, meta: meta{acl: acl.Open}}
		if path == configPath {
			n.acl, n.aversion = acl.ReadOnly, -1
		}
		t.adopt(n)
	}
	return t
}

func emptyState() state {
	return state{
		byPath:          map[string]*Node{},
		ordered:         btree.NewBTreeGOptions(nodeBefore, btree.Options{NoLocks: true}),
		sessions:        new(btree.Map[int64, session]),
		ephemerals:      map[int64]*btree.Set[string]{},
		emptyContainers: new(btree.Set[string]),
	}
}

func nodeBefore(a, b *Node) bool {
	if a.depth != b.depth {
		return a.depth < b.depth
	}
	return a.path < b.path
}

// Zxid returns the id of the last transaction applied.
func (s *state) Zxid() int64 { return s.zxid }

// Digest returns a hash of all nodes and sessions.
func (s *state) Digest() uint64 { return s.digest }

// NodeCount returns the number of nodes.
func (s *state) NodeCount() int { return len(s.byPath) }

// SessionCount returns the number of sessions.
func (s *state) SessionCount() int { return s.sessions.Len() }

// Lookup returns the node at path, or nil. It is valid while the lock is held.
func (s *state) Lookup(path []byte) *Node { return s.byPath[string(path)] }

// Children calls visit with the name of each child of parent, in order.
func (s *state) Children(parent *Node, visit func(name string)) {
	left := parent.children
	if left == 0 {
		return
	}
	prefix := zpath.Join(parent.path, "")
	s.ordered.Ascend(&Node{path: prefix, depth: parent.depth + 1}, func(child *Node) bool {
		visit(child.path[len(prefix):])
		left--
		return left > 0
	})
}

// Sessions calls visit with each session's id and timeout in milliseconds.
func (s *state) Sessions(visit func(id int64, timeout int32)) {
	s.sessions.Scan(func(id int64, open session) bool {
		visit(id, open.timeout)
		return true
	})
}

func (s *state) parentOf(path string) *Node {
	parent, _ := zpath.Split(path)
	return s.byPath[parent]
}

// adopt adds a node to a tree that is being built, parents first.
func (s *state) adopt(n *Node) {
	if n.path != "/" {
		parent := s.parentOf(n.path)
		parent.children++
		s.trackContainer(parent)
	}
	s.index(n)
	s.ordered.Load(n)
}

// index enters a node everywhere but in ordered and in its parent.
func (s *state) index(n *Node) {
	if n.path != "/" {
		n.depth = int32(strings.Count(n.path, "/"))
	}
	s.byPath[n.path] = n
	s.digest += n.metaHash() + n.dataHash()
	s.trackContainer(n)
	if n.kind == ephemeral {
		if s.ephemerals[n.owner] == nil {
			s.ephemerals[n.owner] = new(btree.Set[string])
		}
		s.ephemerals[n.owner].Insert(n.path)
	}
}

// remove takes a node out of everywhere but its parent.
func (s *state) remove(n *Node) {
	delete(s.byPath, n.path)
	s.ordered.Delete(n)
	s.digest -= n.metaHash() + n.dataHash()
	switch n.kind {
	case ephemeral:
		s.ephemerals[n.owner].Delete(n.path)
	case container:
		s.emptyContainers.Delete(n.path)
	}
}

func (s *state) trackContainer(n *Node) {
	if n.reapable() {
		s.emptyContainers.Insert(n.path)
	} else if n.kind == container {
		s.emptyContainers.Delete(n.path)
	}
}

// ephemeralsOf returns the paths of a session's nodes, in order.
func (s *state) ephemeralsOf(id int64) []string {
	if paths := s.ephemerals[id]; paths != nil {
		return paths.Keys()
	}
	return nil
}

// beginEdit returns n, or its replacement if an Image may hold n. The caller
// changes that node and passes it to endEdit.
func (s *state) beginEdit(n *Node) *Node {
	s.digest -= n.metaHash()
	if max(n.mzxid, n.pzxid) > s.frozen {
		return n
	}
	private := *n
	s.byPath[n.path] = &private
	s.ordered.Set(&private)
	return &private
}

func (s *state) endEdit(n *Node) {
	s.digest += n.metaHash()
	s.trackContainer(n)
}

func (s *state) putSession(id int64, open session) {
	if old, replaced := s.sessions.Set(id, open); replaced {
		s.digest -= old.hash(id)
	}
	s.digest += open.hash(id)
}
