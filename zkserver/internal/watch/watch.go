// Package watch keeps the watches of one server's clients.
package watch

import (
	"sync"

	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Kind says which events a watch waits for.
type Kind uint8

// The kinds. The first two end with their first event.
const (
	Data       Kind = iota // a node's creation, change or deletion
	Children               // a change in a node's children, or its deletion
	Persistent             // both
	Recursive              // the creation, change or deletion of a node or any below it
	kindCount
)

// pathPerWatch is the length of path for which a watch counts once more
// against the limit, which thus bounds memory whatever the paths.
const pathPerWatch = 256

type key struct {
	path string
	kind Kind
}

func (k key) weight() int { return 1 + len(k.path)/pathPerWatch }

type set[T comparable] map[T]struct{}

// holder is one watcher's watches.
type holder[W any] struct {
	watcher W
	keys    set[key]
	weight  int
	chosen  uint64 // the last event that it was chosen for
}

// Table holds the watches of watchers of type W. It is safe for concurrent use.
type Table[W comparable] struct {
	limit int

	mu      sync.Mutex
	byPath  [kindCount]map[string]set[*holder[W]]
	holders map[W]*holder[W]
	count   int
	events  uint64
}

// NewTable returns a Table in which a watcher may have up to limit watches.
func NewTable[W comparable](limit int) *Table[W] {
	t := &Table[W]{limit: limit, holders: map[W]*holder[W]{}}
	for kind := range t.byPath {
		t.byPath[kind] = map[string]set[*holder[W]]{}
	}
	return t
}

// Add sets a watch, unless the watcher is at its limit. Twice is the same as once.
func (t *Table[W]) Add(watcher W, kind Kind, path string) (ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, k := t.holders[watcher], key{path, kind}
	if h == nil {
		h = &holder[W]{watcher: watcher, keys: set[key]{}}
		t.holders[watcher] = h
	}
	if _, present := h.keys[k]; present || h.weight+k.weight() > t.limit {
		return present
	}
	holders := t.byPath[kind][path]
	if holders == nil {
		holders = set[*holder[W]]{}
		t.byPath[kind][path] = holders
	}
	holders[h], h.keys[k] = struct{}{}, struct{}{}
	h.weight += k.weight()
	t.count++
	return true
}

// Has reports whether a watch is set.
func (t *Table[W]) Has(watcher W, kind Kind, path string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, present := t.byPath[kind][path][t.holders[watcher]]
	return present
}

// Remove drops a watch, and reports whether it was set.
func (t *Table[W]) Remove(watcher W, kind Kind, path string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.holders[watcher]
	_, present := t.byPath[kind][path][h]
	if present {
		t.remove(h, key{path, kind})
	}
	return present
}

// RemoveAll forgets a watcher.
func (t *Table[W]) RemoveAll(watcher W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h := t.holders[watcher]; h != nil {
		for k := range h.keys {
			t.remove(h, k)
		}
		delete(t.holders, watcher)
	}
}

func (t *Table[W]) remove(h *holder[W], k key) {
	holders := t.byPath[k.kind][k.path]
	if delete(holders, h); len(holders) == 0 {
		delete(t.byPath[k.kind], k.path)
	}
	delete(h.keys, k)
	h.weight -= k.weight()
	t.count--
}

// Fire appends to watchers, once each, those that wait for an event, and drops
// the watches that end with it.
func (t *Table[W]) Fire(watchers []W, event wire.EventType, path string) []W {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == 0 {
		return watchers
	}
	t.events++
	watchers = t.fire(watchers, key{path, Persistent})
	if event == wire.NodeChildrenChanged || event == wire.NodeDeleted {
		watchers = t.fire(watchers, key{path, Children})
	}
	if event == wire.NodeChildrenChanged {
		return watchers
	}
	watchers = t.fire(watchers, key{path, Data})
	for more := len(t.byPath[Recursive]) > 0; more; path, _ = zpath.Split(path) {
		watchers, more = t.fire(watchers, key{path, Recursive}), path != "/"
	}
	return watchers
}

func (t *Table[W]) fire(watchers []W, k key) []W {
	for h := range t.byPath[k.kind][k.path] {
		if h.chosen != t.events {
			h.chosen, watchers = t.events, append(watchers, h.watcher)
		}
		if k.kind < Persistent {
			t.remove(h, k)
		}
	}
	return watchers
}

// Summary counts a Table's content. A path counts once for each kind of watch on it.
type Summary struct{ Watchers, Paths, Watches int }

// Summary returns the counts, in a time that does not grow with the watches.
func (t *Table[W]) Summary() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Summary{Watches: t.count}
	for _, paths := range t.byPath {
		s.Paths += len(paths)
	}
	for _, h := range t.holders {
		s.Watchers += min(len(h.keys), 1)
	}
	return s
}
