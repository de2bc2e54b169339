// Package cache keeps a live local copy of a subtree.
//
// Reading the copy takes no lock and no network. No node in it ever goes back in
// time, and it ends at the latest state, though it may skip some on the way and
// may show one part of a transaction a moment before another. It outlasts lost
// connections and sessions, and fetches only the nodes that have changed.
package cache

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/watch"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

// Node is a node as last read. All readers share its Data, so they must not change it.
type Node struct {
	Path         string
	Data         []byte
	Version      int32 // of its data
	Czxid, Mzxid int64
	Ctime, Mtime time.Time
}

// tree is sorted by key, and never changed once it is published.
type tree = btree.Map[string, *Node]

// keyOf sorts a node right before its descendants, as no path holds a zero byte.
func keyOf(path string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path, "/"), "/", "\x00")
}

// Cache is a live copy of a subtree. It is safe for concurrent use.
type Cache struct {
	client *core.Client
	root   string
	depth  int
	loop   *watch.Loop
	nodes  atomic.Pointer[tree]

	mu      sync.Mutex
	draft   tree
	bad     map[string]error // by path
	readers map[*reader]struct{}
}

// Option adjusts a [Cache].
type Option struct{ apply func(*Cache) }

// WithDepth follows only so many levels below the root: 0 for the root alone, 1
// for its children too.
func WithDepth(levels int) Option { return Option{func(c *Cache) { c.depth = levels }} }

// Watch returns a copy of the node at path and all below it, once that is loaded.
// The node need not exist.
func Watch(ctx context.Context, client *recipes.Client, path string, opts ...Option) (_ *Cache, err error) {
	c := &Cache{client: (*core.Client)(client), root: path, depth: math.MaxInt, bad: map[string]error{}, readers: map[*reader]struct{}{}}
	ctx, call := c.client.Begin(ctx, "cache.Watch", path)
	defer call.End(&err)
	if err := zpath.Validate(path); err != nil {
		return nil, err
	}
	for _, opt := range opts {
		opt.apply(c)
	}
	if c.depth < 0 {
		return nil, fmt.Errorf("%w: the depth must be 0 or more, not %d", recipes.ErrBadArguments, c.depth)
	}
	c.loop = watch.New(c.client, path, watch.Mirror(path, c.depth, c.apply))
	if err := c.loop.Start(ctx, func() {}); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cache) apply(changes []watch.Change) error {
	if root := changes[0]; root.Path == c.root && root.Err != nil && c.nodes.Load() == nil {
		return root.Err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		key, stat := keyOf(change.Path), change.Stat
		delete(c.bad, change.Path)
		if change.Err != nil {
			c.bad[change.Path] = fmt.Errorf("zookit: cache.Watch %q: %w", change.Path, change.Err)
			c.client.Logger().Warn("zookit: leaving a node out of a cache", "path", change.Path, "error", change.Err)
		}
		var before, now *Node
		if change.Exists && change.Err == nil {
			now = &Node{change.Path, change.Data, stat.Version, stat.Czxid, stat.Mzxid, time.UnixMilli(stat.Ctime), time.UnixMilli(stat.Mtime)}
			before, _ = c.draft.Set(key, now)
		} else {
			before, _ = c.draft.Delete(key)
		}
		for r := range c.readers {
			r.note(key, before, now)
		}
	}
	c.nodes.Store(c.draft.Copy())
	return nil
}

// Get returns the node at a full path.
func (c *Cache) Get(path string) (Node, bool) {
	if node, ok := c.nodes.Load().Get(keyOf(path)); ok && node.Path == path {
		return *node, true
	}
	return Node{}, false
}

// Children returns the children of the node at a full path, sorted by name.
func (c *Cache) Children(path string) (children []Node) {
	nodes, prefix := c.nodes.Load(), keyOf(path)+"\x00"
	for from, more := prefix, true; more; {
		more = false
		nodes.Ascend(from, func(key string, node *Node) bool {
			name, below := strings.CutPrefix(key, prefix)
			if child, _, deeper := strings.Cut(name, "\x00"); below && deeper {
				from, more = prefix+child+"\x01", true // leap over its descendants
				return false
			} else if below {
				children = append(children, *node)
			}
			return below
		})
	}
	return children
}

// All yields the nodes as they are at one moment, each before its children.
func (c *Cache) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		c.nodes.Load().Scan(func(_ string, node *Node) bool { return yield(*node) })
	}
}

// Len is the number of nodes.
func (c *Cache) Len() int { return c.nodes.Load().Len() }

// Stale reports whether changes may be going unseen, as while disconnected.
func (c *Cache) Stale() bool { return c.loop.Stale() }

// Err names the nodes that are left out because they cannot be read. It is nil if there are none.
func (c *Cache) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loop.ErrWith(c.bad)
}

// Close stops following the subtree. The last copy can still be read.
func (c *Cache) Close() { c.loop.Close() }
