package group

import (
	"context"
	"iter"
	"time"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
)

// Member is one who is up. All readers share its Data, so they must not change it.
type Member struct {
	ID    string
	Data  []byte
	Since time.Time
}

func memberAt(node cache.Node) Member {
	_, id := zpath.Split(node.Path)
	return Member{id, node.Data, node.Ctime}
}

// EventType is a kind of change.
type EventType string

// The changes that [View.Events] reports.
const (
	Joined  EventType = "joined"
	Updated EventType = "updated"
	Left    EventType = "left"
)

var eventTypes = map[cache.EventType]EventType{cache.Created: Joined, cache.Updated: Updated, cache.Deleted: Left}

// Event is a change to a member.
type Event struct {
	Type   EventType
	Member Member
}

// View is a live list of a group's members. It is safe for concurrent use.
type View struct {
	path  string
	nodes *cache.Cache
}

// Watch returns a live list of the members, which may be empty.
func (g *Group) Watch(ctx context.Context) (*View, error) {
	nodes, err := cache.Watch(ctx, (*recipes.Client)(g.client), g.path, cache.WithDepth(1))
	if err != nil {
		return nil, err
	}
	return &View{g.path, nodes}, nil
}

// Members returns the members, sorted by ID, without asking a server.
func (v *View) Members() (members []Member) {
	for _, node := range v.nodes.Children(v.path) {
		if m := memberAt(node); !core.Housekeeping(m.ID) {
			members = append(members, m)
		}
	}
	return members
}

// Events yields Joined for each member that is there, and then each change,
// until ctx ends or the view or its client is closed. A member that restarts
// has left and joined. One that comes and goes quickly may be missed.
func (v *View) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for e := range v.nodes.Events(ctx) {
			if m := memberAt(e.Node); e.Node.Path != v.path && !core.Housekeeping(m.ID) && !yield(Event{eventTypes[e.Type], m}) {
				return
			}
		}
	}
}

// Stale reports whether changes may be going unseen, as while disconnected.
func (v *View) Stale() bool { return v.nodes.Stale() }

// Err names the members that are left out because they cannot be read. It is nil if there are none.
func (v *View) Err() error { return v.nodes.Err() }

// Close stops following the group. Members goes on returning the last list.
func (v *View) Close() { v.nodes.Close() }
