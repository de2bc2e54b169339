package session

import (
	"slices"
	"sync"
)

// EventType says why a watch fired.
type EventType int32

// The server's events, by their numbers on the wire.
const (
	Unsure          EventType = 0 // the watch was lost: read again to learn what changed
	Created         EventType = 1
	Deleted         EventType = 2
	DataChanged     EventType = 3
	ChildrenChanged EventType = 4
)

// Key names what a watch covers: a node's existence and data, or its children.
type Key struct {
	Path     string
	Children bool
}

// Listener hears that a watch fired. It must not block or use the session.
type Listener interface{ Fired(*Watch) }

// Watch is a one-shot watch, shared by all who asked for its key. go-zookeeper
// cannot take a watch back, so sharing is what keeps them from piling up.
// It fires at the latest when the session is closed.
type Watch struct {
	Key Key // as the caller named it, without the chroot

	table *watches
	full  Key // as the server names it
	fired chan struct{}
	event EventType

	armed     bool // the server has it
	missing   bool // it was armed on a node that did not exist
	arming    int  // requests in flight that may arm it
	listeners []Listener
}

// Done closes when the watch fires.
func (w *Watch) Done() <-chan struct{} { return w.fired }

// Event says why the watch fired, and whether it has.
func (w *Watch) Event() (EventType, bool) {
	select {
	case <-w.fired:
		return w.event, true
	default:
		return Unsure, false
	}
}

// Quiet reports whether w is a watch that has not fired.
func (w *Watch) Quiet() bool {
	if w == nil {
		return false
	}
	_, fired := w.Event()
	return !fired
}

// Notify tells l when the watch fires, or at once if it has.
func (w *Watch) Notify(l Listener) {
	w.table.mu.Lock()
	defer w.table.mu.Unlock()
	if _, fired := w.Event(); fired {
		l.Fired(w)
		return
	}
	w.listeners = append(w.listeners, l)
}

// Forget undoes Notify.
func (w *Watch) Forget(l Listener) {
	w.table.mu.Lock()
	defer w.table.mu.Unlock()
	w.listeners = slices.DeleteFunc(w.listeners, func(other Listener) bool { return other == l })
}

// watches holds the session's unfired watches.
type watches struct {
	mu         sync.Mutex
	byKey      map[Key]*Watch
	ordered    []byte // requests for watches, which go ahead of the next other one
	connection int
	ended      bool
}

// arming is what a request learnt about the watch that it asked for.
type arming struct{ armed, missing bool }

// join returns the watch for key. If the server does not have it yet, the
// caller asks for it with its read and then calls settle. The watch is listed
// from now on, because its event may overtake the caller.
func (t *watches) join(key, full Key) (w *Watch, settle func(arming)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w = t.byKey[full]; w == nil {
		w = t.add(key, full)
	}
	if w.armed {
		return w, nil
	}
	w.arming++
	connection := t.connection
	return w, func(result arming) { t.settle(w, connection, result) }
}

func (t *watches) add(key, full Key) *Watch {
	w := &Watch{Key: key, table: t, full: full, fired: make(chan struct{})}
	t.byKey[full] = w
	return w
}

func (t *watches) settle(w *Watch, askedOn int, result arming) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.arming--
	switch {
	case t.byKey[w.full] != w:
	case result.armed && (t.connection != askedOn || t.ended):
		t.trigger(w.full, Unsure) // it missed the restoration
	case result.armed:
		w.armed, w.missing = true, result.missing
	case !w.armed && w.arming == 0:
		delete(t.byKey, w.full)
	}
}

func (t *watches) fire(event EventType, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event != ChildrenChanged {
		t.trigger(Key{Path: path}, event)
	}
	if event == ChildrenChanged || event == Deleted {
		t.trigger(Key{Path: path, Children: true}, event)
	}
}

func (t *watches) fireAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	for key := range t.byKey {
		t.trigger(key, Unsure)
	}
}

func (t *watches) trigger(full Key, event EventType) {
	w := t.byKey[full]
	if w == nil {
		return
	}
	delete(t.byKey, full)
	w.event = event
	close(w.fired)
	for _, l := range w.listeners {
		l.Fired(w)
	}
	w.listeners = nil
}

func (t *watches) connected() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.connection++
	t.ordered = nil
}

// restoration returns the requests that set the armed watches on a new
// connection, and fire those whose nodes have changed since the given zxid.
func (t *watches) restoration(since int64) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	batch := watchBatch{since: since}
	for key, w := range t.byKey {
		if w.armed {
			batch.add(key, w.missing)
		}
	}
	return batch.end()
}
