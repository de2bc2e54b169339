package line

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// errPlaceLost means that a node of ours has gone, though its session lives.
var errPlaceLost = errors.New("place in line lost")

// place is our nodes in one session: one in each directory, and then their twins.
type place struct {
	client   *core.Client
	session  *session.Session
	prefixes []string       // of their paths, before the server's numbers
	unsure   bool           // they may have been created
	nodes    []string       // their paths, once known
	token    int64          // the czxid of them all, once known
	own      []session.Node // the one in each directory, once it has been read with a watch
}

// Dirs lists the directories that a contender joins.
func (l Line) Dirs() []string { return append([]string{l.Path}, l.Also...) }

func (l Line) newPlace(s *session.Session) *place {
	id, dirs := uuid.New(), l.Dirs()
	p := &place{client: l.Client, session: s, own: make([]session.Node, len(dirs))}
	for _, dir := range dirs {
		p.prefixes = append(p.prefixes, zpath.Join(dir, l.Marker.prefix(id)))
	}
	for i := 0; l.Paired && i < len(dirs); i++ {
		p.prefixes = append(p.prefixes, zpath.Join(dirs[i], l.Marker.twinPrefix(id)))
	}
	return p
}

// join makes sure that we have exactly one set of nodes and know their names.
func (l Line) join(ctx context.Context, p *place, data []byte) (err error) {
	for p.nodes == nil {
		if p.unsure {
			if p.nodes, err = find(ctx, p.session, p.prefixes); err != nil {
				return err
			}
			if p.unsure = false; p.nodes != nil && len(p.nodes) < len(p.prefixes) {
				return errPlaceLost
			}
			continue
		}
		p.nodes, err = l.create(ctx, p, data)
		if p.unsure = errors.Is(err, session.ErrOutcomeUnknown) || (err == nil && p.nodes == nil); err != nil {
			return err
		}
	}
	return nil
}

// create returns no paths if the reply did not tell them.
func (l Line) create(ctx context.Context, p *place, data []byte) (nodes []string, err error) {
	ops := make([]session.Op, len(p.prefixes))
	for i, prefix := range p.prefixes {
		ops[i] = l.Client.CreateOp(prefix, data, session.EphemeralSequential)
	}
	if len(ops) == 1 {
		made, err := p.session.CreateAll(ctx, ops[0], session.Container)
		if err != nil {
			return nil, err
		}
		p.token = made.Stat.Czxid
		return []string{made.Path}, nil
	}
	parents := session.Container
	if l.Paired { // kazoo makes sure of its directory only once
		parents = session.Persistent
	}
	results, err := p.session.MultiAll(ctx, parents, ops...)
	for _, result := range results {
		nodes = append(nodes, result.Path)
	}
	return nodes, err
}

// find returns the nodes that creates with these prefixes made.
func find(ctx context.Context, s *session.Session, prefixes []string) (nodes []string, err error) {
	if err := s.Barrier(ctx); err != nil {
		return nil, err
	}
	dirs, starts := make([]string, len(prefixes)), make([]string, len(prefixes))
	for i, prefix := range prefixes {
		dirs[i], starts[i] = zpath.Split(prefix)
	}
	listings, err := s.ReadAll(ctx, session.Children, dirs)
	if err != nil {
		return nil, err
	}
	for i, dir := range listings {
		if at := slices.IndexFunc(dir.Children, func(name string) bool { return strings.HasPrefix(name, starts[i]) }); at >= 0 {
			nodes = append(nodes, zpath.Join(dirs[i], dir.Children[at]))
		}
	}
	return nodes, nil
}

// watched reports whether our nodes are known to stand, as of the last reply.
func (p *place) watched() bool {
	return !slices.ContainsFunc(p.own, func(node session.Node) bool { return !node.Watch.Quiet() })
}

// watch reads those of our nodes that may have changed.
func (p *place) watch(ctx context.Context) error {
	errs := make([]error, len(p.own))
	session.Each(len(p.own), func(i int) {
		if p.own[i].Watch.Quiet() {
			return
		}
		node, err := p.session.Watch(ctx, session.Get, p.nodes[i])
		switch {
		case errors.Is(err, session.ErrNoNode), err == nil && node.Stat.EphemeralOwner != p.session.ID():
			errs[i] = errPlaceLost
		case err != nil:
			errs[i] = fmt.Errorf("reading our own node: %w", err)
		default:
			p.own[i] = node
		}
	})
	p.token = cmp.Or(p.token, p.own[0].Stat.Czxid)
	return cmp.Or(errs...)
}

// watches returns those that have been set on our nodes.
func (p *place) watches() (watches []*session.Watch) {
	for _, node := range p.own {
		if node.Watch != nil {
			watches = append(watches, node.Watch)
		}
	}
	return watches
}

// leave starts removing whatever nodes we have.
func (p *place) leave() *core.Cleanup {
	switch {
	case p == nil:
		return nil
	case p.nodes != nil:
		return p.client.Remove(p.session, p.nodes...)
	case !p.unsure:
		return nil
	}
	return p.client.CleanUp(p.session, p.prefixes[0], func(ctx context.Context, s *session.Session) error {
		nodes, err := find(ctx, s, p.prefixes)
		if err != nil {
			return err
		}
		return s.Delete(ctx, nodes...)
	})
}
