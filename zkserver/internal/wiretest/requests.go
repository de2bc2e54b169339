// Package wiretest speaks ZooKeeper's client protocol frame by frame, for
// tests that must control or see what a client library would hide.
package wiretest

import (
	"slices"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Request is a request without its xid.
type Request struct {
	Op   wire.Op
	Body wire.Encoder
}

// About is any request whose body is a path and some numbers.
func About(op wire.Op, path string, numbers ...int32) Request {
	r := Request{Op: op}
	r.Body.Text(path)
	for _, n := range numbers {
		r.Body.Int32(n)
	}
	return r
}

// As returns the same body under another op.
func (r Request) As(op wire.Op) Request { return Request{op, r.Body} }

// Create creates a node that is open to all.
func Create(path string, data []byte, mode wire.CreateMode) Request {
	return CreateWith(path, data, mode, acl.Open)
}

// CreateWith creates a node with an access list.
func CreateWith(path string, data []byte, mode wire.CreateMode, list acl.List) Request {
	r := About(wire.OpCreate, path)
	if mode == wire.Container {
		r.Op = wire.OpCreateContainer
	}
	r.Body.Bytes(data)
	list.Encode(&r.Body)
	r.Body.Int32(int32(mode))
	return r
}

// CreateTTL creates a node that is open to all, with a TTL in milliseconds.
func CreateTTL(path string, mode wire.CreateMode, ttl int64) Request {
	r := Create(path, nil, mode).As(wire.OpCreateTTL)
	r.Body.Int64(ttl)
	return r
}

// Delete deletes a node.
func Delete(path string, version int32) Request { return About(wire.OpDelete, path, version) }

// Check is the part of a multi that checks a node's version.
func Check(path string, version int32) Request { return Delete(path, version).As(wire.OpCheck) }

// SetData replaces a node's data.
func SetData(path string, data []byte, version int32) Request {
	r := About(wire.OpSetData, path)
	r.Body.Bytes(data)
	r.Body.Int32(version)
	return r
}

// SetACL replaces a node's access list.
func SetACL(path string, list acl.List, version int32) Request {
	r := About(wire.OpSetACL, path)
	list.Encode(&r.Body)
	r.Body.Int32(version)
	return r
}

// GetACL reads a node's access list.
func GetACL(path string) Request { return About(wire.OpGetACL, path) }

// Read is any of the reads that can set a watch.
func Read(op wire.Op, path string, watch bool) Request {
	r := About(op, path)
	r.Body.Bool(watch)
	return r
}

// Sync waits for the server to catch up.
func Sync(path string) Request { return About(wire.OpSync, path) }

// Multi makes one transaction of its parts.
func Multi(parts ...Request) Request {
	r := Request{Op: wire.OpMulti}
	for _, part := range parts {
		r.Body.MultiHeader(part.Op, -1)
		r.Body.Raw(part.Body)
	}
	r.Body.MultiEnd()
	return r
}

// Auth adds credentials.
func Auth(scheme, credentials string) Request {
	r := Request{Op: wire.OpAuth}
	r.Body.Int32(0)
	r.Body.Text(scheme)
	r.Body.Text(credentials)
	return r
}

// SetWatches restores watches: on data, existence and children and, if there
// are five lists, persistent and recursive ones.
func SetWatches(since int64, lists ...[]string) Request {
	r := Request{Op: wire.OpSetWatches}
	if len(lists) > 3 {
		r.Op = wire.OpSetWatches2
	}
	r.Body.Int64(since)
	for _, paths := range lists {
		r.Body.Texts(paths)
	}
	return r
}

// Ping keeps a session alive.
func Ping() Request { return Request{Op: wire.OpPing} }

// CloseSession ends a session.
func CloseSession() Request { return Request{Op: wire.OpCloseSession} }

// DecodeStat reads a node's metadata.
func DecodeStat(d *wire.Decoder) wire.Stat {
	return wire.Stat{
		Czxid: d.Int64(), Mzxid: d.Int64(), Ctime: d.Int64(), Mtime: d.Int64(),
		Version: d.Int32(), Cversion: d.Int32(), Aversion: d.Int32(), EphemeralOwner: d.Int64(),
		DataLength: d.Int32(), NumChildren: d.Int32(), Pzxid: d.Int64(),
	}
}

// DecodeNames reads a list of children.
func DecodeNames(d *wire.Decoder) (names []string) {
	for range d.Count(4) {
		names = append(names, d.Text())
	}
	return names
}

// Part is the result of one part of a multi.
type Part struct {
	Op       wire.Op
	Code     wire.Code
	Path     string
	Data     string
	Children []string // sorted
	Stat     wire.Stat
}

// DecodeMulti reads the reply to a multi.
func DecodeMulti(d *wire.Decoder) (parts []Part) {
	for op, more := d.MultiHeader(); more; op, more = d.MultiHeader() {
		part := Part{Op: op}
		if op == wire.OpCreate || op == wire.OpCreate2 {
			part.Path = d.Text()
		}
		switch op {
		case wire.OpGetData:
			part.Data, part.Stat = d.Text(), DecodeStat(d)
		case wire.OpGetChildren:
			part.Children = slices.Sorted(slices.Values(DecodeNames(d)))
		case wire.OpCreate2, wire.OpSetData:
			part.Stat = DecodeStat(d)
		case wire.OpError:
			part.Code = wire.Code(d.Int32())
		}
		parts = append(parts, part)
	}
	return parts
}
