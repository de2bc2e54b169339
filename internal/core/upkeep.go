package core

import (
	"errors"
	"slices"
	"time"

	"github.com/zookit/zookit/internal/session"
)

// settleIn starts the upkeep of a lease that has outlasted its first moment.
func (l *Lease) settleIn() {
	if len(l.claim.Watches) == 0 {
		l.watchNodes()
	}
	l.tend()
}

func (l *Lease) watchNodes() {
	for _, node := range l.claim.Nodes {
		l.client.Go(func() { l.recheck(node) })
	}
}

func (l *Lease) nodeGone() {
	if l.spending.Load() == 0 {
		l.Lose(ErrNodeGone)
	}
}

// tend ends the lease if it has lapsed, keeps it alive if not, and comes again.
func (l *Lease) tend() {
	if l.Err() != nil {
		return
	}
	s := l.claim.Session
	next := s.Prolong(l.claim.Nodes[0], func(probe func()) { l.client.Go(probe) })
	// Timers stand still during a suspend, so look at the clocks often.
	l.after(min(next, s.TimeLeft()-l.margin, s.Timeout()/16), l.tend)
}

func (l *Lease) after(d time.Duration, f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.timer = time.AfterFunc(d, f)
	}
}

func (l *Lease) listen(w *session.Watch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.watches = append(slices.DeleteFunc(l.watches, func(old *session.Watch) bool { return old.Key == w.Key }), w)
		w.Notify((*nodeListener)(l))
	}
}

// nodeListener hears of changes to the lease's own nodes.
type nodeListener Lease

func (n *nodeListener) Fired(w *session.Watch) {
	l := (*Lease)(n)
	l.client.Go(func() {
		if event, _ := w.Event(); event == session.Deleted {
			l.nodeGone()
		} else {
			l.recheck(w.Key.Path)
		}
	})
}

// recheck ends the lease if the node is gone, and otherwise watches it.
func (l *Lease) recheck(path string) {
	s := l.claim.Session
	var node session.Node
	err := l.client.Persist(l.ctx, func(*session.Session) (err error) {
		node, err = s.Watch(l.ctx, session.Get, path)
		return err
	})
	switch {
	case errors.Is(err, session.ErrNoNode), err == nil && node.Stat.EphemeralOwner != s.ID():
		l.nodeGone()
	case err != nil:
		l.Lose(err)
	default:
		l.listen(node.Watch)
	}
}
