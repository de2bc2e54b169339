package front

import (
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/watch"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// The lists of an OpSetWatches2, in their order. An OpSetWatches has the first three.
const (
	dataWatches = iota
	existWatches
	childWatches
	persistentWatches
	recursiveWatches
)

var kindOfList = [...]watch.Kind{watch.Data, watch.Data, watch.Children, watch.Persistent, watch.Recursive}

// restoreWatches sets a reconnected client's watches, or fires the one-shot
// ones whose node has changed since the last zxid that the client saw.
func (c *conn) restoreWatches(r *request, d *wire.Decoder) {
	since, kinds := d.Int64(), kindOfList[:]
	if r.op == wire.OpSetWatches {
		kinds = kinds[:persistentWatches]
	}
	for list, kind := range kinds {
		for left := d.Count(4); left > 0 && !c.closed; left-- {
			path := d.Bytes()
			if d.Err() != nil {
				return
			}
			n := c.front.tree.Lookup(path)
			switch event := missedEvent(list, n, since); {
			case event == 0 && !c.front.watches.Add(c, kind, pathOf(n, path)):
				// Clients ignore the reply, and would wait on the lost watch for ever.
				c.logClosing("it restores more watches than a client may have")
				c.closeLocked()
			case event != 0 && (n == nil || n.ACL().Allows(r.client, acl.Read)):
				c.out.Event(event, string(path), wire.NoZxid)
				c.sent++
			}
		}
	}
}

// missedEvent returns the event that a watch on n has missed, or 0.
func missedEvent(list int, n *tree.Node, since int64) wire.EventType {
	switch {
	case list >= persistentWatches:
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

var kindOfMode = map[int32]watch.Kind{0: watch.Persistent, 1: watch.Recursive}

// addWatch needs no permission: each event is checked against its own node.
func (c *conn) addWatch(d *wire.Decoder) wire.Code {
	path := d.Text()
	switch kind, known := kindOfMode[d.Int32()]; {
	case !known || d.Err() != nil:
		return wire.MarshallingError
	case !c.front.watches.Add(c, kind, path):
		return wire.QuotaExceeded
	}
	return wire.OK
}

// kindsOfType gives the meaning of the type in a request to check or remove watches.
var kindsOfType = map[int32][]watch.Kind{
	1: {watch.Children},
	2: {watch.Data},
	3: {watch.Children, watch.Data, watch.Persistent, watch.Recursive},
	4: {watch.Persistent},
	5: {watch.Recursive},
}

// findWatches checks for watches, or removes them.
func (c *conn) findWatches(op wire.Op, d *wire.Decoder) wire.Code {
	path, kinds := d.Text(), kindsOfType[d.Int32()]
	if kinds == nil {
		return wire.MarshallingError
	}
	find, code := c.front.watches.Has, wire.NoWatcher
	if op == wire.OpRemoveWatches {
		find = c.front.watches.Remove
	}
	for _, kind := range kinds {
		if find(c, kind, path) {
			code = wire.OK
		}
	}
	return code
}
