package line

import (
	"context"
	"errors"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
)

// Patience says what a contender does when it is blocked.
type Patience bool

// The two answers.
const (
	Wait   Patience = true
	GiveUp Patience = false // with core.ErrHeld
)

// Turn is a contender's view of the line.
type Turn struct {
	Line
	Session  *session.Session
	Patience Patience
	Own      Entry       // with its node only under Reach
	Ahead    []Contender // in no order: see Compare

	expectBaton func(blocker string) (settle func(error)) // nil unless one is likely
}

// Rule decides a turn. It returns no watches if the contender may enter, and
// otherwise those that tell when to look again.
type Rule func(context.Context, Turn) ([]*session.Watch, error)

// ErrLookAgain is how a rule says that the line has changed since it was listed.
var ErrLookAgain = errors.New("the line has changed")

// Behind is the rule of one that waits for the earlier contenders that block it.
func Behind(blocks func(Marker) bool) Rule {
	return func(ctx context.Context, t Turn) ([]*session.Watch, error) {
		blockers := slices.DeleteFunc(t.Ahead, func(c Contender) bool { return !blocks(c.Marker) })
		if len(blockers) == 0 {
			return nil, nil
		}
		if t.Patience == GiveUp {
			return nil, core.ErrHeld
		}
		blocker, settle := slices.MaxFunc(blockers, Compare), func(error) {}
		// Readers pass no baton, and one is no proof unless its blocker is surely the nearest.
		if t.expectBaton != nil && !blocker.Marker.Shared() && !blocker.guessed {
			settle = t.expectBaton(t.Node(blocker.Name))
		}
		nearest, err := t.Watch(ctx, t.Session, blocker)
		if settle(err); errors.Is(err, session.ErrNoNode) {
			return nil, ErrLookAgain
		}
		return []*session.Watch{nearest.Watch}, err
	}
}

var exclusive = Behind(func(Marker) bool { return true })
