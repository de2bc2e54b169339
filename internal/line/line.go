// Package line is the waiting line under locks, elections and the like: ephemeral
// sequential nodes in one directory, served in order.
//
// Three rules keep it safe and quiet:
//
//   - A contender enters only once it knows that its own node stands and that
//     nothing ahead blocks it, from a listing or from the last holder's baton.
//     A blocker's deletion is merely a reason to look.
//   - It watches its own node, its nearest blocker and that one's baton, nothing else.
//   - Its name is unique to one acquisition in one session, so a create whose
//     reply was lost can be found, and a late delete can hit nothing else.
package line

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Line is the directory at Path, as seen by one kind of contender.
type Line struct {
	Client *core.Client
	Path   string
	Recipe string // for telemetry
	Marker Marker
	Rule   Rule // nil lets in only the first
	// Paired adds a second node to each of ours, under a name that kazoo sees.
	Paired bool
	// Also lists more directories. A contender joins them all in one transaction,
	// so any two stand in the same order everywhere and cannot deadlock.
	Also []string
}

// Entry is a contender with its node. Of one that we may not read, only the name is known.
type Entry struct {
	Contender
	session.Node
}

// Entries lists the line in order, as of the call or later.
func (l Line) Entries(ctx context.Context) (entries []Entry, err error) {
	err = l.Client.Retry(ctx, func(s *session.Session) error {
		if err := s.Sync(ctx, l.Path); err != nil {
			return err
		}
		contenders, err := l.List(ctx, s)
		if err == nil {
			entries, err = l.Read(ctx, s, slices.DeleteFunc(contenders, Contender.twin))
		}
		return err
	})
	return entries, err
}

// List returns the contenders in order. A missing directory is an empty line.
func (l Line) List(ctx context.Context, s *session.Session) ([]Contender, error) {
	dir, err := s.Read(ctx, session.Children, l.Path)
	if errors.Is(err, session.ErrNoNode) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return l.Order(ctx, s, dir.Children)
}

// Order picks the contenders out of the directory's children and sorts them.
func (l Line) Order(ctx context.Context, s *session.Session, children []string) ([]Contender, error) {
	contenders, err := l.rank(ctx, s, children)
	slices.SortFunc(contenders, Compare)
	return contenders, err
}

// Compare orders two contenders from one listing.
func Compare(a, b Contender) int { return cmp.Compare(a.number, b.number) }

// rank is Order without the sorting, which a contender in a long line can spare itself.
func (l Line) rank(ctx context.Context, s *session.Session, children []string) ([]Contender, error) {
	contenders := make([]Contender, 0, len(children))
	for _, name := range children {
		c, ok := parse(name)
		if !ok {
			if !core.Housekeeping(name) {
				l.Client.WarnOnce("zookit: ignoring a node that is not a contender", l.Node(name))
			}
			continue
		}
		if !c.Marker.sees(l.Marker) && !c.twin() && (!l.Paired || !c.kazoo()) {
			l.Client.WarnOnce("zookit: a contender marked "+string(c.Marker)+" may not see ours, marked "+
				string(l.Marker)+", and could enter beside them", l.Path)
		}
		contenders = append(contenders, c)
	}
	if slices.ContainsFunc(contenders, Contender.overflowed) {
		return l.orderByCreation(ctx, s, contenders)
	}
	return contenders, nil
}

// orderByCreation numbers the contenders anew. It keeps the order of those
// that came before the overflow, as a downgraded reader's place is in its number
// alone. Of the rest it puts first those whose age is hidden from us, which is the safe guess.
func (l Line) orderByCreation(ctx context.Context, s *session.Session, contenders []Contender) ([]Contender, error) {
	entries, err := l.Read(ctx, s, contenders)
	if err != nil {
		return nil, err
	}
	age := func(e Entry) int64 {
		if e.precedesOverflow() {
			return math.MinInt64 + int64(e.number)
		}
		return e.Stat.Czxid
	}
	slices.SortFunc(entries, func(a, b Entry) int { // a twin shares its partner's age, and sorts after it
		return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(a.Name, b.Name))
	})
	contenders = contenders[:0]
	for i, e := range entries {
		e.number, e.guessed = int32(i), true
		contenders = append(contenders, e.Contender)
	}
	return contenders, nil
}

// Read fetches the contenders' nodes, leaving out those that have gone.
func (l Line) Read(ctx context.Context, s *session.Session, contenders []Contender) ([]Entry, error) {
	nodes, errs := make([]session.Node, len(contenders)), make([]error, len(contenders))
	session.Each(len(contenders), func(i int) {
		nodes[i], errs[i] = s.Read(ctx, session.Get, l.Node(contenders[i].Name))
	})
	entries := make([]Entry, 0, len(contenders))
	for i, err := range errs {
		switch {
		case errors.Is(err, session.ErrNoNode):
			continue
		case errors.Is(err, session.ErrNoAuth):
			l.Client.WarnOnce("zookit: a contender's ACL does not let us read it", l.Path)
		case err != nil:
			return nil, err
		}
		entries = append(entries, Entry{contenders[i], nodes[i]})
	}
	return entries, nil
}

// Node is the path of the contender with the given name.
func (l Line) Node(name string) string { return zpath.Join(l.Path, name) }

// Watch reads a contender's node, with a watch that fires when it goes. It
// returns ErrNoNode if it has gone already.
func (l Line) Watch(ctx context.Context, s *session.Session, c Contender) (Entry, error) {
	// Get, unlike Exists, leaves no watch on a name that will never come back.
	node, err := s.Watch(ctx, session.Get, l.Node(c.Name))
	if !errors.Is(err, session.ErrNoAuth) {
		return Entry{c, node}, err
	}
	l.Client.WarnOnce("zookit: a contender's ACL does not let us read it", l.Path)
	dir, err := s.Watch(ctx, session.Children, l.Path)
	if err == nil && !slices.Contains(dir.Children, c.Name) {
		err = session.ErrNoNode
	}
	return Entry{c, session.Node{Watch: dir.Watch}}, err
}
