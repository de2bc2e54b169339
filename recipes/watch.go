package recipes

import (
	"context"
	"errors"
	"slices"

	"github.com/zookit/zookit/internal/session"
)

// EventType is a kind of change.
type EventType string

// The changes that a [Watch] reports.
const (
	NodeCreated         EventType = "NodeCreated"
	NodeDeleted         EventType = "NodeDeleted"
	NodeDataChanged     EventType = "NodeDataChanged"
	NodeChildrenChanged EventType = "NodeChildrenChanged"
)

var eventTypes = map[session.EventType]EventType{
	session.Created:         NodeCreated,
	session.Deleted:         NodeDeleted,
	session.DataChanged:     NodeDataChanged,
	session.ChildrenChanged: NodeChildrenChanged,
}

// Event is a change to a watched node.
type Event struct {
	Type EventType
	Path string
}

// Watch reports the first change after a read. It outlasts lost connections and
// sessions, though a node that came and went during an outage goes unnoticed.
// A Watch that is no longer wanted can simply be dropped.
type Watch struct {
	client *Client
	query  session.Query
	path   string
	seen   session.Node // without its data and children
	exact  bool         // seen.Watch had not fired when the read returned
}

// GetW is Get with a watch for the node's next change of data, or its deletion.
func (c *Client) GetW(ctx context.Context, path string) ([]byte, Stat, *Watch, error) {
	node, w, err := c.watch(ctx, "GetW", session.Get, path)
	return node.Data, publicStat(node), w, err
}

// ExistsW is Exists with a watch for the node's creation, next change of data, or deletion.
func (c *Client) ExistsW(ctx context.Context, path string) (bool, Stat, *Watch, error) {
	node, w, err := c.watch(ctx, "ExistsW", session.Exists, path)
	return node.Exists, publicStat(node), w, err
}

// ChildrenW is Children with a watch for the next change to the list, or the node's deletion.
func (c *Client) ChildrenW(ctx context.Context, path string) ([]string, Stat, *Watch, error) {
	node, w, err := c.watch(ctx, "ChildrenW", session.Children, path)
	slices.Sort(node.Children)
	return node.Children, publicStat(node), w, err
}

func (c *Client) watch(ctx context.Context, name string, q session.Query, path string) (session.Node, *Watch, error) {
	node, err := retry(ctx, c, name, path, func(ctx context.Context, s *session.Session) (session.Node, error) {
		return s.Watch(ctx, q, path)
	})
	if err != nil {
		return node, nil, err
	}
	w := Watch{client: c, query: q, path: path}.from(node)
	return node, &w, nil
}

func (w Watch) from(node session.Node) Watch {
	_, fired := node.Watch.Event()
	w.seen, w.exact = session.Node{Exists: node.Exists, Stat: node.Stat, Watch: node.Watch}, !fired
	return w
}

// Wait returns the change, once there has been one. It may be called again.
func (w *Watch) Wait(ctx context.Context) (_ Event, err error) {
	c := w.client.core()
	ctx, call := c.Begin(ctx, "Watch.Wait", w.path)
	defer call.End(&err)
	for current := *w; ; {
		if err := c.Await(ctx, current.seen.Watch); err != nil {
			return Event{}, err
		}
		if event, _ := current.seen.Watch.Event(); current.exact && event != session.Unsure {
			return Event{eventTypes[event], w.path}, nil
		}
		// The watch was lost with its session, or fired for what the read already showed.
		var now session.Node
		err := c.Retry(ctx, func(s *session.Session) (err error) {
			now, err = s.Watch(ctx, w.query, w.path)
			return err
		})
		if err != nil && !errors.Is(err, ErrNoNode) {
			return Event{}, err
		}
		if change, changed := w.changeTo(now); changed {
			return Event{change, w.path}, nil
		}
		current = current.from(now)
	}
}

func (w *Watch) changeTo(now session.Node) (EventType, bool) {
	switch before := w.seen; {
	case !before.Exists:
		return NodeCreated, now.Exists
	case !now.Exists || now.Stat.Czxid != before.Stat.Czxid:
		return NodeDeleted, true
	case w.query == session.Children:
		return NodeChildrenChanged, now.Stat.Pzxid != before.Stat.Pzxid
	default:
		return NodeDataChanged, now.Stat.Mzxid != before.Stat.Mzxid
	}
}
