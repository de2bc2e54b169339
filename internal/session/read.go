package session

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/zpath"
)

// Stat is a node's metadata.
type Stat = zk.Stat

// Node is the result of a read. Which fields it fills depends on the read.
type Node struct {
	Exists   bool
	Stat     Stat
	Data     []byte
	Children []string // they share memory, so clone one to keep it for long
	ACL      []ACL
	Watch    *Watch
}

// Creations is the number of children that the node has ever had, given that its
// Cversion counts both their coming and their going.
func (n Node) Creations() int { return (int(n.Stat.Cversion) + int(n.Stat.NumChildren)) / 2 }

// Query is a kind of read.
type Query uint8

// The reads. Only Exists succeeds on a missing node, and only it can watch one.
const (
	Exists Query = iota
	Get
	Children
	GetACL
)

// Read asks q about path.
func (s *Session) Read(ctx context.Context, q Query, path string) (Node, error) {
	full, err := s.serverPath(path, false)
	if err != nil {
		return Node{}, err
	}
	return s.read(ctx, q, full)
}

func (s *Session) read(ctx context.Context, q Query, full string) (Node, error) {
	return call(ctx, s, reads, pathRequestSize(full)+1, func() (Node, error) { return s.ask(q, full, false) })
}

// Watch is Read that also returns a watch, which fires on any later change to
// the answer. It may also fire for a change that the answer already shows, but
// then it has fired before Watch returns.
func (s *Session) Watch(ctx context.Context, q Query, path string) (Node, error) {
	full, err := s.serverPath(path, false)
	if err != nil {
		return Node{}, err
	}
	return call(ctx, s, reads, pathRequestSize(full)+1, func() (Node, error) {
		w, settle := s.watches.join(Key{path, q == Children}, Key{full, q == Children})
		node, err := s.ask(q, full, settle != nil)
		if settle != nil {
			settle(arming{armed: err == nil, missing: !node.Exists})
		}
		if err == nil {
			node.Watch = w
		}
		return node, err
	})
}

// ask ignores go-zookeeper's watch channels: onEvent hears the same events.
func (s *Session) ask(q Query, full string, arm bool) (node Node, err error) {
	var stat *Stat
	node.Exists = true
	switch {
	case q == Exists && arm:
		node.Exists, stat, _, err = s.conn.ExistsW(full)
	case q == Exists:
		node.Exists, stat, err = s.conn.Exists(full)
	case q == Get && arm:
		node.Data, stat, _, err = s.conn.GetW(full)
	case q == Get:
		node.Data, stat, err = s.conn.Get(full)
	case q == Children && arm:
		node.Children, stat, _, err = s.conn.ChildrenW(full)
	case q == Children:
		node.Children, stat, err = s.conn.Children(full)
	default:
		node.ACL, stat, err = s.conn.GetACL(full)
	}
	if err == nil && q == Children {
		node.Children, err = unpackListing(node.Children, stat.NumChildren)
	}
	if err != nil {
		return Node{}, err
	}
	node.Stat = *stat
	return node, nil
}

// WatchOrAwait is Watch, except that a missing node is no error: the answer
// says so, and its watch fires when the node is created.
func (s *Session) WatchOrAwait(ctx context.Context, q Query, path string) (Node, error) {
	for {
		node, err := s.Watch(ctx, q, path)
		if !errors.Is(err, ErrNoNode) {
			return node, err
		}
		if node, err = s.Watch(ctx, Exists, path); err != nil || !node.Exists {
			return node, err
		}
	}
}

// Each calls read for 0 to n-1, with enough calls in flight to hide the round trips.
func Each(n int, read func(i int)) {
	const inFlight = 64
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			read(int(i))
		}
	}
	var others sync.WaitGroup
	for range min(n, inFlight) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// ReadAll asks q about each path. A missing node is no error: its answer says so.
func (s *Session) ReadAll(ctx context.Context, q Query, paths []string) ([]Node, error) {
	nodes, errs := make([]Node, len(paths)), make([]error, len(paths))
	Each(len(paths), func(i int) {
		if nodes[i], errs[i] = s.Read(ctx, q, paths[i]); errors.Is(errs[i], ErrNoNode) {
			errs[i] = nil
		}
	})
	return nodes, cmp.Or(errs...)
}

// Sync waits until the server has caught up with its leader.
func (s *Session) Sync(ctx context.Context, path string) error {
	full, err := s.serverPath(path, false)
	if err == nil {
		_, err = call(ctx, s, reads, pathRequestSize(full), func() (string, error) { return s.conn.Sync(full) })
	}
	return err
}

// serverPath validates path and puts the chroot before it.
func (s *Session) serverPath(path string, sequential bool) (string, error) {
	complete := path
	if sequential {
		complete += "0"
	}
	if err := zpath.Validate(complete); err != nil {
		return "", err
	}
	if sequential {
		return s.cfg.Chroot + path, nil
	}
	return s.withChroot(path), nil
}

func (s *Session) withChroot(path string) string {
	if path == "/" && s.cfg.Chroot != "" {
		return s.cfg.Chroot
	}
	return s.cfg.Chroot + path
}

// clientPath undoes serverPath.
func (s *Session) clientPath(full string) string {
	if len(full) <= len(s.cfg.Chroot) {
		return "/"
	}
	return full[len(s.cfg.Chroot):]
}

// pathRequestSize is the size of a request header followed by a path.
func pathRequestSize(full string) int { return requestHeaderSize + lengthSize + len(full) }
