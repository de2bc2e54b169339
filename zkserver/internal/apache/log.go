package apache

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"os"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// txn is a transaction whose header has been read.
type txn struct {
	session int64
	zxid    zab.Zxid
	time    int64
	op      wire.Op
	body    []byte
}

func (f file) readLog(visit func(txn) error) error {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	if offset, err := decodeLog(content, visit); err != nil {
		return fmt.Errorf("%s at offset %d: %w", f.path, offset, err)
	}
	return nil
}

// decodeLog visits records up to the zeros that pad the file, or to a last
// record that a crash has torn.
func decodeLog(content []byte, visit func(txn) error) (offset int, _ error) {
	written := len(bytes.TrimRight(content, "\x00"))
	if written == 0 {
		return 0, nil
	}
	d := wire.NewDecoder(content)
	if err := readHeader(&d, logMagic); err != nil {
		return 0, err
	}
	for {
		offset = len(content) - len(d.Rest())
		record, sum, whole := nextRecord(&d)
		if !whole {
			break
		}
		if adler32.Checksum(record) != sum {
			return offset, errChecksum
		}
		r := wire.NewDecoder(record)
		t := txn{session: r.Int64()}
		r.Int32() // the client's xid
		t.zxid, t.time, t.op = zab.Zxid(r.Int64()), r.Int64(), wire.Op(r.Int32())
		t.body = r.Rest()
		if err := visit(t); err != nil {
			return offset, err
		}
	}
	for at := offset + 1; at < written; at++ {
		d := wire.NewDecoder(content[at:written])
		if record, sum, whole := nextRecord(&d); whole && adler32.Checksum(record) == sum {
			return offset, errors.New("a record is damaged, and later ones follow it")
		}
	}
	return offset, nil
}

func nextRecord(d *wire.Decoder) (record []byte, sum uint32, whole bool) {
	const txnHeaderSize, endMark = 32, 'B'
	high, sum, record := d.Uint32(), d.Uint32(), d.Bytes()
	return record, sum, high == 0 && len(record) >= txnHeaderSize && d.Byte() == endMark
}
