// Package gate holds the public calls that all lease recipes share, with their
// spans, metrics and error texts.
package gate

import (
	"context"
	"errors"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/recipes"
)

// Gate hands out leases.
type Gate struct {
	Client       *core.Client
	Path, Recipe string
	Enter        func(context.Context, line.Patience) (*core.Lease, error)
}

// Work is what runs under a lease.
type Work = func(context.Context, *recipes.Lease) error

// Of returns the gate at the front of a line, for contenders that hold data.
func Of(l line.Line, data []byte) Gate {
	return Gate{l.Client, l.Path, l.Recipe, func(ctx context.Context, patience line.Patience) (*core.Lease, error) {
		return l.Acquire(ctx, data, patience)
	}}
}

// Acquire returns a lease, as the public call name.
func (g Gate) Acquire(ctx context.Context, name string, patience line.Patience) (_ *recipes.Lease, err error) {
	ctx, call := g.Client.Begin(ctx, name, g.Path)
	defer call.End(&err)
	lease, err := g.enter(ctx, patience)
	return (*recipes.Lease)(lease), err
}

// Do runs work once under a lease, as the public call name. The work's own
// error is returned as it is.
func (g Gate) Do(ctx context.Context, name string, work Work) (err error) {
	ctx, call := g.Client.Begin(ctx, name, g.Path)
	defer func() { call.Finish(err) }()
	_, err = g.do(ctx, call, work)
	return err
}

// Run is Do that starts over whenever the lease was lost.
func (g Gate) Run(ctx context.Context, name string, work Work) (err error) {
	ctx, call := g.Client.Begin(ctx, name, g.Path)
	defer func() { call.Finish(err) }()
	for {
		if lost, err := g.do(ctx, call, work); !lost || g.Client.Closing().Err() != nil {
			return err
		}
	}
}

func (g Gate) do(ctx context.Context, call core.Call, work Work) (lost bool, err error) {
	lease, err := g.enter(ctx, line.Wait)
	if err != nil {
		return false, call.Wrap(err)
	}
	err = lease.Do(ctx, func(ctx context.Context) error { return work(ctx, (*recipes.Lease)(lease)) })
	if errors.Is(lease.Err(), core.ErrLeaseLost) {
		return true, call.Wrap(err)
	}
	return false, err
}

func (g Gate) enter(ctx context.Context, patience line.Patience) (_ *core.Lease, err error) {
	defer func(start time.Time) { g.Client.Waited(ctx, g.Recipe, start, err) }(time.Now())
	return g.Enter(ctx, patience)
}
