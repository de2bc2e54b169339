package apache

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"os"
	"path/filepath"
	"testing"

	"github.com/golang/snappy"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

func sample(f *testing.F, pattern string) []byte {
	paths, _ := filepath.Glob("../../testdata/apache/version-2/" + pattern)
	if len(paths) == 0 {
		f.Fatalf("there is no sample %s", pattern)
	}
	content, err := os.ReadFile(paths[len(paths)-1])
	if err != nil {
		f.Fatal(err)
	}
	return content
}

// FuzzSnapshot reads its input as it is, and with the checksum that it should end in.
func FuzzSnapshot(f *testing.F) {
	whole := sample(f, "snapshot.*")
	const lastPath = "\x00\x00\x00\x01/\x00\x00\x00\x00" // and the upper half of the checksum
	f.Add(whole[:bytes.Index(whole, []byte(lastPath))+5])
	packed := wire.Encoder(snappyMagic + "\x00\x00\x00\x01\x00\x00\x00\x01")
	packed.Bytes(snappy.Encode(nil, whole))
	f.Add([]byte(packed))
	f.Add([]byte(snappyMagic + "12345678\x00\x00\x00\x05\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, input []byte) {
		sealed := binary.BigEndian.AppendUint64(bytes.Clone(input), uint64(adler32.Checksum(input)))
		wiretest.Frugally(t, input, func() {
			for _, content := range [][]byte{input, sealed} {
				if s, err := decodeSnapshot(content); err == nil {
					_, _, _ = s.build()
				}
			}
		})
	})
}

// FuzzLog reads its input as a file, and as a transaction that follows a real log.
func FuzzLog(f *testing.F) {
	empty, log := sample(f, "snapshot.0"), sample(f, "log.1")
	f.Add(int32(0), log[:600])
	seen := map[wire.Op]bool{}
	_, _ = decodeLog(log, func(t txn) error {
		if !seen[t.op] {
			seen[t.op] = true
			f.Add(int32(t.op), t.body)
		}
		return nil
	})
	f.Fuzz(func(t *testing.T, op int32, input []byte) {
		s, err := decodeSnapshot(empty)
		if err == nil {
			_, err = decodeLog(log, s.replay)
		}
		if err != nil {
			t.Fatal(err)
		}
		wiretest.Frugally(t, input, func() {
			_, _ = decodeLog(input, s.replay)
			if s.replay(txn{zxid: s.zxid + 1, op: wire.Op(op), body: input}) == nil {
				_, _, _ = s.build()
			}
		})
	})
}
