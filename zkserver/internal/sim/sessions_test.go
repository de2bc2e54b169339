package sim

import (
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// owner opens a session that holds the ephemeral node /owned.
func (m *member) owner() *connection {
	c := m.connect(0)
	c.do(wiretest.Create("/owned", nil, wire.Ephemeral))
	m.converge()
	return c
}

// vanish silences the client without a word to the server.
func (c *connection) vanish() { c.refused = true }

func (w *world) requireOwnedGone() {
	w.converge()
	for _, m := range w.members {
		w.require(m.process == nil || !m.has("/owned"), "the ephemeral node is gone everywhere")
	}
}

func TestPingsThroughAFollowerKeepASessionAlive(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, follower, _ := w.trio()
		c := follower.owner()
		w.runFor(5 * sessionTimeout)
		w.require(leader.has("/owned"), "the session lives")
		c.vanish()
		w.runFor(sessionTimeout + 2*tick)
		w.requireOwnedGone()
	})
}

func TestAJumpOfTheWallClockExpiresNothing(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		c := w.member(1).owner()
		for _, m := range w.members {
			m.wallOffset = time.Hour
		}
		w.runFor(2 * sessionTimeout)
		c.do(wiretest.SetData("/owned", nil, -1))
	})
}

func TestANewLeaderRestartsEverySessionsClock(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		old, follower, _ := w.trio()
		c := old.owner()
		c.vanish()
		w.runFor(sessionTimeout / 2)
		old.kill()
		old.successor()
		w.runFor(sessionTimeout - tick/10)
		w.require(follower.has("/owned"), "the session gets a whole timeout")
		w.runFor(2 * tick)
		w.requireOwnedGone()
	})
}

func TestASessionMovesAndItsOldConnectionIsPowerless(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		_, a, b := w.trio()
		first := a.owner()
		second := b.connect(first.session)
		w.require(second.session == first.session && !second.refused, "the session is resumed")
		late := first.send(wiretest.Delete("/owned", -1))
		w.runUntil("the answer", func() bool { return late.done })
		w.require(late.code == wire.SessionMoved, "the old connection is refused")
		second.do(wiretest.SetData("/owned", nil, -1))
	})
}

func TestAnExpiredSessionIsNotSilentlyReplaced(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		c := w.member(1).owner()
		c.vanish()
		w.runFor(sessionTimeout + 2*tick)
		w.require(w.member(2).connect(c.session).refused, "it is told that it has expired")
	})
}

func TestAnEphemeralCreateOrderedAfterItsSessionsCloseIsRefused(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		c := w.member(1).connect(0)
		c.send(wiretest.CloseSession())
		create := c.send(wiretest.Create("/owned", nil, wire.Ephemeral))
		w.runUntil("the answer", func() bool { return create.done })
		w.require(create.code == wire.SessionExpired, "the create is refused")
		w.requireOwnedGone()
	})
}

func TestASessionReceivedInASnapshotExpires(t *testing.T) {
	scenario(t, withoutHistory(calm(3)), func(w *world) {
		old, heir := w.member(3), w.member(2)
		heir.kill()
		old.owner()
		heir.start()
		w.converge()
		old.kill()
		w.require(old.successor() == heir && w.referee.reached["a SNAP"] > 0 && heir.has("/owned"), "the member that got the snapshot leads")
		w.runFor(sessionTimeout + 2*tick)
		w.requireOwnedGone()
	})
}

func TestALinkThatBreaksAroundASessionsCloseLeavesNoEphemeral(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, follower, _ := w.trio()
		leader.owner().send(wiretest.CloseSession())
		w.runFor(w.upTo(w.networkDelay))
		follower.links[leader.id-1].reset()
		follower.awaitMessage(zab.NewLeader)
		w.runFor(w.upTo(w.networkDelay))
		follower.links[leader.id-1].reset()
		w.runFor(tick)
		w.requireOwnedGone()
	})
}

func TestAnIsolatedLeaderConfirmsNothing(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		old := w.leader()
		c := old.owner()
		w.isolate(old)
		calls := []*call{
			c.send(wiretest.Sync("/")),
			c.send(wiretest.Multi(wiretest.Check("/owned", -1))),
			c.send(wiretest.Multi(wiretest.Check("/missing", -1))),
		}
		old.successor().connect(0).writeSome(1)
		w.runUntil("it to stop serving", c.broken)
		for _, call := range calls {
			w.require(!call.done, "a sync, a check and a refusal all need a majority")
		}
	})
}

func TestARefusedRequestLeavesNothingPending(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		c := w.member(1).owner()
		c.send(wiretest.Multi(wiretest.Delete("/owned", 0), wiretest.Create("/half", nil, wire.Persistent), wiretest.Check("/missing", 0)))
		c.do(wiretest.Multi(wiretest.SetData("/owned", nil, 0), wiretest.Create("/half", nil, wire.Persistent)))
		w.require(c.tree.Lookup([]byte("/owned")).Stat().Version == 1 && c.has("/half"), "the next request is judged as if it had not been sent")
	})
}
