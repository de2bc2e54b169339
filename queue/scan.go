package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// effort is how hard a scan tries.
type effort int

const (
	// A glance leaves to our other goroutines the items that they are claiming.
	glance effort = iota
	// A search passes over nothing.
	search
	// A vigil is a search that watches all it reads.
	vigil
)

// candidate is an item that looked ready.
type candidate struct {
	path      string
	priority  Priority
	bucketAge int64 // its czxid, which tells it from an earlier bucket of the same name
}

// scan looks for the first items that are ready.
type scan struct {
	*Queue
	session *session.Session
	effort  effort
	want    int

	found    []candidate
	reserves []candidate             // behind the one found, if only one is wanted
	early    map[string]session.Node // listings that came with the root's
	wake
	spent []string // the empty buckets and lanes that were passed
}

// wake says when a scan that found nothing is worth repeating.
type wake struct {
	watches []*session.Watch
	retry   time.Time // when the first penalty ends, or zero
}

// errListingOutdated means that a bucket is newer than the listing that named it.
var errListingOutdated = errors.New("the lane was made anew")

func (s *scan) run(ctx context.Context) error {
	root, err := s.listRoot(ctx)
	if err != nil {
		return err
	}
	slices.Sort(root.Children)
	for _, name := range slices.Backward(root.Children) {
		priority, ok := parseLane(name)
		if !ok {
			continue
		}
		passed := len(s.spent)
		if err := s.lane(ctx, priority); err != nil {
			return err
		}
		if len(s.found) > 0 {
			// Every Take would read those lanes again until the server reaped them.
			s.remove(s.spent[:passed]...)
			break
		}
	}
	return nil
}

// listRoot also fetches, in the same round trip, the bucket that is likely to be next.
func (s *scan) listRoot(ctx context.Context) (session.Node, error) {
	front := s.view.front.Load()
	if front == nil || s.effort == vigil {
		return s.list(ctx, s.path, s.effort == vigil)
	}
	nodes, err := s.session.ReadAll(ctx, session.Children, []string{s.path, *front})
	s.early = map[string]session.Node{*front: nodes[1]}
	return nodes[0], err
}

func (s *scan) list(ctx context.Context, path string, watch bool) (node session.Node, err error) {
	if node, fetched := s.early[path]; fetched && !watch {
		delete(s.early, path)
		return node, nil
	}
	if !watch {
		node, err = s.session.Read(ctx, session.Children, path)
	} else if node, err = s.session.Watch(ctx, session.Children, path); err == nil {
		s.watches = append(s.watches, node.Watch)
	}
	if errors.Is(err, session.ErrNoNode) { // its return would show in its parent
		err = nil
	}
	return node, err
}

// lane tries the buckets that we know, and lists them again only if those have nothing.
func (s *scan) lane(ctx context.Context, priority Priority) error {
	path := zpath.Join(s.path, priority.lane())
	known, passed := s.view.listing(path), len(s.spent)
	for fresh := known == nil || s.effort == vigil; ; fresh = true {
		if s.spent = s.spent[:passed]; fresh {
			node, err := s.list(ctx, path, s.effort == vigil)
			if err != nil {
				return err
			}
			known, s.early = newListing(node), nil // a bucket's listing must not be older than its lane's
			s.view.lanes.Store(path, known)
		}
		switch err := s.buckets(ctx, priority, path, known); {
		case len(s.found) > 0 && errors.Is(err, errListingOutdated):
			return nil
		case errors.Is(err, errListingOutdated):
		case err != nil || len(s.found) > 0 || fresh:
			return err
		}
	}
}

func (s *scan) buckets(ctx context.Context, priority Priority, lane string, known *listing) error {
	for _, name := range known.buckets {
		path, sealed := zpath.Join(lane, name), name < known.open
		if w := s.view.stuckWatch(path); w != nil {
			s.watches = append(s.watches, w)
			continue
		}
		if sealed && len(s.early[path].Children) == 0 { // it may have been filled since, before it was sealed
			delete(s.early, path)
		}
		dir, err := s.list(ctx, path, s.effort == vigil)
		switch {
		case err != nil:
			return err
		case dir.Stat.Czxid > known.pzxid:
			return errListingOutdated
		case len(dir.Children) == 0 && sealed:
			if s.view.forget(lane, name); dir.Exists {
				s.remove(path)
			}
		case len(dir.Children) == 0:
			s.spent = append(s.spent, path, lane)
		case !s.pick(path, priority, dir) && sealed:
			// Nothing can be put here any more, so a watch stirs only when a claim ends.
			if dir, err = s.list(ctx, path, true); err != nil {
				return err
			} else if dir.Exists && !s.pick(path, priority, dir) {
				s.view.markStuck(dir.Watch)
			}
		}
		if len(s.found) == s.want {
			break
		}
	}
	return nil
}

// pick adds a bucket's first ready items to those found, and reports whether it has any that is not claimed.
func (s *scan) pick(bucket string, priority Priority, dir session.Node) (ready bool) {
	names := dir.Children
	slices.Sort(names)
	reserves := 0
	if s.want == 1 {
		reserves = int(s.view.reserves.Load())
	}
	for i, name := range names {
		if len(s.found) == s.want && len(s.reserves) == reserves {
			break
		}
		if _, taken := slices.BinarySearch(names[i:], name+flagSuffix); taken || strings.HasSuffix(name, flagSuffix) {
			continue
		}
		c := candidate{zpath.Join(bucket, name), priority, dir.Stat.Czxid}
		if !isNumber(name) {
			s.client.WarnOnce("zookit: ignoring a node that is not an item", c.path)
			continue
		}
		ready = true
		if until := s.view.penalty(c).until; time.Now().Before(until) {
			if s.retry.IsZero() || until.Before(s.retry) {
				s.retry = until
			}
			continue
		}
		if len(s.found) == s.want {
			s.reserves = append(s.reserves, c)
		} else if _, ours := s.view.claiming.LoadOrStore(c.path, nil); !ours || s.effort > glance {
			s.found = append(s.found, c)
			s.view.front.Store(&bucket)
		}
	}
	return ready
}

// done lets our other goroutines try the items that were found.
func (s *scan) done() {
	for _, c := range s.found {
		s.view.claiming.Delete(c.path)
	}
}

// remove deletes directories in the background, if they are still empty.
func (s *scan) remove(paths ...string) {
	if len(paths) == 0 {
		return
	}
	s.client.Go(func() {
		for _, path := range paths {
			_ = s.session.Delete(context.Background(), path) // the server reaps what we cannot
		}
	})
}
