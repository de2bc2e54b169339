package session

import (
	"context"
	"math"
)

// The request that restores watches after a reconnection also works at any other
// time. It sets watches on children without the cost of listing them.

// Now is the since of a watch that is to ignore all earlier changes.
const Now = math.MaxInt64

// WatchUnlisted watches the children of each path, in one round trip. A watch
// fires, maybe at once, if they change after the zxid since. It is nil where the
// session has one already, whose start is not known.
//
// It also returns the first path's Stat, as of a time when the watches were set.
func (s *Session) WatchUnlisted(ctx context.Context, paths []string, since int64) ([]*Watch, Stat, error) {
	full := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if full[i], err = s.serverPath(path, false); err != nil {
			return nil, Stat{}, err
		}
	}
	type result struct {
		watches []*Watch
		stat    Stat
	}
	r, err := call(ctx, s, reads, pathRequestSize(full[0])+1, func() (result, error) {
		watches, settle := s.watches.order(paths, full, since)
		node, err := s.ask(Exists, full[0], false) // its reply shows that the server has them
		settle(err == nil)
		return result{watches, node.Stat}, err
	})
	return r.watches, r.stat, err
}

// order is join for several watches, which the socket asks for ahead of its next request.
func (t *watches) order(paths, full []string, since int64) (watches []*Watch, settle func(armed bool)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	watches = make([]*Watch, len(paths))
	batch, connection := watchBatch{frames: t.ordered, since: since}, t.connection
	for i, path := range paths {
		if key := (Key{full[i], true}); t.byKey[key] == nil {
			watches[i] = t.add(Key{path, true}, key)
			watches[i].arming++
			batch.add(childrenList, key.Path)
		}
	}
	t.ordered = batch.end()
	return watches, func(armed bool) {
		for _, w := range watches {
			if w != nil {
				t.settle(w, connection, arming{armed: armed})
			}
		}
	}
}

// takeOrders returns the requests that order has made since the last call.
func (t *watches) takeOrders() (frames []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	frames, t.ordered = t.ordered, nil
	return frames
}
