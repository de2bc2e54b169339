package line

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// In a long line, a holder that leaves puts its node's name in the directory's
// data, in the same transaction. It was first, so the waiter right behind it
// need not list the line to know that nobody is left ahead. Without such a
// note, as after a peer or a waiter that gave up, it lists.
//
// Notes go only into a directory that a recipe made, and has held nothing else since.
const (
	noteHead = session.ContainerMark
	longLine = 32
)

// notes is what a waiter in a long line knows of the directory's data.
type notes struct {
	blocker  string // the name to look for, or empty not to look
	writable bool
	version  int32
}

// expect has the next look start with the note, if that is likely to pay.
func (n *notes) expect(dir session.Node, ahead []Contender) {
	n.blocker = ""
	if len(dir.Children) >= longLine && int(dir.Stat.DataLength) >= len(noteHead) && len(ahead) > 0 {
		n.blocker = strings.Clone(slices.MaxFunc(ahead, Compare).Name)
	}
}

// vouch reports whether our blocker has left from the front of the line.
func (n *notes) vouch(ctx context.Context, s *session.Session, path string) (bool, error) {
	if n.blocker == "" {
		return false, nil
	}
	dir, err := s.Read(ctx, session.Get, path)
	if errors.Is(err, session.ErrNoNode) {
		return false, errPlaceLost
	}
	name, ours := strings.CutPrefix(string(dir.Data), noteHead)
	n.writable, n.version = ours, dir.Stat.Version
	return ours && name == n.blocker, err
}

// leave is place.leave for a holder, which was first in line.
func (n *notes) leave(p *place) *core.Cleanup {
	if !n.writable {
		return p.leave()
	}
	dir, name := zpath.Split(p.nodes[len(p.nodes)-1])
	note := session.Op{Kind: session.OpSet, Path: dir, Data: []byte(noteHead + name), Version: n.version}
	return p.client.CleanUp(p.session, p.nodes[0], func(ctx context.Context, s *session.Session) error {
		_, err := s.Multi(ctx, append(session.DeleteOps(p.nodes...), note)...)
		if _, refused := errors.AsType[*session.OpError](err); refused {
			return s.Delete(ctx, p.nodes...)
		}
		return err
	})
}
