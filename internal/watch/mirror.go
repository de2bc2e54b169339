package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Change is the new state of a node.
type Change struct {
	Path string
	session.Node
	Err error // why the node, which exists, cannot be read
}

// Mirror follows the node at root and its descendants down to depth, reading
// only what has changed. It hands apply the changes of each round, sorted by
// path. The first batch always has the root, even if it does not exist.
func Mirror(root string, depth int, apply func([]Change) error) Refresh {
	m := &mirror{
		root: root, apply: apply,
		nodes:   map[string]*mirrored{root: {depth: depth}},
		todo:    map[session.Key]struct{}{{Path: root}: {}},
		changes: map[string]Change{root: {Path: root}},
	}
	return m.refresh
}

// mirror keeps todo and changes between rounds, so a broken one loses nothing.
type mirror struct {
	root       string
	apply      func([]Change) error
	nodes      map[string]*mirrored
	todo       map[session.Key]struct{}
	unreadable []session.Key // which cannot be watched either
	changes    map[string]Change
}

type mirrored struct {
	depth    int // how many levels below it to follow
	present  bool
	failed   bool
	stat     session.Stat
	children map[string]*mirrored
	names    []string      // its last listing
	counted  *session.Node // the Stat that came with that, if it was long
	listings uint32
	listed   uint32 // the last of its parent's listings to show it out of its former order
}

func (m *mirror) refresh(ctx context.Context, r *Round) error {
	for _, key := range slices.Concat(r.Fired, m.unreadable) {
		m.todo[key] = struct{}{}
	}
	m.unreadable = nil
	// Listings and data are read in separate waves, so that each wave's answers
	// are newer than the last one's and cannot undo them.
	for listings := !m.longListingDue(); len(m.todo) > 0; listings = !listings {
		if err := m.wave(ctx, r, listings); err != nil {
			return err
		}
	}
	if len(m.unreadable) > 0 {
		r.Later()
	}
	if len(m.changes) == 0 {
		return nil
	}
	changes := slices.SortedFunc(maps.Values(m.changes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	m.changes = map[string]Change{}
	return m.apply(changes)
}

func (m *mirror) wave(ctx context.Context, r *Round, listings bool) (interruption error) {
	var keys []session.Key
	for key := range m.todo {
		if m.nodes[key.Path] == nil {
			delete(m.todo, key)
		} else if key.Children == listings {
			keys = append(keys, key)
		}
	}
	nodes, errs := make([]session.Node, len(keys)), make([]error, len(keys))
	before := r.Session.LastZxid()
	var leaves []string
	session.Each(len(keys), func(i int) { nodes[i], errs[i] = m.read(ctx, r.Session, keys[i]) })
	for i, key := range keys {
		node, err := nodes[i], errs[i]
		if session.Interrupted(err) || (err != nil && ctx.Err() != nil) {
			interruption = err
			continue
		}
		delete(m.todo, key)
		if node.Watch != nil {
			r.Listen(node.Watch)
		}
		switch {
		case m.nodes[key.Path] == nil: // an ancestor went in this wave
		case err != nil && !errors.Is(err, session.ErrNoNode):
			m.fail(key, err)
		case !listings:
			if node.Exists && node.Stat.Mzxid < m.nodes[key.Path].stat.Mzxid {
				r.loop.client.WarnOnce("zookit: nodes have gone back in time; the ensemble was rebuilt or restored", m.root)
			}
			if m.setData(key.Path, node) && node.Stat.NumChildren == 0 && node.Stat.Pzxid <= before {
				leaves = append(leaves, key.Path)
			}
		case node.Exists: // or else it was recounted, or has gone, which its data watch says
			m.setChildren(key.Path, node)
		}
	}
	m.watchLeaves(ctx, r, leaves, before)
	return interruption
}

func (m *mirror) read(ctx context.Context, s *session.Session, key session.Key) (session.Node, error) {
	switch {
	case key.Children:
		if w := m.nodes[key.Path].recount(ctx, s, key.Path); w != nil {
			return session.Node{Watch: w}, nil
		}
		return s.Watch(ctx, session.Children, key.Path)
	case key.Path == m.root: // the others' return shows in their parent's listing
		return s.WatchOrAwait(ctx, session.Get, key.Path)
	}
	return s.Watch(ctx, session.Get, key.Path)
}

func (m *mirror) fail(key session.Key, err error) {
	m.unreadable = append(m.unreadable, session.Key{Path: key.Path})
	if known := m.nodes[key.Path]; !known.failed {
		known.present, known.failed = true, true
		m.changes[key.Path] = Change{Path: key.Path, Node: session.Node{Exists: true}, Err: err}
	}
}

// setData reports whether the node is new to us, and its children are to be listed.
func (m *mirror) setData(path string, node session.Node) (unlisted bool) {
	if !node.Exists {
		m.remove(path)
		return false
	}
	known := m.nodes[path]
	other := !known.present || known.failed || !sameNode(known.stat, node.Stat)
	if other && known.depth > 0 {
		unlisted, known.counted = !known.failed, nil
		m.todo[session.Key{Path: path, Children: true}] = struct{}{}
	}
	if other || known.stat.Mzxid != node.Stat.Mzxid || known.stat.Mtime != node.Stat.Mtime {
		node.Watch = nil
		m.changes[path] = Change{Path: path, Node: node}
	}
	known.present, known.failed, known.stat = true, false, node.Stat
	return unlisted
}

// sameNode tells a node from another that has had its path. The times do so
// when a rebuilt ensemble reuses a zxid.
func sameNode(a, b session.Stat) bool { return a.Czxid == b.Czxid && a.Ctime == b.Ctime }

// remove forgets a node and all below it. The root stays known, as missing.
func (m *mirror) remove(path string) {
	known := m.nodes[path]
	for name := range known.children {
		m.remove(zpath.Join(path, name))
	}
	if known.present {
		m.changes[path] = Change{Path: path}
	}
	if path == m.root {
		*known = mirrored{depth: known.depth}
		return
	}
	parent, name := zpath.Split(path)
	delete(m.nodes[parent].children, name)
	delete(m.nodes, path)
}
