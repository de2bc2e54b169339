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

	// These follow from the nodes.
	ephemerals map[int64]*btree.Set[string] // by owner
	doomed     *btree.BTreeG[doom]
	quotas     map[string]usage // by the path that each is for
	dataSize   int64

	// An Image may share the nodes that were last changed at or before frozen.
	frozen int64
}

// New returns the tree of a new ensemble.
func New() *Tree {
	t := &Tree{state: emptyState()}
	for _, n := range systemNodes() {
		t.adopt(n)
	}
	return t
}

func systemNodes() []*Node {
	open := meta{acl: acl.Open}
	return []*Node{
		{path: "/", meta: open}, {path: systemPath, meta: open},
		{path: configPath, meta: meta{acl: acl.ReadOnly, aversion: -1}}, {path: quotaPath, meta: open},
	}
}

func emptyState() state {
	return state{
		byPath:     map[string]*Node{},
		ordered:    btree.NewBTreeGOptions(nodeBefore, btree.Options{NoLocks: true}),
		sessions:   new(btree.Map[int64, session]),
		ephemerals: map[int64]*btree.Set[string]{},
		doomed:     btree.NewBTreeGOptions(doomBefore, btree.Options{NoLocks: true}),
		quotas:     map[string]usage{},
	}
}

func nodeBefore(a, b *Node) bool {
	if a.depth != b.depth {
		return a.depth < b.depth
	}
	return a.path < b.path
}

// doom is a node that the leader is to delete.
type doom struct {
	due  int64
	path string
}

func doomBefore(a, b doom) bool { return a.due < b.due || (a.due == b.due && a.path < b.path) }

// Zxid returns the id of the last transaction applied.
func (s *state) Zxid() int64 { return s.zxid }

// Digest returns a hash of all nodes and sessions.
func (s *state) Digest() uint64 { return s.digest }

// NodeCount returns the number of nodes.
func (s *state) NodeCount() int { return len(s.byPath) }

// SessionCount returns the number of sessions.
func (s *state) SessionCount() int { return s.sessions.Len() }

// DataSize returns the bytes of all paths and data.
func (s *state) DataSize() int64 { return s.dataSize }

// EphemeralCount returns the number of ephemeral nodes.
func (s *state) EphemeralCount() (n int) {
	for _, paths := range s.ephemerals {
		n += paths.Len()
	}
	return n
}

// Lookup returns the node at path, or nil. It is valid while the lock is held.
func (s *state) Lookup(path []byte) *Node { return s.byPath[string(path)] }

// Children calls visit with the name of each child of parent, in order.
func (s *state) Children(parent *Node, visit func(name string)) {
	prefix := zpath.Join(parent.path, "")
	s.scan(prefix, parent.depth+1, int(parent.children), func(child *Node) { visit(child.path[len(prefix):]) })
}

// scan visits the nodes at one depth that start with prefix, of which there are count.
func (s *state) scan(prefix string, depth int32, count int, visit func(*Node)) {
	if count > 0 {
		s.ordered.Ascend(&Node{path: prefix, depth: depth}, func(n *Node) bool {
			visit(n)
			count--
			return count > 0
		})
	}
}

// descend visits all nodes below top, level by level.
func (s *state) descend(top *Node, visit func(*Node)) {
	prefix := zpath.Join(top.path, "")
	for depth, count := top.depth+1, int(top.children); count > 0; depth++ {
		below := 0
		s.scan(prefix, depth, count, func(n *Node) {
			visit(n)
			below += int(n.children)
		})
		count = below
	}
}

// CountDescendants returns the number of nodes below top.
func (s *state) CountDescendants(top *Node) (count int) {
	if top.path == "/" {
		return s.NodeCount() - 1
	}
	s.descend(top, func(*Node) { count++ })
	return count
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
		s.reprieve(parent)
		parent.children++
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
	s.dataSize += int64(len(n.path) + len(n.data))
	s.schedule(n)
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
	s.dataSize -= int64(len(n.path) + len(n.data))
	s.reprieve(n)
	if n.kind == ephemeral {
		s.ephemerals[n.owner].Delete(n.path)
	}
}

func (s *state) schedule(n *Node) {
	if due, ok := n.due(); ok {
		s.doomed.Set(doom{due, n.path})
	}
}

func (s *state) reprieve(n *Node) {
	if due, ok := n.due(); ok {
		s.doomed.Delete(doom{due, n.path})
	}
}

// Ephemerals returns the paths of a session's nodes, in order.
func (s *state) Ephemerals(id int64) []string {
	if paths := s.ephemerals[id]; paths != nil {
		return paths.Keys()
	}
	return nil
}

// beginEdit returns n, or its replacement if an Image may hold n. The caller
// changes that node and passes it to endEdit.
func (s *state) beginEdit(n *Node) *Node {
	s.digest -= n.metaHash()
	s.reprieve(n)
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
	s.schedule(n)
}

// replaceData changes the data of a node that is being edited.
func (s *state) replaceData(n *Node, data []byte) {
	s.digest -= n.dataHash()
	s.dataSize += int64(len(data) - len(n.data))
	n.setData(data)
	s.digest += n.dataHash()
}

func (s *state) putSession(id int64, open session) {
	if old, replaced := s.sessions.Set(id, open); replaced {
		s.digest -= old.hash(id)
	}
	s.digest += open.hash(id)
}
