// Package watch keeps the one-shot watches of one server's clients.
package watch

import (
	"sync"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Kind says which events a watch waits for.
type Kind uint8

// A Data watch waits for a node's creation, change or deletion, and a Children
// watch for a change in its children or its deletion.
const (
	Data Kind = iota
	Children
)

type key struct {
	path string
	kind Kind
}

// Table holds the watches of watchers of type W. The zero value is empty. It
// is safe for concurrent use.
type Table[W comparable] struct {
	mu        sync.Mutex
	byKey     index[key, W]
	byWatcher index[W, key]
}

// Add sets a watch. Setting it twice is the same as once.
func (t *Table[W]) Add(watcher W, kind Kind, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byKey.add(key{path, kind}, watcher)
	t.byWatcher.add(watcher, key{path, kind})
}

// Remove drops all the watches of a watcher.
func (t *Table[W]) Remove(watcher W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for k := range t.byWatcher.take(watcher) {
		t.byKey.remove(k, watcher)
	}
}

// Fire drops the watches that an event satisfies and returns their watchers.
func (t *Table[W]) Fire(event wire.EventType, path string) map[W]struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event == wire.NodeChildrenChanged {
		return t.take(key{path, Children}, nil)
	}
	watchers := t.take(key{path, Data}, nil)
	if event == wire.NodeDeleted {
		watchers = t.take(key{path, Children}, watchers)
	}
	return watchers
}

// take drops the watches on k, and returns their watchers along with others.
func (t *Table[W]) take(k key, others map[W]struct{}) map[W]struct{} {
	watchers := t.byKey.take(k)
	if watchers == nil {
		return others
	}
	for watcher := range watchers {
		t.byWatcher.remove(watcher, k)
	}
	for watcher := range others {
		watchers[watcher] = struct{}{}
	}
	return watchers
}

// Len returns the number of watches.
func (t *Table[W]) Len() (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, keys := range t.byWatcher {
		n += len(keys)
	}
	return n
}

// index maps keys to sets that are never empty.
type index[K, V comparable] map[K]map[V]struct{}

func (x *index[K, V]) add(k K, v V) {
	if *x == nil {
		*x = index[K, V]{}
	}
	if (*x)[k] == nil {
		(*x)[k] = map[V]struct{}{}
	}
	(*x)[k][v] = struct{}{}
}

func (x *index[K, V]) remove(k K, v V) {
	delete((*x)[k], v)
	if len((*x)[k]) == 0 {
		delete(*x, k)
	}
}

func (x *index[K, V]) take(k K) map[V]struct{} {
	set := (*x)[k]
	if set != nil {
		delete(*x, k)
	}
	return set
}
