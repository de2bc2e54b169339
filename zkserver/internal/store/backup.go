package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// A backup is laid out as a snapshot, but is written and read as a stream.
const backupMagic = "zookitBK"

// Backup is what a backup's header says.
type Backup struct {
	Zxid  zab.Zxid
	Taken time.Time
}

// WriteBackup writes the state at b.Zxid.
func WriteBackup(ctx context.Context, w io.Writer, b Backup, chunks zab.Chunks) error {
	return writeChunks(stream{ctx: ctx, w: w}, fileHeader{backupMagic, uint64(b.Taken.UnixMilli()), uint64(b.Zxid)}, chunks, nil)
}

// stream is as much of a file as writeChunks needs, which writes in order.
type stream struct {
	vfs.File
	ctx context.Context
	w   io.Writer
}

func (s stream) WriteAt(b []byte, _ int64) (int, error) { return s.w.Write(b) }
func (s stream) Sync() error                            { return s.ctx.Err() }

// ReadBackup loads a backup, without installing it.
func ReadBackup(from io.Reader, into zab.Restorer) (Backup, error) {
	r := backupReader{from: from}
	head, err := r.read(fileHeaderSize)
	if (err == nil || errors.Is(err, errCutShort)) && !bytes.HasPrefix(head, []byte(backupMagic)) {
		return Backup{}, errors.New("this is not a zookit backup; if it is compressed, unpack it first")
	}
	var header fileHeader
	if err == nil {
		header, err = decodeFileHeader(head, backupMagic)
	}
	var offset int64
	for done := false; !done && err == nil; {
		var block []byte
		offset = r.offset
		if block, err = r.readBlock(header.salt); err == nil {
			done, err = into.Load(block)
		}
	}
	if err != nil {
		return Backup{}, damage("the backup", offset, err)
	}
	if rest, _ := r.read(1); len(rest) > 0 {
		return Backup{}, errors.New("something follows the backup's end")
	}
	return Backup{zab.Zxid(header.salt), time.UnixMilli(int64(header.id))}, nil
}

var errCutShort = errors.New("it is cut short")

type backupReader struct {
	from   io.Reader
	offset int64
	buffer bytes.Buffer // grows with what arrives, whatever length a block claims
}

func (r *backupReader) read(n int64) ([]byte, error) {
	r.buffer.Reset()
	n, err := io.CopyN(&r.buffer, r.from, n)
	if r.offset += n; errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return r.buffer.Bytes(), err
}

func (r *backupReader) readBlock(salt uint64) ([]byte, error) {
	offset := r.offset
	head, err := r.read(blockHeaderSize)
	if err != nil {
		return nil, err
	}
	header, ok := decodeBlockHeader(head, salt, offset)
	if !ok {
		return nil, errors.New("no block header")
	}
	block, err := r.read(header.length)
	if err == nil && checksum(block) != header.sum {
		err = errChecksum
	}
	return block, err
}

// SeedFromBackup makes start, which has a snapshot, the first write in directories
// that no server has used. After a crash they hold all of it, or can be seeded again.
func SeedFromBackup(cfg Config, initial zab.Chunks, restore func() zab.Restorer, start *zab.Write) error {
	s, stored, err := Open(cfg, initial, restore)
	if err != nil {
		return err
	}
	if !stored.Blank() {
		dirs := slices.Compact([]string{s.snapshotDir, s.log.dir})
		return errors.Join(fmt.Errorf("there is data already: move %s aside first", strings.Join(dirs, " and ")), s.release())
	}
	return errors.Join(s.Write(start), s.Close())
}
