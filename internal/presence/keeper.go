package presence

import (
	"bytes"
	"context"
	"errors"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/watch"
)

// keeper knows which node at path is ours, and makes it match what is wanted.
type keeper struct {
	client      *core.Client
	path        string
	mayTakeOver bool // until a node of ours has been seen

	owner    *session.Session // of our latest create
	czxid    int64            // of our node, once seen
	revision int              // last written to it
	// creating is what a create wrote whose node we have not seen yet. Owner and
	// data together tell it from the node of another keeper in the same client.
	creating *content
	unsure   bool // a write's reply was lost
}

func (k *keeper) reconcile(ctx context.Context, r *watch.Round, wanted content) error {
	s := r.Session
	for {
		var node session.Node // at first we guess that there is none
		var err error
		if k.owner != nil {
			if node, err = k.look(ctx, s, s.Watch); err != nil {
				return err
			}
		}
		if node.Watch != nil {
			r.Listen(node.Watch)
		}
		ours := k.recognise(node)
		current := ours && node.Stat.EphemeralOwner == s.ID()
		switch {
		case current && (k.revision == wanted.revision || bytes.Equal(node.Data, wanted.data)):
			k.revision = wanted.revision // so an operator's edit stands until the next Set
			return nil
		case current:
			if _, err = s.Write(ctx, k.op(session.OpSet, wanted.data, node.Stat.Version)); err == nil {
				k.revision = wanted.revision
			}
		case !node.Exists:
			k.owner, k.creating = s, &wanted
			_, err = s.CreateAll(ctx, k.client.CreateOp(k.path, wanted.data, session.Ephemeral), session.Container)
		case ours, k.mayTakeOver && node.Stat.EphemeralOwner != 0:
			k.owner, k.creating = s, &wanted
			_, err = s.Multi(ctx, k.replacement(wanted.data, node.Stat.Version)...)
		default:
			return ErrTaken
		}
		if k.unsure = errors.Is(err, session.ErrOutcomeUnknown); err != nil && !k.unsure {
			k.creating = nil
		}
		if err != nil && !session.LostRace(err) {
			return err
		}
	}
}

type reader func(context.Context, session.Query, string) (session.Node, error)

// look reads the node after any write of ours has landed. A missing one is no error.
func (k *keeper) look(ctx context.Context, s *session.Session, read reader) (session.Node, error) {
	if k.unsure {
		if err := s.Barrier(ctx); err != nil {
			return session.Node{}, err
		}
		k.unsure = false
	}
	node, err := read(ctx, session.Get, k.path)
	if errors.Is(err, session.ErrNoNode) {
		err = nil
	}
	return node, err
}

// recognise reports whether node is ours, in this session or an earlier one.
func (k *keeper) recognise(node session.Node) bool {
	if k.creating != nil && node.Stat.EphemeralOwner == k.owner.ID() && bytes.Equal(node.Data, k.creating.data) {
		k.czxid, k.revision, k.mayTakeOver = node.Stat.Czxid, k.creating.revision, false
	}
	k.creating = nil
	return node.Exists && node.Stat.Czxid == k.czxid
}

// replacement swaps the node for ours in one step, so watchers never miss it.
// Ours gets another version than the old one had, which makes a write or delete
// fail that its keeper has already sent.
func (k *keeper) replacement(data []byte, version int32) []session.Op {
	remove := k.op(session.OpDelete, nil, version)
	if version != 0 {
		return []session.Op{remove, k.client.CreateOp(k.path, data, session.Ephemeral)}
	}
	return []session.Op{remove, k.client.CreateOp(k.path, nil, session.Ephemeral), k.op(session.OpSet, data, 0)}
}

func (k *keeper) op(kind session.OpKind, data []byte, version int32) session.Op {
	return session.Op{Kind: kind, Path: k.path, Data: data, Version: version}
}

// leave starts removing our node. It returns nil if there never was one.
func (k *keeper) leave() *core.Cleanup {
	if k.owner == nil {
		return nil
	}
	return k.client.CleanUp(k.owner, k.path, func(ctx context.Context, s *session.Session) error {
		for {
			node, err := k.look(ctx, s, s.Read)
			if err != nil || !k.recognise(node) {
				return err
			}
			if _, err := s.Write(ctx, k.op(session.OpDelete, nil, node.Stat.Version)); !session.LostRace(err) {
				return err
			}
		}
	})
}
