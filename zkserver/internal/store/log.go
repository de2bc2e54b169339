package store

import (
	"errors"
	"path/filepath"
	"sync/atomic"

	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// logWriter appends to the last segment.
type logWriter struct {
	fs          vfs.FS
	dir         string
	segmentSize int64
	random      func() uint64

	file      vfs.File
	sequence  uint64
	salt      uint64
	offset    int64     // the end of the records
	allocated int64     // the end of the zeros that follow them
	tip       zab.Write // what an empty record would say
	buffer    wire.Encoder
	failed    bool
	written   atomic.Int64
}

func (l *logWriter) append(r record) error {
	if l.offset >= l.segmentSize {
		if err := l.startSegment(); err != nil {
			l.failed = true
			return err
		}
	}
	return l.write(r)
}

func (l *logWriter) appendEmpty(flags byte) error { return l.write(record{l.tip, flags}) }

func (l *logWriter) write(r record) error {
	e := &l.buffer
	e.Recycle(4 << 20)
	start := beginBlock(e)
	r.encode(e)
	endBlock(*e, start, l.salt, l.offset)
	end := l.offset + int64(len(*e))
	if end > l.allocated {
		// Syncing space that has been written before is several times cheaper
		// than growing the file, so it grows in steps.
		padding := min(max(end, l.segmentSize/512), l.segmentSize/32)
		*e = append(*e, make([]byte, padding)...)
		l.allocated = end + padding
	}
	if err := writeAndSync(l.file, *e, l.offset); err != nil {
		l.failed = true
		return err
	}
	l.written.Add(end - l.offset)
	l.offset, l.tip = end, zab.Write{State: r.State, Committed: r.Committed, Prev: r.Last()}
	return nil
}

func writeAndSync(f vfs.File, b []byte, offset int64) error {
	if _, err := f.WriteAt(b, offset); err != nil {
		return err
	}
	return f.Sync()
}

// startSegment makes the next segment, whose first record repeats the tip, and
// then notes in the present one that the log goes on.
func (l *logWriter) startSegment() error {
	next, salt := segment{l.sequence + 1, l.tip.Prev}, l.random()
	var e wire.Encoder
	fileHeader{logMagic, next.sequence, salt}.encode(&e)
	start := beginBlock(&e)
	(&record{Write: l.tip}).encode(&e)
	endBlock(e, start, salt, fileHeaderSize)

	err := writeFile(l.fs, filepath.Join(l.dir, next.name()), e)
	if err != nil {
		return err
	}
	if l.file != nil {
		err, l.file = errors.Join(l.appendEmpty(flagContinued), l.file.Close()), nil
		if err != nil {
			return err
		}
	}
	return l.open(next, salt, int64(len(e)))
}

// open continues a segment at offset.
func (l *logWriter) open(s segment, salt uint64, offset int64) (err error) {
	l.file, err = l.fs.Open(filepath.Join(l.dir, s.name()))
	l.sequence, l.salt, l.offset, l.allocated = s.sequence, salt, offset, offset
	return err
}

// resume continues the log where recovery found its end. It erases any torn
// record, and syncs what a killed process may have left in the page cache.
func (l *logWriter) resume(end *logEnd) error {
	if err := l.open(end.segment, end.salt, end.offset); err != nil {
		return err
	}
	l.tip = zab.Write{State: end.State, Committed: end.committed, Prev: end.last}
	if err := l.file.Truncate(end.offset); err != nil {
		return err
	}
	return l.file.Sync()
}
