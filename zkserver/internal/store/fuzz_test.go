package store

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// FuzzAnyFileOpensOrIsRefused overwrites part of one of a directory's files, or
// adds to the log a record with the right checksum.
func FuzzAnyFileOpensOrIsRefused(f *testing.F) {
	var e wire.Encoder
	(&record{Write: zab.Write{Prev: zab.MakeZxid(12, 1), Entries: []zab.Entry{{Zxid: zab.MakeZxid(12, 2), Data: []byte("x")}}}}).encode(&e)
	f.Add(uint8(0), uint16(0), []byte(e))
	for file := range uint8(8) {
		f.Add(file+1, uint16(fileHeaderSize+16), []byte{0x7f, 0xff, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, file uint8, offset uint16, input []byte) {
		disk := memfs.New()
		must(t, new(script).play(disk))
		s, _, err := open(disk)
		must(t, err)
		snapshots, segments, err := s.list()
		must(t, err)
		var paths []string
		for _, z := range snapshots {
			paths = append(paths, filepath.Join(snapshotDir, snapshotName(z)))
		}
		for _, segment := range segments {
			paths = append(paths, filepath.Join(logDir, segment.name()))
		}
		target, at, content := s.log.file, s.log.offset, wire.Encoder(nil)
		if file == 0 {
			start := beginBlock(&content)
			content.Raw(input)
			endBlock(content, start, s.log.salt, at)
		} else {
			target, err = disk.Open(paths[int(file)%len(paths)])
			must(t, err)
			at, content = int64(offset), input
		}
		must(t, errors.Join(writeAndSync(target, content, at), s.release()))
		wiretest.Frugally(t, input, func() { _, _, _ = open(disk) })
	})
}
