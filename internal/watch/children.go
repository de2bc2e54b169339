package watch

import (
	"context"
	"slices"
	"strings"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// A watch on children does not say which have changed, so they must be listed.
// This file makes that cheap, and spares it where the answer is known.

const (
	manyChildren = 256 // whose listing costs more than two small requests
	manyLeaves   = 4   // whose listings do
)

// setChildren walks the new listing beside the last. Servers keep their order, so
// only the names that differ are looked up.
func (m *mirror) setChildren(path string, listing session.Node) {
	known := m.nodes[path]
	var missed []string
	last := known.names
	if known.names, known.counted = listing.Children, nil; len(known.names) >= manyChildren {
		known.counted = &session.Node{Stat: listing.Stat}
	}
	known.listings++
	for _, name := range listing.Children {
		if len(last) > 0 && last[0] != name && known.children[name] != nil {
			skip := slices.Index(last, name)
			if skip < 0 {
				skip = len(last)
			}
			missed, last = append(missed, last[:skip]...), last[skip:]
		}
		if len(last) > 0 && last[0] == name {
			last = last[1:]
		} else {
			m.child(path, name).listed = known.listings
		}
	}
	for _, name := range append(missed, last...) {
		if child := known.children[name]; child != nil && child.listed != known.listings {
			m.remove(zpath.Join(path, name))
		}
	}
	if len(known.children) < len(listing.Children) { // one has gone and come back
		for _, name := range listing.Children {
			m.child(path, name)
		}
	}
}

// child returns a node's child, which is read if it is new.
func (m *mirror) child(path, name string) *mirrored {
	parent := m.nodes[path]
	if parent.children == nil {
		parent.children = make(map[string]*mirrored, len(parent.names))
	}
	if parent.children[name] == nil {
		child, key := &mirrored{depth: parent.depth - 1}, session.Key{Path: zpath.Join(path, name)}
		parent.children[strings.Clone(name)], m.nodes[key.Path], m.todo[key] = child, child, struct{}{}
	}
	return parent.children[name]
}

// watchLeaves does without the listings of nodes that had no children when they
// were read, after the zxid since. If it fails, they are listed.
func (m *mirror) watchLeaves(ctx context.Context, r *Round, leaves []string, since int64) {
	if len(leaves) < manyLeaves {
		return
	}
	watches, _, err := watchUnlisted(ctx, r.Session, since, leaves...)
	if err != nil {
		return
	}
	for i, w := range watches {
		if w != nil && m.nodes[leaves[i]] != nil {
			r.Listen(w)
			delete(m.todo, w.Key)
			m.setChildren(leaves[i], session.Node{})
		}
	}
}

// longListingDue reports whether it may pay to learn first which nodes have gone.
func (m *mirror) longListingDue() bool {
	for key := range m.todo {
		if known := m.nodes[key.Path]; key.Children && known != nil && known.counted != nil {
			return true
		}
	}
	return false
}

// recount returns a watch on the node's children if they are still those that we
// know: some that were listed have gone, we have seen them go, and none has come.
func (n *mirrored) recount(ctx context.Context, s *session.Session, path string) *session.Watch {
	last := n.counted
	// A negative Cversion has overflowed, and may have stopped counting.
	if last == nil || len(n.children) >= int(last.Stat.NumChildren) || last.Stat.Cversion < 0 {
		return nil
	}
	watches, now, err := watchUnlisted(ctx, s, session.Now, path)
	if err != nil {
		n.counted = nil // a server at its limit of watches would hang up each time
		return nil
	}
	if !sameNode(now.Stat, last.Stat) || now.Creations() != last.Creations() || int(now.Stat.NumChildren) != len(n.children) {
		return nil
	}
	return watches[0]
}

// watchUnlisted watches the children of paths, and then reads the Stat of the first.
func watchUnlisted(ctx context.Context, s *session.Session, since int64, paths ...string) ([]*session.Watch, session.Node, error) {
	orders := make([]session.Order, len(paths))
	for i, path := range paths {
		orders[i].Key = session.Key{Path: path, Children: true}
	}
	watches, settle := s.Order(since, orders...)
	first, err := s.Read(ctx, session.Exists, paths[0])
	settle(err == nil)
	return watches, first, err
}
