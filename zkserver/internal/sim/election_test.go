package sim

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

func TestEmptyServersStartedTogetherElectTheHighestID(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		w.require(w.leader().id == 3 && w.referee.latestEpoch == 1, "server 3 leads the first epoch")
	})
}

func TestALaterHistoryBeatsAHigherID(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		w.member(2).kill()
		w.member(3).connect(0).writeSome(1)
		w.member(3).kill()
		w.member(2).start()
		w.require(w.member(3).successor().id == 1, "server 1 leads")
	})
}

func TestADeadLeaderIsReplacedWithoutAWait(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		old, died := w.leader(), w.now
		old.kill()
		old.successor()
		w.require(w.now-died < tick/2, "the election takes only its messages and writes")
	})
}

func TestALateServerFollowsTheSittingLeader(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		w.member(3).kill()
		sitting := w.member(3).successor()
		epoch := w.referee.latestEpoch
		w.member(3).start()
		w.converge()
		w.require(w.leader() == sitting && w.referee.latestEpoch == epoch, "no election is held")
	})
}

func TestObserversServeButDoNotVote(t *testing.T) {
	s := calm(3)
	s.observers = 2
	scenario(t, s, func(w *world) {
		leader, a, b := w.trio()
		w.member(5).connect(0).writeSome(3)
		c := leader.connect(0)
		w.isolate(a)
		w.isolate(b)
		write := c.send(w.fresh())
		w.runFor(10 * tick)
		w.require(!write.done, "a leader and two observers commit nothing")
		for _, m := range w.members {
			w.require(!m.serving(), "nobody serves without a majority of the voters")
		}
	})
}

func TestALeaderWithAStalledDiskIsReplaced(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		old := w.leader()
		c := old.connect(0)
		old.stallDisk(10 * tick)
		c.send(w.fresh())
		old.successor().connect(0).writeSome(1)
		w.require(w.now < old.stalledUntil, "the others go on during the stall")
	})
}

func TestAMemberDoesNotVoteWhileItsLogIsGrowing(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, slow, _ := w.trio()
		c := leader.connect(0)
		slow.stallDisk(tick)
		c.writeSome(3)
		votes := 0
		w.onSend = func(from, _ *member, m *zab.Message) {
			if b := m.Ballot; from == slow && m.Kind == zab.Announce && b.Role == zab.Looking && b.Vote != zab.Nobody {
				votes++
				w.require(b.Last == slow.replica.Durable(), "a vote claims only what is on disk")
			}
		}
		leader.kill()
		leader.successor()
		w.require(votes > 0 || w.now > slow.stalledUntil, "the election waits for the disk")
	})
}

func TestAnEpochEndsBeforeItsCounterWraps(t *testing.T) {
	s := calm(3)
	s.limits.Counter = 10
	scenario(t, s, func(w *world) {
		for range 15 {
			w.member(1).insist(w.fresh())
		}
		w.require(w.referee.latestEpoch > 2, "new epochs begin")
		for z := range w.referee.proposed {
			w.require(z.Counter() <= s.limits.Counter, "no zxid passes the limit")
		}
	})
}

func TestADirectoryFromAnotherEnsembleIsRefusedAndKept(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		other := newWorld(rand.New(rand.NewPCG(w.random.Uint64(), 0)), calm(3))
		other.startAll()
		for range 3 { // a later epoch, which would win any election
			other.leader().connect(0).writeSome(2)
			old := other.leader()
			old.kill()
			old.successor()
			old.start()
		}
		other.converge()
		other.member(1).kill()
		before := other.member(1).disk.PowerCut(w.random)

		leader, m, _ := w.trio()
		m.kill()
		own := m.disk
		m.disk, m.mayHalt, m.foreign = before, true, true
		m.start()
		w.runUntil("the stranger to stop", func() bool { return m.halted != nil })
		w.require(errors.Is(m.halted, zab.ErrForeign) && w.leader() == leader, "it is refused, and disturbs nobody")

		other.member(1).disk = m.disk
		other.member(1).start()
		other.referee.audit(other.member(1))
		m.disk, m.mayHalt, m.foreign = own, false, false
	})
}

func TestAMemberWithAnEmptyDiskRejoins(t *testing.T) {
	scenario(t, calm(3), func(w *world) {
		leader, m, _ := w.trio()
		leader.connect(0).writeSome(5)
		m.kill()
		m.disk = memfs.New()
	})
}
