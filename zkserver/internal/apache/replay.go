package apache

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// opDeleteContainer is what the leader logs when a container or a TTL has ended.
const opDeleteContainer wire.Op = 20

// state is a snapshot with some of the log laid over it. Until the log has
// passed the snapshot's end, a transaction may find its work done already or
// its node gone. Each therefore sets what it can to absolute values, and
// whatever it sets too early a later one sets again.
type state struct {
	zxid     zab.Zxid
	sessions map[int64]int32 // timeouts
	nodes    map[string]*node
	owned    map[int64]map[string]bool // paths by EphemeralOwner
}

type node struct {
	data []byte
	acl  acl.List
	// As stored, Cversion counts creations alone, and EphemeralOwner also marks containers and TTLs.
	wire.Stat
}

const (
	containerOwner = math.MinInt64
	ttlBits        = 40
	ttlOwner       = -1 << 56 // plus the TTL
)

func newState() *state {
	return &state{sessions: map[int64]int32{}, nodes: map[string]*node{}, owned: map[int64]map[string]bool{}}
}

func (s *state) put(path string, n *node) {
	s.drop(path)
	s.nodes[path] = n
	if owner := n.EphemeralOwner; owner != 0 {
		if s.owned[owner] == nil {
			s.owned[owner] = map[string]bool{}
		}
		s.owned[owner][path] = true
	}
}

func (s *state) drop(path string) {
	if n := s.nodes[path]; n != nil {
		delete(s.owned[n.EphemeralOwner], path)
		delete(s.nodes, path)
	}
}

// find returns the node at path, or one to which changes do not matter.
func (s *state) find(path string) *node {
	if n := s.nodes[path]; n != nil {
		return n
	}
	return &node{}
}

// touchParent notes that a child has come or gone, and returns the parent.
func (s *state) touchParent(path string, zxid zab.Zxid) *node {
	if !strings.HasPrefix(path, "/") {
		return &node{}
	}
	parentPath, _ := zpath.Split(path)
	parent := s.find(parentPath)
	parent.Pzxid = max(parent.Pzxid, int64(zxid))
	return parent
}

func (s *state) replay(t txn) error {
	switch {
	case t.zxid <= s.zxid:
		return nil
	case !t.zxid.Follows(s.zxid):
		return fmt.Errorf("the transactions between zxid %v and %v are missing", s.zxid, t.zxid)
	}
	s.zxid = t.zxid
	if t.op != wire.OpMulti {
		return s.apply(t)
	}
	d := wire.NewDecoder(t.body)
	parts := make([]txn, d.Count(8))
	for i := range parts {
		t.op, t.body = wire.Op(d.Int32()), d.Bytes()
		if parts[i] = t; t.op == wire.OpError {
			return nil
		}
	}
	err := d.Err()
	for i := 0; err == nil && i < len(parts); i++ {
		err = s.apply(parts[i])
	}
	return err
}

// apply copies what it keeps, so that no file stays in memory for one node's sake.
func (s *state) apply(t txn) error {
	d := wire.NewDecoder(t.body)
	switch t.op {
	case wire.OpError, wire.OpCheck:
	case wire.OpConnect:
		s.sessions[t.session] = d.Int32()
	case wire.OpCloseSession:
		s.closeSession(t)
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		s.create(t, &d)
	case wire.OpDelete, opDeleteContainer:
		s.delete(d.Text(), t.zxid)
	case wire.OpSetData, wire.OpReconfig:
		n := s.find(d.Text())
		n.data, n.Version, n.Mzxid, n.Mtime = bytes.Clone(d.Bytes()), d.Int32(), int64(t.zxid), t.time
	case wire.OpSetACL:
		n := s.find(d.Text())
		n.acl, n.Aversion = acl.Decode(&d), d.Int32()
	default:
		return fmt.Errorf("transaction %v is of the unknown type %d", t.zxid, t.op)
	}
	return d.Err()
}

func (s *state) create(t txn, d *wire.Decoder) {
	path, zxid := d.Text(), int64(t.zxid)
	n := &node{bytes.Clone(d.Bytes()), acl.Decode(d), wire.Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: t.time, Mtime: t.time}}
	if t.op == wire.OpCreateContainer {
		n.EphemeralOwner = containerOwner
	} else if t.op != wire.OpCreateTTL && d.Bool() {
		n.EphemeralOwner = t.session
	}
	parent := s.touchParent(path, t.zxid)
	parent.Cversion = max(parent.Cversion, d.Int32())
	if t.op == wire.OpCreateTTL {
		n.EphemeralOwner = ttlOwner | d.Int64()
	}
	s.put(path, n)
}

func (s *state) delete(path string, zxid zab.Zxid) {
	s.touchParent(path, zxid)
	s.drop(path)
}

func (s *state) closeSession(t txn) {
	// Since 3.6 the transaction lists the nodes, which the snapshot may lack
	// already. Where it does not, a digest may stand here instead.
	d := wire.NewDecoder(t.body)
	for range d.Count(4) {
		s.delete(d.Text(), t.zxid)
	}
	for path := range s.owned[t.session] {
		s.delete(path, t.zxid)
	}
	delete(s.owned, t.session)
	delete(s.sessions, t.session)
}
