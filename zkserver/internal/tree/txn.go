package tree

import (
	"bytes"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Request is a client's write on its way to the leader.
type Request struct {
	Tag      uint64 // copied to the transaction, so that the client's server knows its own
	Session  int64  // for OpConnect, the session to resume, or 0
	Attached int64  // the zxid of the OpConnect of the connection that sent the request
	Op       wire.Op
	Client   []acl.Identity
	Body     []byte // as the client sent it; for OpConnect, see ConnectBody
}

// ConnectBody returns the Body of an OpConnect request, whose reply is the
// session's id. The timeout is in milliseconds.
func ConnectBody(timeout int32, secret Secret) []byte {
	var e wire.Encoder
	e.Int32(timeout)
	e.Raw(secret[:])
	return e
}

func decodeConnectBody(d *wire.Decoder) (s session) {
	s.timeout = d.Int32()
	copy(s.secret[:], d.Raw(len(s.secret)))
	return s
}

// Encode appends the request.
func (r *Request) Encode(e *wire.Encoder) {
	e.Uint64(r.Tag)
	e.Int64(r.Session)
	e.Int64(r.Attached)
	e.Int32(int32(r.Op))
	e.Int32(int32(len(r.Client)))
	for _, identity := range r.Client {
		e.Text(identity.Scheme)
		e.Text(identity.ID)
	}
	e.Bytes(r.Body)
}

// RequestDecoder reads what Encode wrote. The requests of one client come in
// runs, which share one copy of its identities.
type RequestDecoder struct {
	client  []acl.Identity
	encoded []byte
}

// Decode reads a request.
func (rd *RequestDecoder) Decode(d *wire.Decoder) Request {
	r := Request{Tag: d.Uint64(), Session: d.Int64(), Attached: d.Int64(), Op: wire.Op(d.Int32())}
	if rest := d.Rest(); len(rd.encoded) > 0 && bytes.HasPrefix(rest, rd.encoded) {
		d.Raw(len(rd.encoded))
	} else {
		*rd = RequestDecoder{}
		for range d.Count(8) {
			rd.client = append(rd.client, acl.Identity{Scheme: d.Text(), ID: d.Text()})
		}
		if d.Err() == nil {
			rd.encoded = bytes.Clone(rest[:len(rest)-len(d.Rest())])
		}
	}
	r.Client, r.Body = rd.client, d.Bytes()
	return r
}

// A transaction is a header and any number of steps. docs/storage.md gives the
// layout. A step never changes: new behaviour gets a new step.
type step uint8

const (
	stepFail step = iota + 1
	stepCreate
	stepDelete
	stepSetData
	stepSetACL
	stepCheck
	stepSync
	stepConnect
	stepCloseSession
)

type header struct {
	tag   uint64
	time  int64 // milliseconds since 1970, on the leader's clock
	multi bool
}

func (h header) encode(e *wire.Encoder) {
	e.Uint64(h.tag)
	e.Int64(h.time)
	e.Bool(h.multi)
}

func decodeHeader(d *wire.Decoder) header {
	return header{tag: d.Uint64(), time: d.Int64(), multi: d.Bool()}
}

// TagOf returns the Tag of the request that became txn.
func TagOf(txn []byte) uint64 {
	d := wire.NewDecoder(txn)
	return decodeHeader(&d).tag
}
