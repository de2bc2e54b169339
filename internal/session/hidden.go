package session

import (
	"errors"
	"time"
)

// findHiddenCreations fires the watches that someone awaits on missing nodes
// that have appeared unannounced, for as long as the session lasts.
//
// Since its fix for CVE-2024-23944, Apache sends no event about a node that we
// may not read, and drops the watch all the same. A node created with the wrong
// ACL would then stay missing for us, even after the ACL was mended.
func (s *Session) findHiddenCreations() {
	for {
		select {
		case <-time.After(s.Timeout() / 3):
		case <-s.Done():
			return
		}
		awaited := s.watches.onMissingNodes()
		Each(len(awaited), func(i int) {
			// An event would have come ahead of this reply.
			node, err := s.Read(s.ctx, Exists, awaited[i].Key.Path)
			if node.Exists || errors.Is(err, ErrNoAuth) {
				s.watches.lose(awaited[i])
			}
		})
	}
}

func (t *watches) onMissingNodes() (awaited []*Watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.byKey {
		if w.missing && len(w.listeners) > 0 {
			awaited = append(awaited, w)
		}
	}
	return awaited
}

// lose fires w unless it has fired.
func (t *watches) lose(w *Watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey[w.full] == w {
		t.trigger(w.full, Unsure)
	}
}
