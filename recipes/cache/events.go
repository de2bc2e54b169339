package cache

import (
	"context"
	"iter"
	"maps"
	"slices"
)

// EventType is a kind of change.
type EventType string

// The changes that [Cache.Events] reports.
const (
	Created EventType = "created"
	Updated EventType = "updated"
	Deleted EventType = "deleted"
)

// Event is a change to a node. For Deleted, Node is as the reader last heard of it.
type Event struct {
	Type EventType
	Node Node
}

// Events yields Created for each node that is there, and then each change, until
// ctx ends or the cache or its client is closed. Parents are created before
// their children and deleted after them.
//
// Applying the events in order rebuilds the copy. A slow reader holds nobody up:
// the changes to a node that it has not read yet are merged.
func (c *Cache) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		r := &reader{pending: map[string]change{}, ring: make(chan struct{}, 1)}
		c.mu.Lock()
		c.readers[r] = struct{}{}
		current := c.nodes.Load()
		c.mu.Unlock()
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.readers, r)
		}()

		more := true
		send := func(t EventType, node *Node) bool {
			more = more && ctx.Err() == nil && yield(Event{t, *node})
			return more
		}
		current.Scan(func(_ string, node *Node) bool { return send(Created, node) })
		for open := true; open && more; {
			select {
			case <-r.ring:
			case <-c.loop.Done():
				open = false
			case <-ctx.Done():
				return
			}
			c.mu.Lock()
			pending := r.pending
			r.pending = map[string]change{}
			c.mu.Unlock()
			replay(pending, send)
		}
	}
}

// reader is one caller of Events. The cache's mutex guards it.
type reader struct {
	pending map[string]change // by key
	ring    chan struct{}
}

// change leads from a node as the reader knows it to the node as it is. Nil is none.
type change struct{ known, now *Node }

// replaced reports whether the node that the reader knows, if any, is not the one there now.
func (c change) replaced() bool {
	return c.known == nil || c.now == nil || c.known.Czxid != c.now.Czxid
}

func (r *reader) note(key string, before, now *Node) {
	if earlier, unread := r.pending[key]; unread {
		before = earlier.known
	}
	if r.pending[key] = (change{before, now}); before == nil && now == nil {
		delete(r.pending, key)
	}
	select {
	case r.ring <- struct{}{}:
	default:
	}
}

func replay(pending map[string]change, send func(EventType, *Node) bool) {
	keys := slices.Sorted(maps.Keys(pending))
	for _, key := range slices.Backward(keys) {
		if c := pending[key]; c.known != nil && c.replaced() {
			send(Deleted, c.known)
		}
	}
	for _, key := range keys {
		if c := pending[key]; !c.replaced() {
			send(Updated, c.now)
		} else if c.now != nil {
			send(Created, c.now)
		}
	}
}
