package registry

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/feed"
	"github.com/zookit/zookit/internal/watch"
	"github.com/zookit/zookit/internal/zpath"
)

// Service is a live list of one service's instances. It is safe for concurrent use.
type Service struct {
	registry *Registry
	name     string
	path     string
	loop     *watch.Loop
	lists    *feed.Feed[[]Instance]

	mu      sync.Mutex
	started bool
	actual  []Instance       // sorted by ID, and never changed in place
	bad     map[string]error // by path
	keeping *time.Timer      // runs while the last list stands in for an empty one
}

// Watch returns a live list of the service's instances, which may be empty.
// After the first load it fetches only the instances that change.
func (r *Registry) Watch(ctx context.Context, service string) (_ *Service, err error) {
	s := &Service{registry: r, name: service, path: zpath.Join(r.base, service), lists: feed.New[[]Instance](nil), bad: map[string]error{}}
	ctx, call := r.client.Begin(ctx, "registry.Watch", s.path)
	defer call.End(&err)
	if err := zpath.ValidateName(service); err != nil {
		return nil, err
	}
	s.loop = watch.New(r.client, s.path, watch.Mirror(s.path, 1, s.apply))
	if err := s.loop.Start(ctx, s.stopped); err != nil {
		return nil, err
	}
	return s, nil
}

// Instances returns the usable instances, sorted by ID, with no lock,
// allocation or network. It leaves out those that are disabled or out of
// service. All callers share the list, so they must not change it.
func (s *Service) Instances() []Instance { return s.lists.Load() }

// Changes yields the current list and then later ones, until ctx ends or the
// service or its client is closed. A slow reader skips to the latest.
func (s *Service) Changes(ctx context.Context) iter.Seq[[]Instance] { return s.lists.Stream(ctx) }

// Stale reports whether the list may be out of date: the client is
// disconnected or has not caught up yet, or [KeepLast] is in effect.
func (s *Service) Stale() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keeping != nil || s.loop.Stale()
}

// Err names the nodes that are left out because they cannot be read or hold no
// instance. It is nil if there are none.
func (s *Service) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.loop.ErrWith(s.bad)
}

// Close stops following the service. Instances goes on returning the last list.
func (s *Service) Close() { s.loop.Close() }

func (s *Service) apply(changes []watch.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if changes[0].Path == s.path && changes[0].Err != nil && !s.started {
		return changes[0].Err
	}
	s.started = true

	// The changes are sorted too, so one pass merges them in.
	before, after, changed := s.actual, make([]Instance, 0, len(s.actual)+len(changes)), false
	for _, change := range changes {
		in, usable := s.instanceOf(change)
		if change.Path == s.path {
			continue
		}
		_, id := zpath.Split(change.Path)
		i, listed := slices.BinarySearchFunc(before, id, func(in Instance, id string) int { return strings.Compare(in.ID, id) })
		after, before = append(after, before[:i]...), before[i:]
		if listed {
			before = before[1:]
		}
		if usable {
			after = append(after, in)
		}
		changed = changed || listed || usable
	}
	if changed {
		s.actual = slices.Clip(append(after, before...))
		s.publish()
	}
	return nil
}

// instanceOf also keeps track of the nodes that are bad.
func (s *Service) instanceOf(change watch.Change) (in Instance, usable bool) {
	err := change.Err
	if _, id := zpath.Split(change.Path); err == nil && change.Exists && change.Path != s.path && !core.Housekeeping(id) {
		in, err = decode(s.name, id, change.Data)
		usable = err == nil && in.inService()
	}
	delete(s.bad, change.Path)
	if err != nil {
		s.bad[change.Path] = fmt.Errorf("zookit: registry.Watch %q: %w", change.Path, err)
		s.registry.client.Logger().Warn("zookit: leaving a node out of a service", "path", change.Path, "error", err)
	}
	return in, usable
}

func (s *Service) publish() {
	s.stopKeeping()
	if len(s.actual) > 0 || s.registry.keepLast <= 0 {
		s.lists.Publish(s.actual)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(s.registry.keepLast, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.keeping == timer {
			s.keeping = nil
			s.lists.Publish(nil)
		}
	})
	s.keeping = timer
}

func (s *Service) stopKeeping() {
	if s.keeping != nil {
		s.keeping.Stop()
		s.keeping = nil
	}
}

func (s *Service) stopped() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopKeeping()
	s.lists.Close()
}
