package line

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Downgrade swaps a writer's node for one of this line's kind with the same
// number, as Curator does, so nobody gets in between. The new lease keeps the
// token. Once the swap has been tried, the writer's lease has ended either way.
func (l Line) Downgrade(ctx context.Context, writer *core.Lease, data []byte) (*core.Lease, error) {
	old := writer.Claim()
	nodes, err := l.successors(writer)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Readers may enter as soon as the swap commits, so the writer ends first.
	if err := writer.HandOver(); err != nil {
		return nil, err
	}
	if errors.Is(context.Cause(ctx), core.ErrReleased) { // it was the writer's own, and the session bounds the rest
		ctx = context.WithoutCancel(ctx)
	}
	var swap []session.Op
	for _, node := range nodes {
		swap = append(swap, l.Client.CreateOp(node, data, session.Ephemeral))
	}
	swap = append(swap, session.DeleteOps(old.Nodes...)...)
	claim := core.Claim{
		Recipe: l.Recipe, Session: old.Session, Nodes: nodes, Token: old.Token,
		Remove: func() *core.Cleanup { return l.Client.Remove(old.Session, nodes...) },
	}

	var reader *core.Lease
	err = l.Client.Settle(ctx, func(s *session.Session) (err error) {
		if old.Session.Err() != nil {
			return fmt.Errorf("%w: %w", core.ErrLeaseLost, old.Session.Err())
		}
		if _, err = s.Multi(ctx, swap...); err == nil || errors.Is(err, session.ErrNodeExists) { // by an earlier try
			reader, err = l.Client.Grant(ctx, claim)
		}
		if errors.Is(err, session.ErrNoNode) {
			return fmt.Errorf("%w: %w", core.ErrLeaseLost, core.ErrNodeGone)
		}
		return err
	})
	if err != nil {
		// In this order, a swap that lands late is refused or undone.
		l.Client.Remove(old.Session, slices.Concat(old.Nodes, nodes)...)
		return nil, core.Withdrawn(ctx, err)
	}
	return reader, nil
}

// successors names the nodes that take the place of a writer's.
func (l Line) successors(writer *core.Lease) (nodes []string, err error) {
	id := uuid.New()
	for _, node := range writer.Claim().Nodes {
		dir, name := zpath.Split(node)
		c, _ := parse(name)
		prefix := l.Marker.prefix(id)
		switch {
		case writer.Client() != l.Client || dir != l.Path || (c.Marker != Write && !c.twin()):
			return nil, fmt.Errorf("%w: the lease is not a write lease of this lock", session.ErrBadArguments)
		case c.overflowed():
			return nil, errors.New("the directory's counter has run out, so a reader cannot keep the writer's place; let the directory empty and go")
		case c.twin():
			prefix = l.Marker.twinPrefix(id)
		}
		nodes = append(nodes, fmt.Sprintf("%s%010d", zpath.Join(dir, prefix), c.number))
	}
	return nodes, nil
}
