package sim

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

func TestWhatANewLeaderServesOutlivesItAndAPowerCut(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, a, b := w.trio()
		leader.strand("/seen")
		for _, m := range w.members {
			m.blackOut()
		}
		w.heal()
		leader.start()
		a.start()
		a.awaitMessage(zab.NewLeader)
		a.stallDisk(tick)
		w.runUntil("the leader to serve", leader.serving)
		w.require(leader.has("/seen"), "the new epoch commits the leader's history")

		leader.blackOut()
		a.blackOut()
		a.start()
		b.start()
		w.require(leader.successor().has("/seen"), "what clients could read is kept")
	})
}

// crashWhileJoining has a member lose power at some step of taking on a new
// epoch's history, and then stand against one that is still in the old epoch.
func crashWhileJoining(w *world) {
	leader, rival, joiner := w.trio()
	joiner.kill()
	leader.connect(0).writeSome(5)
	rival.kill()
	joiner.start()
	joiner.awaitMessage(zab.NewLeader)
	joiner.disk.FailAfter(w.random.IntN(10))
	w.runFor(tick / 2)
	joiner.blackOut()
	leader.blackOut()
	joiner.start()
	rival.start()
	w.referee.audit(leader.successor())
}

func TestAnEpochIsNeverStoredWithoutItsHistory(t *testing.T) {
	scenario(t, calm(3), crashWhileJoining)
}

func TestAPowerCutAroundAReceivedSnapshotLeavesNoGap(t *testing.T) {
	scenario(t, withoutHistory(calm(3)), func(w *world) {
		crashWhileJoining(w)
		w.require(w.referee.reached["a SNAP"] > 0, "a snapshot is sent")
	})
}

func TestAPowerCutWhilePromisingAnEpochLeavesAMemberAbleToStart(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, a, _ := w.trio()
		leader.kill()
		a.awaitMessage(zab.NewEpoch)
		a.disk.FailAfter(w.random.IntN(2))
		w.runUntil("the power cut", func() bool { return a.process == nil })
	})
}

// joinUnderLoad has a member with a slow disk join while writes keep coming. It
// returns the kinds of acknowledgement that the member sent, in order.
func joinUnderLoad(w *world) (acks []zab.Kind) {
	leader, joiner, _ := w.trio()
	epoch := w.referee.latestEpoch
	joiner.kill()
	defer leader.connect(0).keepWriting()()
	w.runFor(tick / 4)
	joiner.start()
	joiner.awaitMessage(zab.NewLeader)
	joiner.stallDisk(tick / 4)
	overlapped := false
	w.onSend = func(from, to *member, m *zab.Message) {
		overlapped = overlapped || (to == joiner && len(m.Entries) > 0 && acks == nil)
		if from == joiner && (m.Kind == zab.Ack || m.Kind == zab.AckNewLeader) {
			acks = append(acks, m.Kind)
		}
	}
	w.runUntil("the joiner to acknowledge proposals", func() bool { return joiner.serving() && len(acks) > 2 })
	w.require(overlapped, "proposals arrive while the history is being stored")
	w.require(w.referee.latestEpoch == epoch && w.referee.reached["a follower dismissed"] == 0, "it joins at the first attempt")
	return acks
}

func TestAJoinerAcknowledgesTheNewLeaderBeforeAnyProposal(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		acks := joinUnderLoad(w)
		w.require(acks[0] == zab.AckNewLeader && acks[1] == zab.Ack, "the acknowledgements come in order")
	})
}

func TestAJoinerUnderLoadMissesNothingAfterASnapshot(t *testing.T) {
	s := withoutHistory(calm(3))
	s.limits.Message = 300
	scenario(t, s, func(w *world) {
		joinUnderLoad(w)
		w.require(w.referee.reached["a SNAP"] == 1, "one snapshot is sent")
	})
}

func TestAFollowerAppliesOnlyWhatIsCommitted(t *testing.T) {
	scenario(t, calm(5), func(w *world) {
		leader := w.leader()
		c := leader.connect(0)
		w.converge()
		for id := range zab.ID(3) {
			w.isolate(w.member(id + 1))
		}
		c.send(wiretest.Create("/minority", nil, wire.Persistent))
		follower := w.member(4)
		w.runUntil("the proposal to be logged", func() bool { return follower.replica.Durable() > w.referee.tip })
		follower.kill()
		follower.start()
		w.require(!follower.has("/minority"), "a restart does not apply a mere proposal")
	})
}

func TestAStrayTransactionNeverReappears(t *testing.T) {
	s := calm(3)
	s.snapCount = 2
	scenario(t, s, func(w *world) {
		old := w.leader()
		old.strand("/stray")
		old.successor().connect(0).writeSome(2)
		w.heal()
		w.converge()
		w.require(w.referee.reached["a TRUNC"] > 0 && !old.has("/stray"), "the old leader drops it")
		old.kill()
		old.start()
		w.converge()
		w.require(!old.has("/stray"), "a restart does not bring it back")
	})
}

func TestATruncatedLogAcknowledgesOnlyWhatItHasStoredSince(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		old, a, b := w.trio()
		old.strand("/1", "/2", "/3", "/4", "/5", "/6")
		leader := old.successor()
		w.heal()
		c := leader.connect(0)
		w.converge()
		if leader == a {
			a = b
		}
		a.kill()
		old.stallDisk(tick)
		c.writeSome(1)
		w.require(w.now >= old.stalledUntil, "the write waits for the second disk")
	})
}

func TestAMemberThatCaughtUpByDiffCanGiveOne(t *testing.T) {
	scenario(t, calm(5), func(w *world) {
		c := w.member(5).connect(0)
		w.member(1).kill()
		c.writeSome(3)
		w.member(4).kill()
		c.writeSome(3)
		w.member(4).start()
		w.converge()
		w.member(5).kill()
		w.require(w.member(5).successor().id == 4, "the member that caught up leads")
		w.member(1).start()
		w.converge()
		w.require(w.referee.reached["a SNAP"] == 0, "its DIFF is whole")
	})
}

func TestADiffWithAHoleIsReplacedByASnapshot(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, joiner, _ := w.trio()
		joiner.kill()
		leader.connect(0).writeSome(5)
		w.onSend = func(_, to *member, m *zab.Message) {
			if to == joiner && len(m.Entries) > 2 {
				m.Entries = m.Entries[1:]
			}
		}
		joiner.start()
		w.converge()
		w.require(w.referee.reached["a SNAP"] == 1, "it asks for a snapshot")
	})
}

func TestEveryStatFieldSurvivesASnapshotTakenUnderLoad(t *testing.T) {
	s := calm(3)
	s.snapCount = 7
	scenario(t, s, func(w *world) {
		leader, m, _ := w.trio()
		load := &chaos{world: w, raging: true}
		for range 3 {
			load.repeat(tick/20, (&client{chaos: load}).act)
		}
		w.runFor(2 * tick)
		load.end()
		m.cutPower()
		m.start()
		w.converge()
		ours, _ := m.tree.Freeze(1 << 30).Next()
		theirs, _ := leader.tree.Freeze(1 << 30).Next()
		w.require(bytes.Equal(ours, theirs), "the restarted member has the leader's tree")
	})
}

func TestTheMemberWhoseTreeDiffersStops(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		odd := pick(w.random, w.members...)
		session := w.leader().connect(0).session
		w.converge()
		at := tree.Stamp{Zxid: odd.tree.Zxid()}
		txn := tree.NewPlanner(odd.tree, tree.Rules{}, w.random).Expire(at, session)
		odd.mayHalt = odd.tree.Apply(at.Zxid, txn, new(tree.Result)) == nil
		w.runUntil("it to stop", func() bool { return odd.halted != nil })
		w.require(errors.Is(odd.halted, zab.ErrDiverged), "it says why")
	})
}

func TestAFrozenFollowerNeitherSlowsNorSwellsTheLeader(t *testing.T) {
	s := calm(3)
	s.limits = zab.Limits{History: 1 << 10, Backlog: 4 << 10, Window: 1 << 10, Message: 1 << 10, Counter: 1 << 20}
	scenario(t, s, func(w *world) {
		leader, frozen, _ := w.trio()
		c := leader.connect(0)
		frozen.freeze(20 * tick)
		for range 100 {
			sent := w.now
			c.writeSome(1)
			w.require(w.now-sent < 30*time.Millisecond, "a write does not wait for it")
			w.require(leader.replica.Retained() < s.limits.Backlog+s.limits.Window, "the leader keeps a bounded backlog")
		}
		w.require(w.referee.reached["a follower dismissed"] == 1, "it is dismissed")
	})
}
