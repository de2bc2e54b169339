package tree

import (
	"fmt"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Result is what applying a transaction did. Apply reuses its memory.
type Result struct {
	Code    wire.Code
	Reply   wire.Encoder // the body of the client's reply
	Events  []Event
	Session int64 // the session that was opened, resumed or closed, or 0
	Timeout int32 // that session's timeout in milliseconds; 0 if it was closed
}

// Event is a change that a watch may be waiting for.
type Event struct {
	Type wire.EventType
	Path string
	ACL  acl.List // of the node at Path
}

// Apply applies one transaction; an empty one only sets the zxid. An error
// means that the transaction does not belong to this tree's history, and that
// the tree must not be used again.
func (t *Tree) Apply(zxid int64, txn []byte, result *Result) error {
	*result = Result{Reply: result.Reply[:0], Events: result.Events[:0]}
	t.zxid = zxid
	if len(txn) == 0 {
		return nil
	}
	a := applier{state: &t.state, Result: result, in: wire.NewDecoder(txn)}
	a.header = decodeHeader(&a.in)
	var err error
	for err == nil && a.in.More() {
		err = a.step()
	}
	if a.in.Err() != nil {
		err = a.in.Err()
	}
	if err != nil {
		return fmt.Errorf("transaction %#x: %w", zxid, err)
	}
	if a.multi && a.Code == wire.OK {
		a.Reply.MultiEnd()
	}
	return nil
}

type applier struct {
	*state
	*Result
	header
	in wire.Decoder
}

func (a *applier) step() error {
	switch s := step(a.in.Byte()); s {
	case stepFail:
		a.fail()
	case stepCreate:
		return a.create()
	case stepDelete, stepSetData, stepSetACL:
		return a.change(s)
	case stepCheck:
		a.beginPart(wire.OpCheck)
	case stepSync:
		a.Reply.Bytes(a.in.Bytes())
	case stepConnect:
		a.connect()
	case stepCloseSession:
		return a.closeSession()
	default:
		return fmt.Errorf("step %d is unknown: a later release wrote it", s)
	}
	return nil
}

func (a *applier) beginPart(op wire.Op) {
	if a.multi {
		a.Reply.MultiHeader(op, wire.OK)
	}
}

func (a *applier) emit(event wire.EventType, n *Node) {
	a.Events = append(a.Events, Event{event, n.path, n.acl})
}

// fail reports a refused request. A multi is answered part by part: those
// before the culprit were fine, and those after it were not tried.
func (a *applier) fail() {
	code, culprit, parts := wire.Code(a.in.Int32()), a.in.Int32(), a.in.Int32()
	if parts > maxParts {
		a.in.Fail()
		return
	}
	if parts == 0 {
		a.Code = code
	}
	for i := range parts {
		outcome := code
		if i < culprit {
			outcome = wire.OK
		} else if i > culprit {
			outcome = wire.RuntimeInconsistency
		}
		a.Reply.MultiHeader(wire.OpError, outcome)
		a.Reply.Int32(int32(outcome))
	}
}

func (a *applier) create() error {
	n := &Node{path: a.in.Text(), czxid: a.zxid, mzxid: a.zxid, pzxid: a.zxid, ctime: a.time, meta: meta{mtime: a.time}}
	n.setData(a.in.Bytes())
	n.acl, n.kind, n.owner = acl.Decode(&a.in), kind(a.in.Byte()), a.in.Int64()
	wantStat := a.in.Bool()
	parent, err := a.placeFor(n)
	if err != nil {
		return err
	}
	a.index(n)
	a.ordered.Set(n)
	parent = a.beginEdit(parent)
	parent.addChild()
	parent.pzxid = a.zxid
	a.endEdit(parent)
	a.charge(n.path, usage{1, int64(n.size)})
	a.openQuota(n)

	a.emit(wire.NodeCreated, n)
	a.emit(wire.NodeChildrenChanged, parent)
	if !wantStat {
		a.beginPart(wire.OpCreate)
		a.Reply.Text(n.path)
		return nil
	}
	a.beginPart(wire.OpCreate2)
	a.Reply.Text(n.path)
	a.Reply.Stat(n.Stat())
	return nil
}

// placeFor returns the parent of a new node, having checked that the node fits.
func (s *state) placeFor(n *Node) (*Node, error) {
	if n.kind >= kindCount {
		return nil, fmt.Errorf("node %q is of the unknown kind %d: a later release wrote it", n.path, n.kind)
	}
	if !strings.HasPrefix(n.path, "/") || strings.HasSuffix(n.path, "/") || strings.HasPrefix(n.path, "//") || s.byPath[n.path] != nil {
		return nil, fmt.Errorf("node %q is no path, or exists already", n.path)
	}
	parent := s.parentOf(n.path)
	if parent == nil || parent.kind == ephemeral {
		return nil, fmt.Errorf("node %q has no parent that can hold it", n.path)
	}
	if n.kind == ephemeral {
		if _, open := s.sessions.Get(n.owner); !open {
			return nil, fmt.Errorf("node %q belongs to the closed session %#x", n.path, n.owner)
		}
	}
	return parent, nil
}

// change applies a step to a node that exists.
func (a *applier) change(s step) error {
	path := a.in.Bytes()
	n := a.Lookup(path)
	switch {
	case n == nil:
		return fmt.Errorf("node %q is missing", path)
	case s == stepSetData:
		a.setData(n)
	case s == stepSetACL:
		a.setACL(n)
	case n.children > 0 || n.path == "/":
		return fmt.Errorf("node %q cannot be deleted", path)
	default:
		a.beginPart(wire.OpDelete)
		a.delete(n)
	}
	return nil
}

func (a *applier) setData(n *Node) {
	n = a.beginEdit(n)
	before := n.size
	a.replaceData(n, a.in.Bytes())
	n.version, n.mzxid, n.mtime = a.in.Int32(), a.zxid, a.time
	a.endEdit(n)
	a.charge(n.path, usage{0, int64(n.size - before)})
	a.emit(wire.NodeDataChanged, n)
	a.beginPart(wire.OpSetData)
	a.Reply.Stat(n.Stat())
}

func (a *applier) setACL(n *Node) {
	n = a.beginEdit(n)
	n.acl, n.aversion = acl.Decode(&a.in), a.in.Int32()
	a.endEdit(n)
	a.Reply.Stat(n.Stat())
}

func (a *applier) delete(n *Node) {
	parent := a.beginEdit(a.parentOf(n.path))
	parent.children--
	parent.pzxid = a.zxid
	a.endEdit(parent)
	a.remove(n)
	a.charge(n.path, usage{-1, -int64(n.size)})
	a.closeQuota(n)
	a.emit(wire.NodeDeleted, n)
	a.emit(wire.NodeChildrenChanged, parent)
}

func (a *applier) connect() {
	a.Session = a.in.Int64()
	open := decodeConnectBody(&a.in)
	open.attached = a.zxid
	a.putSession(a.Session, open)
	a.Timeout = open.timeout
	a.Reply.Int64(a.Session)
}

func (a *applier) closeSession() error {
	a.Session = a.in.Int64()
	closed, wasOpen := a.sessions.Delete(a.Session)
	if !wasOpen {
		return fmt.Errorf("session %#x is missing", a.Session)
	}
	a.digest -= closed.hash(a.Session)
	for _, path := range a.Ephemerals(a.Session) {
		a.delete(a.byPath[path])
	}
	delete(a.ephemerals, a.Session)
	return nil
}
