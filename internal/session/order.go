package session

import "math"

// The request that restores watches after a reconnection also works at any other
// time. It sets many watches at once, and spares the reads that would carry them.

// Now is the since of a watch that is to ignore all earlier changes.
const Now = math.MaxInt64

// Order asks for a watch on a node whose state the caller knows. The path must be valid.
type Order struct {
	Key
	Missing bool // the node does not exist, and the watch awaits its creation
}

// Order sets watches ahead of the next request. The caller makes one, and tells
// settle whether it succeeded; only then does the server have them for sure.
//
// A watch fires, maybe at once, if its node is not as ordered or changes after the
// zxid since. It is nil where the session has one already, whose start is not known.
func (s *Session) Order(since int64, orders ...Order) (_ []*Watch, settle func(succeeded bool)) {
	t, watches := &s.watches, make([]*Watch, len(orders))
	t.mu.Lock()
	defer t.mu.Unlock()
	batch, connection := watchBatch{frames: t.ordered, since: since}, t.connection
	for i, order := range orders {
		if full := (Key{s.withChroot(order.Path), order.Children}); t.byKey[full] == nil {
			watches[i] = t.add(order.Key, full)
			watches[i].arming++
			batch.add(full, order.Missing)
		}
	}
	t.ordered = batch.end()
	return watches, func(succeeded bool) {
		for i, w := range watches {
			if w != nil {
				t.settle(w, connection, arming{succeeded, orders[i].Missing})
			}
		}
	}
}

// Cancel takes back an ordered watch on a missing node, which would otherwise
// last as long as the session. Those who share it hear that it was lost.
func (w *Watch) Cancel() {
	t := w.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if event, _ := w.Event(); event == Unsure {
		t.trigger(w.full, Unsure)
		t.ordered = appendRemoveWatch(t.ordered, w.full.Path)
	}
}

// takeOrders returns the requests that have been made ready since the last call.
func (t *watches) takeOrders() (frames []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	frames, t.ordered = t.ordered, nil
	return frames
}
