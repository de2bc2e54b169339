package front

import (
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/watch"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// opAuthFailed stands for an OpAuth that was refused, while it waits its turn.
const opAuthFailed wire.Op = -1 << 31

// answerRead answers a request that this server can answer alone. The caller
// holds the tree's lock and c.mu.
func (c *conn) answerRead(r *request) {
	if c.closed {
		return // its watches have been removed, or are about to be
	}
	d := wire.NewDecoder(r.body)
	var n *tree.Node
	var code wire.Code
	switch r.op {
	case wire.OpPing, wire.OpAuth:
	case opAuthFailed:
		code = wire.AuthFailed
		c.closeSoon()
	case wire.OpSetWatches:
		code = c.restoreWatches(&d, r.client)
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL:
		n, code = c.find(r, &d)
	default:
		code = wire.Unimplemented
	}
	start := c.out.BeginReply(r.xid, c.front.tree.Zxid(), code)
	if n != nil {
		c.describe(r, n)
	}
	c.out.EndFrame(start)
	c.sent++
}

// find returns the node that a read asks about, and sets the watch it asks for.
func (c *conn) find(r *request, d *wire.Decoder) (*tree.Node, wire.Code) {
	path, perm := d.Bytes(), acl.Read
	watched := r.op != wire.OpGetACL && d.Bool()
	if r.op == wire.OpGetACL {
		perm |= acl.Admin
	}
	n := c.front.tree.Lookup(path)
	switch {
	case d.Err() != nil:
		return nil, wire.MarshallingError
	case n == nil:
		if watched && r.op == wire.OpExists {
			c.front.watches.Add(c, watch.Data, string(path))
		}
		return nil, wire.NoNode
	case !n.ACL().Allows(r.client, perm):
		return nil, wire.NoAuth
	case !watched:
	case r.op == wire.OpGetChildren || r.op == wire.OpGetChildren2:
		c.front.watches.Add(c, watch.Children, n.Path())
	default:
		c.front.watches.Add(c, watch.Data, n.Path())
	}
	return n, wire.OK
}

func (c *conn) describe(r *request, n *tree.Node) {
	stat := n.Stat()
	switch r.op {
	case wire.OpGetData:
		n.EncodeData(&c.out)
	case wire.OpGetACL:
		n.ACL().ShownTo(r.client).Encode(&c.out)
	case wire.OpGetChildren, wire.OpGetChildren2:
		c.out.Int32(stat.NumChildren)
		c.front.tree.Children(n, c.out.Text)
	}
	if r.op != wire.OpGetChildren {
		c.out.Stat(stat)
	}
}

// The lists of an OpSetWatches request, in their order.
const (
	dataWatches = iota
	existWatches
	childWatches
	watchLists
)

// restoreWatches sets a reconnected client's watches, or fires those whose
// node has changed since the last zxid that the client saw.
func (c *conn) restoreWatches(d *wire.Decoder, client []acl.Identity) wire.Code {
	since := d.Int64()
	for list := range watchLists {
		for range d.Count(4) {
			path := d.Bytes()
			if d.Err() != nil {
				break
			}
			n := c.front.tree.Lookup(path)
			switch event := missedEvent(list, n, since); {
			case event == 0 && list == childWatches:
				c.front.watches.Add(c, watch.Children, string(path))
			case event == 0:
				c.front.watches.Add(c, watch.Data, string(path))
			case n == nil || n.ACL().Allows(client, acl.Read):
				c.out.Event(event, string(path))
				c.sent++
			}
		}
	}
	if d.Err() != nil {
		return wire.MarshallingError
	}
	return wire.OK
}

// missedEvent returns the event that a watch on n has missed, or 0.
func missedEvent(list int, n *tree.Node, since int64) wire.EventType {
	switch {
	case list == existWatches && n != nil:
		return wire.NodeCreated
	case list != existWatches && n == nil:
		return wire.NodeDeleted
	case list == dataWatches && n.Stat().Mzxid > since:
		return wire.NodeDataChanged
	case list == childWatches && n.Stat().Pzxid > since:
		return wire.NodeChildrenChanged
	}
	return 0
}
