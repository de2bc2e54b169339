// Package wire holds the vocabulary of ZooKeeper's client protocol and its
// encoding: big-endian integers, and byte strings and frames that start with
// their length. The log, snapshots and the peer protocol use the same encoding.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that are not the record they should be.
var ErrMalformed = errors.New("malformed record")

// Encoder is a buffer to which values are appended.
type Encoder []byte

// Byte appends one byte.
func (e *Encoder) Byte(v byte) { *e = append(*e, v) }

// Bool appends a byte that is 0 or 1.
func (e *Encoder) Bool(v bool) {
	if v {
		e.Byte(1)
	} else {
		e.Byte(0)
	}
}

// Int32 appends four bytes.
func (e *Encoder) Int32(v int32) { e.Uint32(uint32(v)) }

// Uint32 appends four bytes.
func (e *Encoder) Uint32(v uint32) { *e = binary.BigEndian.AppendUint32(*e, v) }

// Int64 appends eight bytes.
func (e *Encoder) Int64(v int64) { e.Uint64(uint64(v)) }

// Uint64 appends eight bytes.
func (e *Encoder) Uint64(v uint64) { *e = binary.BigEndian.AppendUint64(*e, v) }

// Raw appends v with no length.
func (e *Encoder) Raw(v []byte) { *e = append(*e, v...) }

// Bytes appends v after its length, which is -1 for nil.
func (e *Encoder) Bytes(v []byte) {
	if v == nil {
		e.Int32(-1)
		return
	}
	e.Int32(int32(len(v)))
	e.Raw(v)
}

// Text appends v after its length.
func (e *Encoder) Text(v string) {
	e.Int32(int32(len(v)))
	*e = append(*e, v...)
}

// Texts appends a list of strings.
func (e *Encoder) Texts(list []string) {
	e.Int32(int32(len(list)))
	for _, v := range list {
		e.Text(v)
	}
}

// BeginFrame leaves room for a length. Its result is for EndFrame.
func (e *Encoder) BeginFrame() (start int) {
	e.Int32(0)
	return len(*e)
}

// EndFrame fills in the length of all that was appended since BeginFrame.
func (e *Encoder) EndFrame(start int) {
	binary.BigEndian.PutUint32((*e)[start-4:], uint32(len(*e)-start))
}

// Truncate drops all but the first n bytes.
func (e *Encoder) Truncate(n int) { *e = (*e)[:n] }

// Recycle empties the buffer, and lets go of its memory if that exceeds keep.
func (e *Encoder) Recycle(keep int) {
	if cap(*e) > keep {
		*e = nil
	}
	e.Truncate(0)
}

// Decoder reads values from a buffer. After the first failure every read
// yields zero, so a caller checks Err once, before it acts on what it read.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder returns a Decoder whose byte slices point into b.
func NewDecoder(b []byte) Decoder { return Decoder{rest: b} }

// Err returns ErrMalformed if a read has failed.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Fail marks the input as malformed.
func (d *Decoder) Fail() { *d = Decoder{failed: true} }

// More reports whether any input is left.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Rest returns the unread input without consuming it.
func (d *Decoder) Rest() []byte { return d.rest }

// Raw reads n bytes.
func (d *Decoder) Raw(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	v := d.rest[:n:n]
	d.rest = d.rest[n:]
	return v
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if b := d.Raw(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads one byte.
func (d *Decoder) Bool() bool { return d.Byte() != 0 }

// Int32 reads four bytes.
func (d *Decoder) Int32() int32 { return int32(d.Uint32()) }

// Uint32 reads four bytes.
func (d *Decoder) Uint32() uint32 {
	if b := d.Raw(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// Int64 reads eight bytes.
func (d *Decoder) Int64() int64 { return int64(d.Uint64()) }

// Uint64 reads eight bytes.
func (d *Decoder) Uint64() uint64 {
	if b := d.Raw(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// Bytes reads a byte string. The length -1 yields nil.
func (d *Decoder) Bytes() []byte {
	n := d.Int32()
	if n == -1 {
		return nil
	}
	return d.Raw(int(n))
}

// Text reads a copy of a byte string.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// Count reads the length of a list whose items take at least itemSize bytes
// each. It fails if the input cannot hold that many, so the result is safe to
// allocate by. A null list is empty.
func (d *Decoder) Count(itemSize int) int {
	n := int(d.Int32())
	if n < -1 || n > len(d.rest)/itemSize {
		d.Fail()
		return 0
	}
	return max(n, 0)
}
