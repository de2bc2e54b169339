package apache

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"os"

	"github.com/golang/snappy"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

const (
	snapshotMagic = "ZKSN"
	logMagic      = "ZKLG"
	formatVersion = 2
	gzipMagic     = "\x1f\x8b"
	snappyMagic   = "\x82SNAPPY\x00"

	// openACL stands in a snapshot for the list that allows everything.
	openACL = -1
	// usualNodeSize guesses how many nodes a snapshot holds, which it does not say.
	usualNodeSize = 256
)

func readHeader(d *wire.Decoder, magic string) error {
	found, version := string(d.Raw(len(magic))), d.Int32()
	if d.Int64(); d.Err() != nil || found != magic || version != formatVersion {
		return errors.New("it lacks the header of ZooKeeper 3.5 to 3.9")
	}
	return nil
}

func (f file) readSnapshot() (*state, error) {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	s, err := decodeSnapshot(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	s.zxid = f.zxid
	return s, nil
}

func decodeSnapshot(content []byte) (*state, error) {
	content, err := decompress(content)
	if err != nil {
		return nil, err
	}
	d, s := wire.NewDecoder(content), newState()
	if err := readHeader(&d, snapshotMagic); err != nil {
		return nil, err
	}
	for range d.Count(12) {
		s.sessions[d.Int64()] = d.Int32()
	}
	s.nodes = make(map[string]*node, len(d.Rest())/usualNodeSize)
	lists := map[int64]acl.List{openACL: acl.Open}
	for range d.Count(12) {
		lists[d.Int64()] = acl.Decode(&d)
	}
	for path := d.Text(); path != "/" && d.Err() == nil; path = d.Text() {
		// A list that is newer than the table is missing here, and comes with the log.
		n := &node{data: d.Bytes(), acl: lists[d.Int64()], Stat: wire.Stat{
			Czxid: d.Int64(), Mzxid: d.Int64(), Ctime: d.Int64(), Mtime: d.Int64(),
			Version: d.Int32(), Cversion: d.Int32(), Aversion: d.Int32(), EphemeralOwner: d.Int64(), Pzxid: d.Int64(),
		}}
		s.put(cmp.Or(path, "/"), n)
	}
	// What later releases add after the checksum is of no use here.
	sum := adler32.Checksum(content[:len(content)-len(d.Rest())])
	if stored := d.Int64(); d.Err() != nil {
		return nil, errors.New("it is cut short or damaged")
	} else if stored != int64(sum) {
		return nil, errChecksum
	}
	return s, nil
}

var errChecksum = errors.New("wrong checksum")

func decompress(content []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(content, []byte(gzipMagic)):
		r, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	case bytes.HasPrefix(content, []byte(snappyMagic)):
		return decodeSnappyJava(content)
	}
	return content, nil
}

// decodeSnappyJava reads snappy-java's stream: a header, and blocks after their lengths.
func decodeSnappyJava(content []byte) (plain []byte, _ error) {
	const headerSize, bestRatio = 16, 32
	d := wire.NewDecoder(content)
	for d.Raw(headerSize); d.More(); {
		block := d.Bytes()
		size, err := snappy.DecodedLen(block)
		if err != nil || size > bestRatio*len(block) {
			return nil, snappy.ErrCorrupt
		}
		start := len(plain)
		plain = append(plain, make([]byte, size)...)
		if _, err := snappy.Decode(plain[start:], block); err != nil {
			return nil, err
		}
	}
	return plain, d.Err()
}
