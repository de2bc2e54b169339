package session

import (
	"bytes"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
)

// ACL is one entry of a node's access list.
type ACL = zk.ACL

// AnyVersion matches whatever version a node has.
const AnyVersion int32 = -1

// Mode is a kind of node, by its number on the wire.
type Mode int32

// The kinds of node.
const (
	Persistent Mode = iota
	Ephemeral
	PersistentSequential
	EphemeralSequential
	Container
	Expiring
	ExpiringSequential
)

func (m Mode) sequential() bool {
	return m == PersistentSequential || m == EphemeralSequential || m == ExpiringSequential
}

func (m Mode) expiring() bool { return m == Expiring || m == ExpiringSequential }

// OpKind is a kind of write.
type OpKind string

// The writes that a transaction can hold.
const (
	OpCreate OpKind = "create"
	OpSet    OpKind = "set"
	OpDelete OpKind = "delete"
	OpCheck  OpKind = "check"
)

// Op is a write, alone or in a transaction.
type Op struct {
	Kind    OpKind
	Path    string
	Data    []byte
	Version int32
	Mode    Mode
	TTL     time.Duration
	ACL     []ACL

	resolved bool // Path already includes the chroot
}

// DeleteOps delete paths whatever their versions.
func DeleteOps(paths ...string) []Op {
	ops := make([]Op, len(paths))
	for i, path := range paths {
		ops[i] = Op{Kind: OpDelete, Path: path, Version: AnyVersion}
	}
	return ops
}

// Result is the outcome of an Op: a create's path, or a set's new Stat. Of an
// ephemeral sequential node that was created alone, it may have the Czxid.
type Result struct {
	Path string
	Stat Stat
}

// OpError names the Op that made the server refuse a transaction.
type OpError struct {
	Index int
	Op    Op
	Err   error
}

func (e *OpError) Error() string { return fmt.Sprintf("%s %.200q: %v", e.Op.Kind, e.Op.Path, e.Err) }
func (e *OpError) Unwrap() error { return e.Err }

// Resolve validates op's path and binds it to this session's chroot, so that
// the result means the same node on any session.
func (s *Session) Resolve(op Op) (Op, error) {
	if op.resolved {
		return op, nil
	}
	full, err := s.serverPath(op.Path, op.Mode.sequential())
	op.Path, op.resolved = full, true
	return op, err
}

// size is what a resolved op takes on the wire, after its header.
func (op Op) size() int {
	size := lengthSize + len(op.Path) + 4 // the path, and a version or mode
	if op.Kind == OpCreate || op.Kind == OpSet {
		size += lengthSize + len(op.Data)
	}
	if op.Kind == OpCreate {
		size += aclSize(op.ACL)
	}
	if op.Mode.expiring() {
		size += 8
	}
	return size
}

func aclSize(acl []ACL) int {
	size := lengthSize
	for _, entry := range acl {
		size += 4 + 2*lengthSize + len(entry.Scheme) + len(entry.ID)
	}
	return size
}

// request copies the data, which go-zookeeper may encode after the caller has left.
func (op Op) request() any {
	switch op.Kind {
	case OpCreate:
		return &zk.CreateRequest{Path: op.Path, Data: bytes.Clone(op.Data), Acl: op.ACL, Flags: int32(op.Mode)}
	case OpSet:
		return &zk.SetDataRequest{Path: op.Path, Data: bytes.Clone(op.Data), Version: op.Version}
	case OpDelete:
		return &zk.DeleteRequest{Path: op.Path, Version: op.Version}
	default:
		return &zk.CheckVersionRequest{Path: op.Path, Version: op.Version}
	}
}
