package session

import (
	"bytes"
	"encoding/binary"
)

// The few facts of the wire format that the socket needs. A frame starts with
// its length, which these offsets count.
const (
	lengthSize = 4

	helloZxidAt = 8 // in the client's handshake

	welcomeTimeoutAt  = 8 // in the server's handshake
	welcomeSessionAt  = 12
	welcomePasswordAt = 20
	welcomeMinSize    = 24
	welcomeMaxSize    = 128

	xidAt         = 4 // in requests and replies
	opAt          = 8
	requestBodyAt = 12
	replyZxidAt   = 8
	replyErrAt    = 16
	replyBodyAt   = 20
	replyPeekSize = 28 // reaches the type of a transaction's first result, and a listing's first name

	eventXid      = -1
	setWatchesXid = -8
	unheededXid   = -9 // ours, for a request whose reply does not matter
)

type opcode int32

const (
	opClose           opcode = -11
	opError           opcode = -1
	opCreate          opcode = 1
	opDelete          opcode = 2
	opSetData         opcode = 5
	opSetACL          opcode = 7
	opChildren        opcode = 12
	opMulti           opcode = 14
	opCreate2         opcode = 15
	opRemoveWatches   opcode = 18
	opCreateContainer opcode = 19
	opCreateTTL       opcode = 21
	opAuth            opcode = 100
	opSetWatches      opcode = 101
)

var wire = binary.BigEndian

func int32At(frame []byte, at int) int32 { return int32(wire.Uint32(frame[at:])) }
func int64At(frame []byte, at int) int64 { return int64(wire.Uint64(frame[at:])) }

// textAt returns the string that starts at an offset, or nothing if none fits there.
func textAt(frame []byte, at int) []byte {
	if len(frame) < at+lengthSize {
		return nil
	}
	if n := int(int32At(frame, at)); n >= 0 && n <= len(frame)-at-lengthSize {
		return frame[at+lengthSize:][:n]
	}
	return nil
}

// firstPath is the path of a request, or of a transaction's first operation.
func firstPath(request []byte) []byte {
	if opcode(int32At(request, opAt)) == opMulti {
		return textAt(request, requestBodyAt+opHeaderSize)
	}
	return textAt(request, requestBodyAt)
}

// committed reports whether a reply without an error code proves that a quorum
// accepted a write of this session.
func committed(op opcode, reply []byte) bool {
	switch op {
	case opCreate, opCreate2, opDelete, opSetData, opSetACL, opCreateContainer, opCreateTTL:
		return true
	case opMulti: // a refusal shows only in the results
		return len(reply) >= replyPeekSize && opcode(int32At(reply, replyBodyAt)) != opError
	}
	return false
}

// ticketOf returns the timeout, ID and password in a server's handshake, which
// a client's has in the same order.
func ticketOf(welcome []byte) []byte {
	return bytes.Clone(welcome[welcomeTimeoutAt : welcomePasswordAt+lengthSize+len(textAt(welcome, welcomePasswordAt))])
}

// resumption is the handshake that resumes a session.
func resumption(lastZxid int64, ticket []byte) []byte {
	hello := append(wire.AppendUint64(make([]byte, helloZxidAt), uint64(lastZxid)), ticket...)
	wire.PutUint32(hello, uint32(len(hello)-lengthSize))
	return hello
}

// watchLists are the paths of one setWatches request, in its order.
type watchLists [3][]string

const (
	dataList = iota
	existsList
	childrenList
)

// restoreBatchSize keeps each setWatches request far below any server's limit.
const restoreBatchSize = 128 << 10

// watchBatch makes as many setWatches requests as its paths need.
type watchBatch struct {
	frames []byte
	since  int64
	lists  watchLists
	size   int
}

func (b *watchBatch) add(key Key, missing bool) {
	if b.size+len(key.Path) > restoreBatchSize {
		b.end()
	}
	list := dataList
	if key.Children {
		list = childrenList
	} else if missing {
		list = existsList
	}
	b.lists[list] = append(b.lists[list], key.Path)
	b.size += lengthSize + len(key.Path)
}

func (b *watchBatch) end() []byte {
	if b.size > 0 {
		b.frames = appendSetWatches(b.frames, setWatchesXid, b.since, b.lists)
		b.lists, b.size = watchLists{}, 0
	}
	return b.frames
}

func appendSetWatches(frames []byte, xid int32, since int64, lists watchLists) []byte {
	return appendRequest(frames, xid, opSetWatches, func(b []byte) []byte {
		b = wire.AppendUint64(b, uint64(since))
		for _, paths := range lists {
			b = wire.AppendUint32(b, uint32(len(paths)))
			for _, path := range paths {
				b = appendText(b, path)
			}
		}
		return b
	})
}

func appendRemoveWatch(frames []byte, path string) []byte {
	const dataWatch = 2
	return appendRequest(frames, unheededXid, opRemoveWatches, func(b []byte) []byte { return wire.AppendUint32(appendText(b, path), dataWatch) })
}

func appendRequest(frames []byte, xid int32, op opcode, appendBody func([]byte) []byte) []byte {
	start := len(frames)
	for _, field := range [...]int32{0, xid, int32(op)} {
		frames = wire.AppendUint32(frames, uint32(field))
	}
	frames = appendBody(frames)
	wire.PutUint32(frames[start:], uint32(len(frames)-start-lengthSize))
	return frames
}

func appendText(b []byte, text string) []byte {
	return append(wire.AppendUint32(b, uint32(len(text))), text...)
}
