package wire

const (
	// MaxRequest is the length of the longest request by default, as in Apache ZooKeeper.
	MaxRequest = 1<<20 - 1
	// HighestMaxRequest is as far as that limit can be raised.
	HighestMaxRequest = 64 << 20
)

// Op is the type of a request.
type Op int32

// The requests that the server knows.
const (
	OpCreate           Op = 1
	OpDelete           Op = 2
	OpExists           Op = 3
	OpGetData          Op = 4
	OpSetData          Op = 5
	OpGetACL           Op = 6
	OpSetACL           Op = 7
	OpGetChildren      Op = 8
	OpSync             Op = 9
	OpPing             Op = 11
	OpGetChildren2     Op = 12
	OpCheck            Op = 13
	OpMulti            Op = 14
	OpCreate2          Op = 15
	OpReconfig         Op = 16
	OpCheckWatches     Op = 17
	OpRemoveWatches    Op = 18
	OpCreateContainer  Op = 19
	OpCreateTTL        Op = 21
	OpMultiRead        Op = 22
	OpAuth             Op = 100
	OpSetWatches       Op = 101
	OpSASL             Op = 102
	OpGetEphemerals    Op = 103
	OpCountDescendants Op = 104 // getAllChildrenNumber
	OpSetWatches2      Op = 105
	OpAddWatch         Op = 106
	OpWhoAmI           Op = 107
	OpError            Op = -1
	OpConnect          Op = -10
	OpCloseSession     Op = -11
)

// Ordered reports whether a request takes its place in the replicated log.
// The others are answered by the server that received them.
func (op Op) Ordered() bool {
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL, OpDelete, OpSetData, OpSetACL, OpMulti, OpSync, OpCloseSession:
		return true
	}
	return false
}

// Code is the outcome of a request.
type Code int32

// The outcomes that the server reports.
const (
	OK                      Code = 0
	RuntimeInconsistency    Code = -2
	MarshallingError        Code = -5
	Unimplemented           Code = -6
	BadArguments            Code = -8
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	SessionMoved            Code = -118
	NoWatcher               Code = -121
	ReconfigDisabled        Code = -123
	AuthRequired            Code = -124
	QuotaExceeded           Code = -125
)

// CreateMode is the flags field of a create request: a list, not bits.
type CreateMode int32

// The create modes.
const (
	Persistent CreateMode = iota
	Ephemeral
	PersistentSequential
	EphemeralSequential
	Container
	TTL
	TTLSequential
)

// AnyVersion matches every version of a node.
const AnyVersion = -1

// EventType says what happened to a watched node.
type EventType int32

// The events.
const (
	NodeCreated EventType = iota + 1
	NodeDeleted
	NodeDataChanged
	NodeChildrenChanged
)

// Stat is a node's metadata as clients see it.
type Stat struct {
	Czxid, Mzxid                int64
	Ctime, Mtime                int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// Stat appends a node's metadata.
func (e *Encoder) Stat(s Stat) {
	e.Int64(s.Czxid)
	e.Int64(s.Mzxid)
	e.Int64(s.Ctime)
	e.Int64(s.Mtime)
	e.Int32(s.Version)
	e.Int32(s.Cversion)
	e.Int32(s.Aversion)
	e.Int64(s.EphemeralOwner)
	e.Int32(s.DataLength)
	e.Int32(s.NumChildren)
	e.Int64(s.Pzxid)
}

// BeginReply starts a reply's frame. Its result is for EndFrame.
func (e *Encoder) BeginReply(xid int32, zxid int64, code Code) (start int) {
	start = e.BeginFrame()
	e.Int32(xid)
	e.Int64(zxid)
	e.Int32(int32(code))
	return start
}

// NoZxid stands for the zxid of an event whose transaction is not known.
const NoZxid = -1

// Event appends the frame of a watch event that the transaction zxid caused.
func (e *Encoder) Event(event EventType, path string, zxid int64) {
	const xid, stateConnected = -1, 3
	start := e.BeginReply(xid, zxid, OK)
	e.Int32(int32(event))
	e.Int32(stateConnected)
	e.Text(path)
	e.EndFrame(start)
}

// MultiHeader appends what precedes each part of a multi.
func (e *Encoder) MultiHeader(op Op, code Code) {
	e.Int32(int32(op))
	e.Bool(false)
	e.Int32(int32(code))
}

// MultiEnd appends what follows the last part of a multi.
func (e *Encoder) MultiEnd() {
	e.Int32(-1)
	e.Bool(true)
	e.Int32(-1)
}

// MultiHeader reads the type of a multi's next part, if there is one.
func (d *Decoder) MultiHeader() (op Op, more bool) {
	op, done := Op(d.Int32()), d.Bool()
	d.Int32()
	return op, !done && !d.failed
}
