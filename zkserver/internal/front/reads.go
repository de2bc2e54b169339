package front

import (
	"slices"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/watch"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// opSettled stands for a request that was settled as it arrived, while its
// reply waits its turn.
const opSettled wire.Op = -1 << 31

// answerRead answers a request that this server can answer alone. The caller
// holds the tree's lock and c.mu.
func (c *conn) answerRead(r *request) {
	if !c.hasRoom() {
		return // its watches have been removed, or are about to be
	}
	d := wire.NewDecoder(r.body)
	var n *tree.Node
	code := r.code
	switch r.op {
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL, wire.OpCountDescendants:
		n, code = c.find(r.op, &d, r.client)
	case wire.OpPing, wire.OpWhoAmI:
	case opSettled:
		if code != wire.OK {
			c.closeSoon()
		}
	case wire.OpMultiRead:
		code = checkMultiRead(d)
	case wire.OpGetEphemerals:
		d.Bytes()
	case wire.OpSetWatches, wire.OpSetWatches2:
		c.restoreWatches(r, &d)
	case wire.OpAddWatch:
		code = c.addWatch(&d)
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		code = c.findWatches(r.op, &d)
	case wire.OpReconfig:
		code = wire.ReconfigDisabled
	default:
		code = wire.Unimplemented
	}
	if d.Err() != nil {
		code = wire.MarshallingError
	}
	zxid := c.front.tree.Zxid()
	start := c.out.BeginReply(r.xid, zxid, code)
	if n != nil {
		c.describe(r.op, n, r.client)
	} else if code == wire.OK || r.op == opSettled {
		c.appendBody(r)
	}
	c.endReply(start, r, zxid)
}

// appendBody appends the body of a reply that is not about one node.
func (c *conn) appendBody(r *request) {
	d := wire.NewDecoder(r.body)
	switch r.op {
	case opSettled:
		c.out.Raw(r.body)
	case wire.OpAddWatch:
		c.out.Int32(int32(wire.OK))
	case wire.OpMultiRead:
		c.multiRead(&d, r.client)
	case wire.OpGetEphemerals:
		prefix := d.Text()
		c.out.Texts(slices.DeleteFunc(c.front.tree.Ephemerals(c.session), func(path string) bool { return !strings.HasPrefix(path, prefix) }))
	case wire.OpWhoAmI:
		c.out.Int32(int32(len(r.client)))
		for _, identity := range r.client {
			c.out.Text(identity.Scheme)
			c.out.Text(identity.User())
		}
	}
}

// find returns the node that a read asks about, and sets the watch it asks for.
func (c *conn) find(op wire.Op, d *wire.Decoder, client []acl.Identity) (*tree.Node, wire.Code) {
	path, perm, kind := d.Bytes(), acl.Read, watch.Data
	watched := op != wire.OpGetACL && op != wire.OpCountDescendants && d.Bool()
	switch op {
	case wire.OpGetACL:
		perm |= acl.Admin
	case wire.OpGetChildren, wire.OpGetChildren2:
		kind = watch.Children
	}
	if d.Err() != nil {
		return nil, wire.MarshallingError
	}
	n, code := c.readable(path, client, perm)
	if watched && (n != nil || (code == wire.NoNode && op == wire.OpExists)) && !c.front.watches.Add(c, kind, pathOf(n, path)) {
		return nil, wire.QuotaExceeded
	}
	return n, code
}

// pathOf shares the node's memory, if there is a node.
func pathOf(n *tree.Node, path []byte) string {
	if n != nil {
		return n.Path()
	}
	return string(path)
}

// readable returns the node at path, if the client holds any of perms on it.
func (c *conn) readable(path []byte, client []acl.Identity, perms acl.Perm) (*tree.Node, wire.Code) {
	switch n := c.front.tree.Lookup(path); {
	case n == nil:
		return nil, wire.NoNode
	case !n.ACL().Allows(client, perms):
		return nil, wire.NoAuth
	default:
		return n, wire.OK
	}
}

func (c *conn) describe(op wire.Op, n *tree.Node, client []acl.Identity) {
	stat := n.Stat()
	switch op {
	case wire.OpGetData:
		n.EncodeData(&c.out)
	case wire.OpGetACL:
		n.ACL().ShownTo(client).Encode(&c.out)
	case wire.OpGetChildren, wire.OpGetChildren2:
		c.out.Int32(stat.NumChildren)
		c.front.tree.Children(n, c.out.Text)
	case wire.OpCountDescendants:
		c.out.Int32(int32(c.front.tree.CountDescendants(n)))
	}
	if op != wire.OpGetChildren && op != wire.OpCountDescendants {
		c.out.Stat(stat)
	}
}

func checkMultiRead(d wire.Decoder) wire.Code {
	for op, more := d.MultiHeader(); more; op, more = d.MultiHeader() {
		d.Bytes()
		if d.Bool(); op != wire.OpGetData && op != wire.OpGetChildren {
			d.Fail()
		}
	}
	if d.Err() != nil {
		return wire.MarshallingError
	}
	return wire.OK
}

// multiRead answers each part on its own, all at one zxid. As in Apache, a part sets no watch.
func (c *conn) multiRead(d *wire.Decoder, client []acl.Identity) {
	for op, more := d.MultiHeader(); more && c.hasRoom(); op, more = d.MultiHeader() {
		n, code := c.readable(d.Bytes(), client, acl.Read)
		if d.Bool(); n != nil {
			c.out.MultiHeader(op, code)
			c.describe(op, n, client)
		} else {
			c.out.MultiHeader(wire.OpError, code)
			c.out.Int32(int32(code))
		}
	}
	c.out.MultiEnd()
}
