package shell

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zookit/zookit/recipes"
)

// watchKey is the same for two watches that would report the same change.
type watchKey struct {
	path     string
	children bool
	seen     int64 // the zxid of what the read showed; 0 for no node
}

// watches are those that the user has set and that have yet to fire.
type watches struct {
	announce func(state string, event recipes.Event)

	mu      sync.Mutex
	pending map[watchKey]*pendingWatch
}

type pendingWatch struct {
	over context.Context // ends once the event is printed or unwanted
	end  context.CancelFunc
}

func newWatches(announce func(string, recipes.Event)) *watches {
	return &watches{announce: announce, pending: map[watchKey]*pendingWatch{}}
}

// add takes a nil watch from a read that failed.
func (ws *watches) add(key watchKey, w *recipes.Watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w == nil || ws.pending[key] != nil {
		return
	}
	p := &pendingWatch{}
	p.over, p.end = context.WithCancel(context.Background())
	ws.pending[key] = p
	go func() {
		event, err := w.Wait(p.over)
		for errors.Is(err, recipes.ErrDisconnected) && p.over.Err() == nil {
			event, err = w.Wait(p.over)
		}
		ws.finish(key, p, event)
	}()
}

// finish prints an event, unless it is zero. A deletion is printed once for both kinds of watch.
func (ws *watches) finish(key watchKey, p *pendingWatch, event recipes.Event) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.pending[key] != p {
		return
	}
	if event.Path != "" {
		ws.announce("SyncConnected", event)
	}
	if event.Type == recipes.NodeDeleted {
		ws.dropLocked(func(k watchKey) bool { return k.path == key.path && k.children != key.children && k.seen != 0 })
	}
	delete(ws.pending, key)
	p.end()
}

// drop forgets the matching watches, and returns how many there were.
func (ws *watches) drop(match func(watchKey) bool) int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.dropLocked(match)
}

func (ws *watches) dropLocked(match func(watchKey) bool) (n int) {
	for key, p := range ws.pending {
		if match(key) {
			delete(ws.pending, key)
			p.end()
			n++
		}
	}
	return n
}

// await waits for the events of our own write, so that a script's output has
// one order. The wait is bounded, as an ACL can withhold an event.
func (ws *watches) await(ctx context.Context, fired func(watchKey) bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var due []*pendingWatch
	ws.mu.Lock()
	for key, p := range ws.pending {
		if fired(key) {
			due = append(due, p)
		}
	}
	ws.mu.Unlock()
	for _, p := range due {
		select {
		case <-p.over.Done():
		case <-ctx.Done():
		}
	}
}

func (s *shell) removeWatches(_ context.Context, c call) (result, error) {
	dropped := s.watches.drop(func(k watchKey) bool {
		return k.path == c.path() && (c.has('c') == c.has('d') || c.has('c') == k.children)
	})
	if dropped == 0 {
		return result{}, complaint("KeeperErrorCode = No such watcher for " + c.path())
	}
	return result{json: node{Path: c.path()}}, nil
}
