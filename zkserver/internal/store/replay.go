package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

// logEnd is what reading the log from a snapshot's zxid yields.
type logEnd struct {
	zab.State
	base      zab.Zxid    // the snapshot's zxid
	entries   []zab.Entry // those after base
	anchor    zab.Zxid    // the last zxid up to base; the log meets the snapshot if they are equal
	restart   zab.Zxid    // the last snapshot from which the history restarted
	last      zab.Zxid
	committed zab.Zxid

	segment   segment // the last one read
	salt      uint64
	offset    int64
	continued bool
}

// replay reads the log that follows the snapshot at base.
func (s *Store) replay(segments []segment, base zab.Zxid) (*logEnd, error) {
	first := firstNeeded(segments, base)
	if first < 0 {
		return nil, fmt.Errorf("the log in %s starts after zxid %v: earlier files are missing", s.log.dir, base)
	}
	start := segments[first]
	end := &logEnd{base: base, anchor: start.prev, last: start.prev, segment: segment{sequence: start.sequence - 1}}
	for _, next := range segments[first:] {
		path := filepath.Join(s.log.dir, next.name())
		if next.sequence != end.segment.sequence+1 || next.prev != end.last {
			return nil, damage(path, 0, fmt.Errorf("gap: the log before it ends at zxid %v, in file number %d", end.last, end.segment.sequence))
		}
		content, err := s.readFile(path)
		if err != nil {
			return nil, err
		}
		if err := end.readSegment(next, content); err != nil {
			return nil, damage(path, end.offset, err)
		}
	}
	if end.continued {
		return nil, fmt.Errorf("the log file after %s is missing", filepath.Join(s.log.dir, end.segment.name()))
	}
	return end, nil
}

func (s *Store) readFile(path string) ([]byte, error) {
	f, err := s.fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = f.ReadAt(content, 0)
	return content, err
}

func (e *logEnd) readSegment(s segment, content []byte) error {
	e.segment, e.offset = s, 0
	header, err := decodeFileHeader(content, logMagic)
	if err != nil {
		return err
	}
	if header.id != s.sequence {
		return errors.New("the file's name does not match its header")
	}
	e.salt, e.offset = header.salt, fileHeaderSize
	var r record
	for block := e.nextBlock(content); block != nil; block = e.nextBlock(content) {
		if err := r.decode(block); err != nil {
			return err
		}
		if err := e.add(&r); err != nil {
			return err
		}
		e.offset += blockHeaderSize + int64(len(block))
	}
	// The first record was synced before the file got its name.
	if e.offset == fileHeaderSize || e.laterBlockExists(content) {
		return errors.New("a record that had been synced is damaged")
	}
	return nil
}

// nextBlock returns the content of the block at e.offset, or nil if there is no whole one.
func (e *logEnd) nextBlock(content []byte) []byte {
	rest := content[e.offset:]
	header, ok := decodeBlockHeader(rest, e.salt, e.offset)
	if !ok || header.length > int64(len(rest)-blockHeaderSize) {
		return nil
	}
	if block := rest[blockHeaderSize:][:header.length]; checksum(block) == header.sum {
		return block
	}
	return nil
}

// laterBlockExists reports whether any block was begun after the one at e.offset.
func (e *logEnd) laterBlockExists(content []byte) bool {
	salt := binary.BigEndian.AppendUint64(nil, e.salt)
	for at := e.offset + 1; at < int64(len(content)); at++ {
		skip := bytes.Index(content[at:], salt)
		if skip < 0 {
			break
		}
		at += int64(skip)
		if _, ok := decodeBlockHeader(content[at:], e.salt, at); ok {
			return true
		}
	}
	return false
}

func (e *logEnd) add(r *record) error {
	switch {
	case r.flags&flagRestart != 0:
		e.entries, e.anchor, e.restart = nil, r.Prev, r.Prev
	case r.Prev > e.last:
		return fmt.Errorf("gap between zxid %v and %v", e.last, r.Prev)
	case r.Prev < e.last:
		e.entries = slices.DeleteFunc(e.entries, func(entry zab.Entry) bool { return entry.Zxid > r.Prev })
		e.anchor = min(e.anchor, r.Prev)
	}
	e.State, e.committed, e.last, e.continued = r.State, r.Committed, r.Prev, r.flags&flagContinued != 0
	for _, entry := range r.Entries {
		if !entry.Zxid.Follows(e.last) {
			return fmt.Errorf("gap between zxid %v and %v", e.last, entry.Zxid)
		}
		if e.last = entry.Zxid; e.last > e.base {
			e.entries = append(e.entries, entry)
		} else {
			e.anchor = e.last
		}
	}
	return nil
}
