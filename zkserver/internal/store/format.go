package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// formatVersion is the version written, and the latest that can be read.
const formatVersion = 1

const (
	logMagic      = "zookitLG"
	snapshotMagic = "zookitSN"

	fileHeaderSize  = 32
	blockHeaderSize = 24
)

var (
	errLaterFormat = errors.New("a later release wrote it")
	errChecksum    = errors.New("wrong checksum")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// fileHeader starts both kinds of file.
type fileHeader struct {
	magic string
	id    uint64 // a segment's sequence number, or a snapshot's cluster
	salt  uint64 // starts each block of the file
}

func (h fileHeader) encode(e *wire.Encoder) {
	start := len(*e)
	e.Raw([]byte(h.magic))
	e.Uint32(formatVersion)
	e.Uint64(h.id)
	e.Uint64(h.salt)
	e.Uint32(checksum((*e)[start:]))
}

func decodeFileHeader(b []byte, magic string) (fileHeader, error) {
	d := wire.NewDecoder(b)
	h, version := fileHeader{magic: string(d.Raw(len(magic)))}, d.Uint32()
	h.id, h.salt = d.Uint64(), d.Uint64()
	switch sum := d.Uint32(); {
	case d.Err() != nil || h.magic != magic:
		return h, errors.New("no file header")
	case sum != checksum(b[:fileHeaderSize-4]):
		return h, errChecksum
	case version > formatVersion:
		return h, fmt.Errorf("format %d: %w", version, errLaterFormat)
	}
	return h, nil
}

// After its header a file is a series of blocks. A block names its file by the
// salt and states its own offset, so neither stale disk contents nor a client's
// data can pass for one. In the log, that offset is how far the file had been
// synced when the block was written.

// beginBlock leaves room for a block's header. Its result is for endBlock.
func beginBlock(e *wire.Encoder) (start int) {
	start = len(*e)
	e.Raw(make([]byte, blockHeaderSize))
	return start
}

func endBlock(e wire.Encoder, start int, salt uint64, offset int64) {
	block := e[start:]
	binary.BigEndian.PutUint64(block, salt)
	binary.BigEndian.PutUint64(block[8:], uint64(offset))
	binary.BigEndian.PutUint32(block[16:], uint32(len(block)-blockHeaderSize))
	binary.BigEndian.PutUint32(block[20:], checksum(block[blockHeaderSize:]))
}

type blockHeader struct {
	length int64
	sum    uint32
}

// decodeBlockHeader reports whether b starts with the header of a block that
// was written at this offset of this file.
func decodeBlockHeader(b []byte, salt uint64, offset int64) (_ blockHeader, ok bool) {
	d := wire.NewDecoder(b)
	ok = d.Uint64() == salt && d.Int64() == offset
	h := blockHeader{int64(d.Uint32()), d.Uint32()}
	return h, ok && d.Err() == nil && h.length > 0
}

// record is the content of one block of the log.
type record struct {
	zab.Write
	flags byte
}

const (
	flagRestart   = 1 << iota // the history restarts from the snapshot at Prev
	flagContinued             // the next segment exists
	knownFlags    = flagRestart | flagContinued
)

func (r *record) encode(e *wire.Encoder) {
	e.Byte(r.flags)
	e.Uint64(r.Cluster)
	e.Uint32(r.Accepted)
	e.Int64(int64(r.AcceptedFrom))
	e.Uint32(r.Current)
	e.Int64(int64(r.Committed))
	e.Int64(int64(r.Prev))
	zab.EncodeEntries(e, r.Entries)
}

// decode reads a record, reusing r's slice of entries.
func (r *record) decode(b []byte) error {
	d := wire.NewDecoder(b)
	if r.flags = d.Byte(); r.flags&^knownFlags != 0 {
		return fmt.Errorf("flags %#x: %w", r.flags, errLaterFormat)
	}
	r.State = zab.State{Cluster: d.Uint64(), Accepted: d.Uint32(), AcceptedFrom: zab.ID(d.Int64()), Current: d.Uint32()}
	r.Committed, r.Prev = zab.Zxid(d.Int64()), zab.Zxid(d.Int64())
	r.Entries = zab.DecodeEntries(&d, r.Entries[:0])
	return d.Err()
}

func damage(path string, offset int64, cause error) error {
	return fmt.Errorf("%s at offset %d: %w", path, offset, cause)
}
