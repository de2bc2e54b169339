package line

import (
	"context"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// A blocker's deletion says nothing of those ahead of it, so a waiter would have
// to list the line before it enters. In a crowded line a sole holder therefore
// passes a baton: the transaction that deletes its node also creates and deletes
// one named after it, which no listing ever shows. The event of that creation
// proves that the blocker left from the front. Without it, as after a peer or a
// waiter that gave up, the waiter lists.
const (
	batonSuffix = "-left"
	// crowd is how many a contender must have found ahead to pass the baton. One
	// that finds more expects it.
	crowd = 2
)

// baton is a waiter's watch for the baton of its nearest blocker.
type baton struct {
	watch *session.Watch
	link  session.Link // on which it was set
	// broke says that asking for one was interrupted. We then ask no more, because
	// a server that is at its limit of watches can refuse only by hanging up.
	broke bool
}

// expect has the next request also watch for the blocker's baton, and watch our
// own node, which no listing would then confirm. Its result takes that request's error.
func (b *baton) expect(p *place, blocker string) func(error) {
	b.link = p.session.Link()
	watches, settle := p.session.Order(session.Now,
		session.Order{Key: session.Key{Path: blocker + batonSuffix}, Missing: true},
		session.Order{Key: session.Key{Path: p.nodes[0]}})
	b.watch = watches[0]
	return func(err error) {
		b.broke = session.Interrupted(err)
		if settle(err == nil); err == nil && watches[1] != nil {
			p.own[0].Watch = watches[1]
		}
	}
}

// received reports whether the baton came while our node stood. After a new
// connection, events of the outage may still be on their way.
func (b *baton) received(p *place) bool {
	if b.watch == nil {
		return false
	}
	event, _ := b.watch.Event()
	return event == session.Created && p.watched() && p.session.Link() == b.link
}

func (b *baton) drop() {
	if b.watch != nil {
		b.watch.Cancel()
		b.watch = nil
	}
}

// passBaton is leave for a sole holder.
func (p *place) passBaton() *core.Cleanup {
	baton := p.nodes[len(p.nodes)-1] + batonSuffix
	ops := append([]session.Op{p.client.CreateOp(baton, nil, session.Ephemeral)}, session.DeleteOps(baton)...)
	ops = append(ops, session.DeleteOps(p.nodes...)...)
	return p.client.CleanUp(p.session, p.nodes[0], func(ctx context.Context, s *session.Session) error {
		_, err := s.Multi(ctx, ops...)
		if err != nil && !session.Interrupted(err) {
			return s.Delete(ctx, p.nodes...)
		}
		return err
	})
}
