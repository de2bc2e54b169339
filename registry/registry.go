// Package registry is service discovery: providers register instances, and
// consumers keep a live list of them.
//
// An instance is an ephemeral node, base/service/id, that holds Curator's
// discovery JSON. It goes when its process dies, and comes back by itself, with
// its latest data, if its session expires or its node is deleted. A consumer
// that is cut off keeps its list and says that it is stale.
package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
)

// Registry is the set of services under one path. It is safe for concurrent use.
type Registry struct {
	client   *core.Client
	base     string
	keepLast time.Duration
}

// Option adjusts a [Registry].
type Option struct{ apply func(*Registry) }

// KeepLast has a watch whose service loses its last instance keep that list,
// marked stale, for up to d. It guards against providers that are healthy but
// cut off from the ensemble, at the price of listing dead ones for longer.
func KeepLast(d time.Duration) Option { return Option{func(r *Registry) { r.keepLast = d }} }

// New returns the registry at base. Spring Cloud uses "/services".
func New(c *recipes.Client, base string, opts ...Option) *Registry {
	r := &Registry{client: (*core.Client)(c), base: base}
	for _, opt := range opts {
		opt.apply(r)
	}
	return r
}

// Services returns the sorted names of the services that have a registered instance.
func (r *Registry) Services(ctx context.Context) (names []string, err error) {
	ctx, call := r.client.Begin(ctx, "registry.Services", r.base)
	defer call.End(&err)
	err = r.client.Retry(ctx, func(s *session.Session) (err error) {
		names, err = r.services(ctx, s)
		return err
	})
	slices.Sort(names)
	return names, err
}

func (r *Registry) services(ctx context.Context, s *session.Session) ([]string, error) {
	if err := s.Sync(ctx, r.base); err != nil {
		return nil, err
	}
	base, err := s.Read(ctx, session.Children, r.base)
	if err != nil && !errors.Is(err, session.ErrNoNode) {
		return nil, err
	}
	// An emptied directory lingers until the server reaps it.
	dirs, errs := make([]session.Node, len(base.Children)), make([]error, len(base.Children))
	session.Each(len(dirs), func(i int) { dirs[i], errs[i] = s.Read(ctx, session.Exists, zpath.Join(r.base, base.Children[i])) })
	var names []string
	for i, name := range base.Children {
		switch {
		case errors.Is(errs[i], session.ErrNoAuth):
			r.client.WarnOnce("zookit: a service's ACL does not let us read it", zpath.Join(r.base, name))
		case errs[i] != nil:
			return nil, errs[i]
		case dirs[i].Stat.NumChildren > 0:
			names = append(names, name)
		}
	}
	return names, nil
}
