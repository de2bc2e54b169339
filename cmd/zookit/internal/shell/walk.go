package shell

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/zookit/zookit/recipes"
)

const unlimited = math.MaxInt

// branch is a node with those below it.
type branch struct {
	node
	Children []*branch `json:"children,omitempty"`
	Error    string    `json:"error,omitempty"`
	err      error
}

// reader fills in a branch's node, and returns the names of its children.
type reader func(context.Context, *branch) ([]string, error)

func (s *shell) lister(watch bool) reader {
	return func(ctx context.Context, b *branch) ([]string, error) {
		names, stat, err := s.children(ctx, b.Path, watch)
		if err == nil {
			b.node = nodeAt(b.Path, stat)
		}
		return names, err
	}
}

// walk reads a tree a level at a time, with many requests in flight. Below the
// top, a node that has gone is left out and one that we may not read is marked.
func (s *shell) walk(ctx context.Context, path string, depth int, read reader) (*branch, error) {
	const inFlight = 64
	top := &branch{node: node{Path: path}}
	for level := []*branch{top}; len(level) > 0; depth-- {
		var next []*branch
		for batch := range slices.Chunk(level, inFlight) {
			var all sync.WaitGroup
			for _, b := range batch {
				all.Go(func() { b.fill(ctx, read, depth > 0) })
			}
			all.Wait()
			for _, b := range batch {
				if b.err != nil && (b == top || (!b.gone() && !errors.Is(b.err, recipes.ErrNoAuth))) {
					return nil, b.err
				}
				next = append(next, b.Children...)
			}
		}
		level = next
	}
	for _, b := range top.all() {
		b.Children = slices.DeleteFunc(b.Children, (*branch).gone)
	}
	return top, nil
}

func (b *branch) fill(ctx context.Context, read reader, descend bool) {
	var names []string
	if names, b.err = read(ctx, b); b.err != nil {
		b.Error = refusal(b.err, b.Path).Error()
	} else if descend {
		for _, name := range names {
			b.Children = append(b.Children, &branch{node: node{Path: path.Join(b.Path, name)}})
		}
	}
}

func (b *branch) gone() bool { return errors.Is(b.err, recipes.ErrNoNode) }

// all is in the order of zkCli.sh: a node's children, and then what is below each.
func (b *branch) all() []*branch { return b.appendBelow([]*branch{b}) }

func (b *branch) appendBelow(list []*branch) []*branch {
	list = append(list, b.Children...)
	for _, child := range b.Children {
		list = child.appendBelow(list)
	}
	return list
}

func (b *branch) refusals() error {
	var errs []error
	for _, b := range b.all() {
		errs = append(errs, refusal(b.err, b.Path))
	}
	return errors.Join(errs...)
}

func (b *branch) paths(wanted func(*branch) bool) []string {
	paths := []string{}
	for _, b := range b.all() {
		if wanted(b) {
			paths = append(paths, b.Path)
		}
	}
	return paths
}

func (s *shell) listBelow(ctx context.Context, c call) (result, error) {
	if _, _, err := s.data(ctx, c.path(), c.has('w')); err != nil {
		return result{}, err
	}
	top, err := s.walk(ctx, c.path(), unlimited, s.lister(c.has('w')))
	if err != nil {
		return result{}, err
	}
	return listing(top.paths(func(*branch) bool { return true })), top.refusals()
}

func (s *shell) countBelow(ctx context.Context, c call) (result, error) {
	top, err := s.walk(ctx, c.path(), unlimited, s.lister(false))
	if err != nil {
		return result{}, err
	}
	n := len(top.all()) - 1
	return result{strconv.Itoa(n) + "\n", n}, top.refusals()
}

func (s *shell) ephemerals(ctx context.Context, c call) (result, error) {
	top, err := s.walk(ctx, c.path(), unlimited, s.lister(false))
	if err != nil {
		return result{}, err
	}
	session := s.client.State().SessionID
	paths := top.paths(func(b *branch) bool { return b.Stat.EphemeralOwner == session })
	return result{bracketed(paths), paths}, top.refusals()
}
