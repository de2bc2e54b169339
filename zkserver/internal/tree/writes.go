package tree

import (
	"strconv"
	"strings"

	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// write is one operation on one node. Its checks below come in Apache's order,
// so that a request with two faults gets the same error from both servers.
type write struct {
	op      wire.Op
	path    string
	data    []byte
	acl     acl.List
	mode    wire.CreateMode
	ttl     int64
	version int32
}

// maxTTL is the longest TTL in milliseconds, about 34 years, as in Apache.
const maxTTL = 1<<40 - 1

func decodeWrite(op wire.Op, d *wire.Decoder) write {
	w := write{op: op, path: d.Text()}
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		w.data, w.acl, w.mode = d.Bytes(), acl.Decode(d), wire.CreateMode(d.Int32())
		if op == wire.OpCreateTTL {
			w.ttl = d.Int64()
		}
	case wire.OpSetData:
		w.data, w.version = d.Bytes(), d.Int32()
	case wire.OpSetACL:
		w.acl, w.version = acl.Decode(d), d.Int32()
	case wire.OpDelete, wire.OpCheck:
		w.version = d.Int32()
	case wire.OpSync:
	default:
		d.Fail()
	}
	return w
}

// decodePart reads one part of a multi. There the mode makes a container,
// whereas in a request of its own the op does.
func decodePart(op wire.Op, d *wire.Decoder) write {
	w := decodeWrite(op, d)
	switch {
	case op == wire.OpSetACL, op == wire.OpSync:
		d.Fail()
	case w.mode == wire.Container && op != wire.OpCreateTTL:
		w.op = wire.OpCreateContainer
	case op == wire.OpCreateContainer:
		w.op = wire.OpCreate
	}
	return w
}

func (p *Planner) write(w *write) wire.Code {
	switch w.op {
	case wire.OpDelete:
		return p.delete(w)
	case wire.OpSetData:
		return p.setData(w)
	case wire.OpSetACL:
		return p.setACL(w)
	case wire.OpCheck:
		return p.check(w)
	case wire.OpSync:
		p.step(stepSync)
		p.txn.Text(w.path)
		return wire.OK
	}
	return p.create(w)
}

// access returns the node at path, if the client holds perm on it.
func (p *Planner) access(path string, perm acl.Perm) (pendingNode, wire.Code) {
	switch n := p.node(path); {
	case !n.exists:
		return n, wire.NoNode
	case !n.acl.Allows(p.client, perm):
		return n, wire.NoAuth
	default:
		return n, wire.OK
	}
}

func (p *Planner) create(w *write) wire.Code {
	switch hasTTL := w.mode == wire.TTL || w.mode == wire.TTLSequential; {
	case hasTTL && p.rules.NoTTL:
		return wire.Unimplemented
	case hasTTL != (w.op == wire.OpCreateTTL), hasTTL && (w.ttl <= 0 || w.ttl > maxTTL):
		return wire.BadArguments
	case w.mode < wire.Persistent, w.mode > wire.TTLSequential, !hasParent(w.path):
		return wire.BadArguments
	}
	list, ok := w.acl.Resolve(p.client)
	if !ok {
		return wire.InvalidACL
	}
	parentPath, _ := zpath.Split(w.path)
	parent, code := p.access(parentPath, acl.Create)
	if code != wire.OK {
		return code
	}
	path, code := p.newPath(w, parent.meta)
	if code != wire.OK {
		return code
	}
	if !p.charge(path, usage{1, int64(len(w.data))}) {
		return wire.QuotaExceeded
	}

	m := meta{acl: list, mtime: p.time, size: int32(len(w.data))}
	switch {
	case w.op == wire.OpCreateContainer:
		m.kind = container
	case w.op == wire.OpCreateTTL:
		m.kind, m.owner = timed, w.ttl
	case w.mode == wire.Ephemeral || w.mode == wire.EphemeralSequential:
		m.kind, m.owner = ephemeral, p.session
	}
	parent.addChild()
	p.setNode(parentPath, parent)
	p.addNode(path, m)

	p.step(stepCreate)
	p.txn.Text(path)
	p.txn.Bytes(w.data)
	list.Encode(&p.txn)
	p.txn.Byte(byte(m.kind))
	p.txn.Int64(m.owner)
	p.txn.Bool(w.op != wire.OpCreate)
	return wire.OK
}

// newPath returns the path that a create gives its node.
func (p *Planner) newPath(w *write, parent meta) (string, wire.Code) {
	path := w.path
	if w.mode == wire.PersistentSequential || w.mode == wire.EphemeralSequential || w.mode == wire.TTLSequential {
		// A repeated or negative number would let a newcomer jump a lock's line.
		if parent.sequenceExhausted() {
			return "", wire.BadArguments
		}
		const tenZeros = 10_000_000_000
		var digits [11]byte
		path += string(strconv.AppendUint(digits[:0], tenZeros+uint64(parent.creates), 10)[1:])
	}
	switch {
	case zpath.Validate(path) != nil:
		return "", wire.BadArguments
	case p.node(path).exists:
		return "", wire.NodeExists
	case parent.kind == ephemeral:
		return "", wire.NoChildrenForEphemerals
	}
	return path, wire.OK
}

func hasParent(path string) bool {
	return strings.Contains(path, "/") && !strings.Contains(path, "\x00")
}

func (p *Planner) delete(w *write) wire.Code {
	if !hasParent(w.path) || w.path == "/" || w.path == systemPath || w.path == configPath || w.path == quotaPath {
		return wire.BadArguments
	}
	parentPath, _ := zpath.Split(w.path)
	if _, code := p.access(parentPath, acl.Delete); code != wire.OK {
		return code
	}
	switch n := p.node(w.path); {
	case !n.exists:
		return wire.NoNode
	case !w.accepts(n.version):
		return wire.BadVersion
	case n.children > 0:
		return wire.NotEmpty
	}
	p.planDelete(w.path)
	return wire.OK
}

func (p *Planner) planDelete(path string) {
	p.unlink(path)
	p.step(stepDelete)
	p.txn.Text(path)
}

func (p *Planner) unlink(path string) {
	parentPath, _ := zpath.Split(path)
	parent := p.node(parentPath)
	parent.children--
	p.setNode(parentPath, parent)
	p.charge(path, usage{-1, -int64(p.node(path).size)})
	p.setNode(path, pendingNode{})
}

// target returns the node that w names, if the client holds perm on it and w
// accepts its data version.
func (p *Planner) target(w *write, perm acl.Perm) (pendingNode, wire.Code) {
	if zpath.Validate(w.path) != nil {
		return pendingNode{}, wire.BadArguments
	}
	n, code := p.access(w.path, perm)
	if code == wire.OK && !w.accepts(n.version) {
		code = wire.BadVersion
	}
	return n, code
}

func (p *Planner) check(w *write) wire.Code {
	_, code := p.target(w, acl.Read)
	p.step(stepCheck)
	return code
}

func (p *Planner) setData(w *write) wire.Code {
	n, code := p.target(w, acl.Write)
	if code != wire.OK {
		return code
	}
	if !p.charge(w.path, usage{0, int64(len(w.data)) - int64(n.size)}) {
		return wire.QuotaExceeded
	}
	p.planSetData(w.path, n, w.data)
	return wire.OK
}

func (p *Planner) planSetData(path string, n pendingNode, data []byte) {
	n.version, n.mtime, n.size = nextVersion(n.version), p.time, int32(len(data))
	p.setNode(path, n)
	p.step(stepSetData)
	p.txn.Text(path)
	p.txn.Bytes(data)
	p.txn.Int32(n.version)
}

func (p *Planner) setACL(w *write) wire.Code {
	if zpath.Validate(w.path) != nil {
		return wire.BadArguments
	}
	list, ok := w.acl.Resolve(p.client)
	if !ok {
		return wire.InvalidACL
	}
	n, code := p.access(w.path, acl.Admin)
	if code != wire.OK {
		return code
	}
	if !w.accepts(n.aversion) {
		return wire.BadVersion
	}
	n.acl, n.aversion = list, nextVersion(n.aversion)
	p.setNode(w.path, n)
	p.step(stepSetACL)
	p.txn.Text(w.path)
	list.Encode(&p.txn)
	p.txn.Int32(n.aversion)
	return wire.OK
}

func (w *write) accepts(version int32) bool {
	return w.version == wire.AnyVersion || w.version == version
}

// nextVersion skips -1, which would make a conditional write unconditional.
func nextVersion(version int32) int32 {
	if version+1 == wire.AnyVersion {
		return 0
	}
	return version + 1
}
