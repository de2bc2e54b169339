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
	Own      Entry
	Ahead    []Contender
}

// Rule decides a turn. It returns no watches if the contender may enter, and
// otherwise those that tell when to look again.
type Rule func(context.Context, Turn) ([]*session.Watch, error)

// ErrLookAgain is how a rule says that the line has changed since it was listed.
var ErrLookAgain = errors.New("the line has changed")

// Behind is the rule of one that waits for the earlier contenders that block it.
func Behind(blocks func(Marker) bool) Rule {
	return func(ctx context.Context, t Turn) ([]*session.Watch, error) {
		for _, c := range slices.Backward(t.Ahead) {
			if !blocks(c.Marker) {
				continue
			}
			if t.Patience == GiveUp {
				return nil, core.ErrHeld
			}
			nearest, err := t.Watch(ctx, t.Session, c)
			if errors.Is(err, session.ErrNoNode) {
				return nil, ErrLookAgain
			}
			return []*session.Watch{nearest.Watch}, err
		}
		return nil, nil
	}
}

var exclusive = Behind(func(Marker) bool { return true })
