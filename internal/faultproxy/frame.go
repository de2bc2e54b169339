package faultproxy

import (
	"encoding/binary"
	"errors"
	"io"
)

// Op is a request's code.
type Op int32

// The requests that tests single out. Handshake and Event stand for frames that have no code.
const (
	Handshake  Op = -1000
	Event      Op = -1001
	Close      Op = -11
	Create     Op = 1
	Delete     Op = 2
	Exists     Op = 3
	Get        Op = 4
	Set        Op = 5
	Sync       Op = 9
	Ping       Op = 11
	Children   Op = 12
	Multi      Op = 14
	SetWatches Op = 101

	create2 Op = 15 // shown as Create
)

// Frame is one message. A reply carries the Op and Path of its request.
type Frame struct {
	FromServer bool
	Op         Op
	Path       string // for a Multi, that of its first operation
	Bytes      []byte // all but the length; a hook may change them
	// Severed closes with the connection, so that a hook can wait and not outlive it.
	Severed <-chan struct{}
}

// Verdict is what becomes of a frame.
type Verdict int

// The verdicts.
const (
	Pass    Verdict = iota
	Swallow         // lose the frame and keep the connection
	Sever           // lose both
	Answer          // send the client an empty success, without asking the server
)

// Hook judges a frame. While it blocks, later frames in that direction wait.
type Hook func(*Frame) Verdict

var wire = binary.BigEndian

const (
	maxFrameSize    = 1 << 30
	replyHeaderSize = 16
	eventXid        = -1
)

func int32At(b []byte, at int) int32 {
	if len(b) < at+4 {
		return 0
	}
	return int32(wire.Uint32(b[at:]))
}

func stringAt(b []byte, at int) string {
	if n := int(int32At(b, at)); n > 0 && n <= len(b)-at-4 {
		return string(b[at+4 : at+4+n])
	}
	return ""
}

func describeRequest(b []byte) (Op, string) {
	switch op := Op(int32At(b, 4)); op {
	case Multi:
		return op, stringAt(b, 17)
	case create2:
		return Create, stringAt(b, 8)
	case Create, Delete, Exists, Get, Set, Sync, Children:
		return op, stringAt(b, 8)
	default:
		return op, ""
	}
}

func readFrame(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, wire, &length); err != nil {
		return nil, err
	}
	if length > maxFrameSize {
		return nil, errors.New("not a ZooKeeper frame")
	}
	b := make([]byte, length)
	_, err := io.ReadFull(r, b)
	return b, err
}

func writeFrame(w io.Writer, b []byte) error {
	_, err := w.Write(append(wire.AppendUint32(make([]byte, 0, 4+len(b)), uint32(len(b))), b...))
	return err
}
