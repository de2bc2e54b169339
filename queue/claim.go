package queue

import (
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

const recipe = "queue"

// errOutrun means that a claim came to nothing, and that it is worth looking again.
var errOutrun = errors.New("another consumer was faster")

// claim is our hold on one item.
type claim struct {
	candidate
	id string
}

func (c claim) node() string { return zpath.Join(c.path, c.id) }
func (c claim) flag() string { return c.path + flagSuffix }

// removal deletes the item, provided that the claim stands.
func (c claim) removal() []session.Op { return session.DeleteOps(c.node(), c.flag(), c.path) }

// batch is some claims that are made in one transaction.
type batch struct {
	*Queue
	session *session.Session
	claims  []claim
	racing  bool // at most one of the claims is wanted
	unsure  bool
	made    bool
}

func (q *Queue) newBatch(s *session.Session, found []candidate, want int) *batch {
	b, id := &batch{Queue: q, session: s, racing: len(found) > want}, uuid.NewString()
	for _, c := range found {
		b.claims = append(b.claims, claim{c, id})
	}
	// Twice the claims are larger than their Ack, which must fit in a request too.
	for !b.racing && len(b.claims) > 1 && s.Fits(slices.Repeat(b.creates(b.claims...), 2)...) != nil {
		b.claims = b.claims[:len(b.claims)/2]
	}
	return b
}

func (b *batch) creates(claims ...claim) (ops []session.Op) {
	for _, c := range claims {
		ops = append(ops,
			b.client.CreateOp(c.flag(), []byte(c.id), session.Ephemeral),
			b.client.CreateOp(c.node(), []byte{}, session.Ephemeral))
	}
	return ops
}

// claim makes the claims, unless an earlier try has.
func (b *batch) claim(ctx context.Context) error {
	switch {
	case b.made:
		return nil
	case b.racing && b.unsure:
		return b.settleRace(ctx)
	case b.racing:
		if stamp := b.receipts.Lend(b.session); stamp != nil {
			return b.race(ctx, stamp)
		}
		b.claims, b.racing = b.claims[:1], false
	}
	_, err := b.session.Multi(ctx, b.creates(b.claims...)...)
	refusal, refused := errors.AsType[*session.OpError](err)
	if refused && b.unsure {
		node, err := b.session.Read(ctx, session.Exists, b.claims[0].node())
		if b.made = node.Exists; err != nil || b.made {
			return err
		}
	}
	b.made, b.unsure = err == nil, !refused && (b.unsure || errors.Is(err, session.ErrOutcomeUnknown))
	switch {
	case refused && session.LostRace(err):
		b.view.outrun()
		return errOutrun
	case refused && refusal.Index%2 == 1: // by the item and not by the queue
		b.shun(b.claims[refusal.Index/2].candidate, refusal.Err)
		return errOutrun
	}
	return err
}

// deliver reads the claimed items, and returns those that are fit for a consumer.
func (b *batch) deliver(ctx context.Context) (items []*Item, err error) {
	nodes, errs := make([]session.Node, len(b.claims)), make([]error, len(b.claims))
	session.Each(len(nodes), func(i int) { nodes[i], errs[i] = b.session.Read(ctx, session.Get, b.claims[i].path) })
	var unfit []func() *core.Cleanup
	for i, c := range b.claims {
		if session.Interrupted(errs[i]) || (errs[i] != nil && ctx.Err() != nil) {
			err = errs[i]
			break
		}
		item, traced, problem := b.newItem(ctx, c, nodes[i])
		if errs[i] != nil {
			problem = errs[i]
		}
		if problem != nil {
			b.shun(c.candidate, problem)
			unfit = append(unfit, func() *core.Cleanup { return b.client.CleanUp(b.session, c.node(), c.refund) })
			continue
		}
		giveBack := func() *core.Cleanup { return b.giveUp(b.session, item, nodes[i].Data) }
		if b.maxAttempts > 0 && item.Attempt > b.maxAttempts { // its last consumer died
			unfit = append(unfit, giveBack)
			continue
		}
		held := core.Claim{Recipe: recipe, Session: b.session, Nodes: []string{c.node(), c.flag()}, Remove: giveBack}
		if item.lease, err = b.client.Grant(traced, held); err != nil {
			break
		}
		items = append(items, item)
	}
	if err != nil {
		for _, item := range items {
			_ = item.lease.HandOver() // back to the batch
		}
		if errors.Is(err, session.ErrNoNode) {
			b.giveBack()
			err = errOutrun
		}
		return nil, err
	}
	for _, remove := range unfit {
		_ = remove().Wait(ctx) // it goes on without us
	}
	return items, nil
}

func (q *Queue) newItem(ctx context.Context, c claim, node session.Node) (_ *Item, traced context.Context, err error) {
	place := strings.TrimPrefix(c.path, zpath.Join(q.path, c.priority.lane()))
	item := &Item{
		ID:       fmt.Sprintf("%x%s", node.Stat.Czxid, strings.ReplaceAll(place, "/", "-")),
		Attempt:  max(node.Creations()-int(node.Stat.Version), 1),
		Priority: c.priority,
		queue:    q, claim: c,
	}
	traced, item.Data, err = unwrap(ctx, node.Data)
	if item.Attempt >= q.maxAttempts && q.maxAttempts > 0 { // the stored bytes may yet be moved
		item.Data = slices.Clone(item.Data)
	}
	return item, traced, err
}

// shun has our consumers pass over an item for a while.
func (q *Queue) shun(c candidate, reason error) {
	if errors.Is(reason, session.ErrNoNode) {
		return
	}
	q.view.shun(c)
	q.client.Logger().Error("zookit: passing over an item that cannot be used; it stays in the queue", "path", c.path, "error", reason)
}

// giveBack starts removing claims that were never delivered.
func (b *batch) giveBack() {
	if b == nil || (!b.made && !b.unsure) {
		return
	}
	for _, c := range b.claims {
		b.client.CleanUp(b.session, c.node(), c.refund)
	}
}

// giveUp ends a delivery without an Ack: the item goes back, or to the dead letters.
func (q *Queue) giveUp(owner *session.Session, item *Item, stored []byte) *core.Cleanup {
	c := item.claim
	if q.maxAttempts <= 0 || item.Attempt < q.maxAttempts {
		return q.client.CleanUp(owner, c.node(), c.withdraw)
	}
	return q.client.CleanUp(owner, c.node(), func(ctx context.Context, s *session.Session) error {
		err := q.deadLetters().add(ctx, c.priority, [][]byte{stored}, c.removal()...)
		if err == nil || session.Interrupted(err) || errors.Is(err, session.ErrClosed) {
			return err
		}
		q.shun(c.candidate, fmt.Errorf("moving it to the dead letters: %w", err))
		return c.withdraw(ctx, s)
	})
}

// refund is withdraw for a claim that was not delivered. It raises the item's
// version, which takes the claim off its attempts.
func (c claim) refund(ctx context.Context, s *session.Session) error {
	item, err := s.Read(ctx, session.Get, c.path)
	if err == nil {
		rewrite := session.Op{Kind: session.OpSet, Path: c.path, Data: item.Data, Version: item.Stat.Version}
		_, err = s.Multi(ctx, append(session.DeleteOps(c.node(), c.flag()), rewrite)...)
	}
	if err == nil || session.Interrupted(err) {
		return err
	}
	return c.withdraw(ctx, s)
}

// withdraw deletes the claim, and never the flag of another's.
func (c claim) withdraw(ctx context.Context, s *session.Session) error {
	_, err := s.Multi(ctx, session.DeleteOps(c.node(), c.flag())...)
	if !errors.Is(err, session.ErrNoNode) {
		return err
	}
	// Both are gone, unless someone deleted one by hand.
	flag, err := s.Read(ctx, session.Get, c.flag())
	switch {
	case err == nil && string(flag.Data) == c.id:
		return s.Delete(ctx, c.flag())
	case err == nil, errors.Is(err, session.ErrNoNode):
		return s.Delete(ctx, c.node())
	}
	return err
}
