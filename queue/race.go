package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Busy consumers all see the same first item, and all but one would have to
// look again. So a consumer that has lately been outrun sends claims on the
// first few items at once, in order. All carry one stamp, so only the first that
// finds its item free is made.
const maxReserves = 16

// race cuts the batch's claims down to the one that it has made, if any.
func (b *batch) race(ctx context.Context, stamp *core.Stamp) error {
	flags, errs := make([]string, len(b.claims)), make([]error, len(b.claims))
	for i, c := range b.claims {
		flags[i] = c.flag()
	}
	const stampAt = 1 // behind the flag, which refuses most claims at once
	b.session.Pipeline(flags[:len(flags)-1], func(i int) {
		_, errs[i] = b.session.Multi(ctx, slices.Insert(b.creates(b.claims[i]), stampAt, stamp.Op())...)
	})
	if won := slices.Index(errs, nil); won >= 0 {
		stamp.Used()
		b.win(won)
		return nil
	}
	if lost := slices.IndexFunc(errs, func(err error) bool { return !outrun(err) }); lost >= 0 {
		stamp.Spoilt()
		b.view.reserves.Store(0) // a single claim deals with whatever is wrong
		if b.unsure = slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, session.ErrOutcomeUnknown) }); b.unsure {
			return b.settleRace(ctx)
		}
	} else {
		stamp.Unused()
		b.view.outrun()
	}
	return errOutrun
}

// outrun reports whether a claim was refused for its flag.
func outrun(err error) bool {
	refusal, refused := errors.AsType[*session.OpError](err)
	return refused && session.LostRace(err) && refusal.Op.Kind == session.OpCreate
}

// settleRace finds out which claim was made, after a reply was lost.
func (b *batch) settleRace(ctx context.Context) error {
	if err := b.session.Barrier(ctx); err != nil {
		return err
	}
	paths := make([]string, len(b.claims))
	for i, c := range b.claims {
		paths[i] = c.node()
	}
	nodes, err := b.session.ReadAll(ctx, session.Exists, paths)
	if err != nil {
		return err
	}
	won := slices.IndexFunc(nodes, func(node session.Node) bool { return node.Exists })
	if won < 0 {
		return errOutrun
	}
	b.win(won)
	return nil
}

func (b *batch) win(i int) {
	b.claims, b.made = b.claims[i:i+1], true
	b.view.reserves.Store(min(max(b.view.reserves.Load()-1, int32(i+min(i, 1))), maxReserves))
}

// outrun has our next Takes hold more items in reserve.
func (v *view) outrun() { v.reserves.Store(min(v.reserves.Load()+2, maxReserves)) }
