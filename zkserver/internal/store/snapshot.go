package store

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// snapshotSyncEvery keeps the unwritten part of a snapshot small, so that the
// log's syncs never queue behind much of it.
const snapshotSyncEvery = 4 << 20

// longestRest keeps a stall of the disk from counting twice.
const longestRest = 10 * time.Millisecond

// Leisure reports whether a snapshot that has written so many bytes can afford
// to go slowly. A nil one never can.
type Leisure func(written int64) bool

// SaveSnapshot stores the state at z, which the log on disk has reached.
//
// At leisure it sends each chunk to the disk by itself and then rests for as
// long as the chunk took. A write to the log then waits for one chunk at most,
// whether for the disk or for a processor.
func (s *Store) SaveSnapshot(z zab.Zxid, cluster uint64, chunks zab.Chunks, leisure Leisure) error {
	if err := s.writeSnapshot(z, partialSuffix, cluster, chunks, leisure); err != nil {
		return err
	}
	return s.publishSnapshot(z, partialSuffix)
}

func (s *Store) publishSnapshot(z zab.Zxid, suffix string) error {
	return publish(s.fs, filepath.Join(s.snapshotDir, snapshotName(z)), suffix)
}

func (s *Store) writeSnapshot(z zab.Zxid, suffix string, cluster uint64, chunks zab.Chunks, leisure Leisure) error {
	f, err := s.fs.Create(filepath.Join(s.snapshotDir, snapshotName(z)+suffix))
	if err != nil {
		return err
	}
	// With its zxid for a salt, a snapshot is refused under another's name.
	return errors.Join(writeChunks(f, fileHeader{snapshotMagic, cluster, uint64(z)}, chunks, leisure), f.Close())
}

func writeChunks(f vfs.File, header fileHeader, chunks zab.Chunks, leisure Leisure) error {
	var e wire.Encoder
	header.encode(&e)
	for offset, synced := int64(0), int64(0); ; e.Truncate(0) {
		began := time.Now()
		chunk, last := chunks.Next()
		start := beginBlock(&e)
		e.Raw(chunk)
		endBlock(e, start, header.salt, offset+int64(start))
		_, err := f.WriteAt(e, offset)
		if offset += int64(len(e)); err == nil && (last || offset-synced >= snapshotSyncEvery) {
			err, synced = f.Sync(), offset
		}
		if err != nil || last {
			return err
		}
		if leisure != nil && leisure(offset) {
			if err := f.WriteOut(); err != nil {
				return err
			}
			time.Sleep(min(time.Since(began), longestRest))
		}
	}
}

// readSnapshot loads the snapshot at z and returns its cluster.
func (s *Store) readSnapshot(z zab.Zxid, into zab.Restorer) (cluster uint64, _ error) {
	path := filepath.Join(s.snapshotDir, snapshotName(z))
	f, err := s.fs.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return 0, err
	}
	r := snapshotReader{file: f, size: size, salt: uint64(z)}
	var header fileHeader
	if err = r.read(fileHeaderSize); err == nil {
		header, err = decodeFileHeader(r.buffer, snapshotMagic)
	}
	var offset int64
	for done := false; !done && err == nil; {
		offset = r.offset
		if err = r.readBlock(); err == nil {
			done, err = into.Load(r.buffer)
		}
	}
	if err != nil {
		return 0, damage(path, offset, err)
	}
	return header.id, nil
}

type snapshotReader struct {
	file         vfs.File
	offset, size int64
	salt         uint64
	buffer       []byte
}

func (r *snapshotReader) read(n int64) error {
	if n > r.size-r.offset {
		return io.ErrUnexpectedEOF
	}
	r.buffer = slices.Grow(r.buffer[:0], int(n))[:n]
	_, err := r.file.ReadAt(r.buffer, r.offset)
	r.offset += n
	return err
}

func (r *snapshotReader) readBlock() error {
	offset := r.offset
	if err := r.read(blockHeaderSize); err != nil {
		return err
	}
	header, ok := decodeBlockHeader(r.buffer, r.salt, offset)
	if !ok {
		return errors.New("no block header")
	}
	if err := r.read(header.length); err != nil {
		return err
	}
	if checksum(r.buffer) != header.sum {
		return errChecksum
	}
	return nil
}
