package zkserver_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

// awaitAgreement waits until n members serve one tree.
func awaitAgreement(t *testing.T, c *zktest.Cluster, n int) {
	t.Helper()
	eventually(t, "the members to agree", func() bool {
		first := c.Status(0)
		for i := range n {
			if s := c.Status(i); s.Mode == zkserver.NotServing || s.Zxid != first.Zxid || s.Digest != first.Digest {
				return false
			}
		}
		return true
	})
}

func TestAnObserverServesReadsWritesAndWatches(t *testing.T) {
	t.Parallel()
	cluster := zktest.Ensemble(t, 3, func(cfg *zkserver.Config) { cfg.Members[2].Observer, cfg.SyncLimit = true, 600 })
	equal(t, "the mode", cluster.Status(2).Mode, zkserver.Observer)
	c := dial(t, cluster.MemberAddr(2))
	c.create("/node", nil, wire.Persistent)
	c.do(wiretest.Read(wire.OpGetData, "/node", true))
	dial(t, cluster.MemberAddr(0)).do(wiretest.SetData("/node", nil, 0))
	equal(t, "events", c.events(), []wiretest.Event{event(wire.NodeDataChanged, "/node")})

	cluster.Stop(0) // two of three members are left, but one of two voters
	c.awaitHangUp()
	eventually(t, "the voter to stop serving", func() bool { return cluster.Status(1).Mode == zkserver.NotServing })
	answer, err := wiretest.Word(cluster.MemberAddr(1), "srvr")
	must(t, err)
	equal(t, "srvr", answer, "This ZooKeeper instance is not currently serving requests\n")
}

func TestASessionMovesAndOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	cluster := steadyEnsemble(t)
	leader := cluster.Leader()
	first := dial(t, cluster.MemberAddr((leader+1)%3))
	first.create("/owned", nil, wire.Ephemeral)
	second := dialWith(t, cluster.MemberAddr(leader), first.Session)
	first.awaitHangUp()
	cluster.Stop(leader)
	second.awaitHangUp()
	equal(t, "the owner", dialWith(t, cluster.MemberAddr((leader+2)%3), first.Session).stat("/owned").EphemeralOwner, first.Session.ID)
}

func TestAnIsolatedLeaderAnswersNoSync(t *testing.T) {
	t.Parallel()
	cluster := zktest.Ensemble(t, 3)
	old := cluster.Leader()
	c := dial(t, cluster.MemberAddr(old))
	cluster.Partition(old)
	c.Queue(wiretest.Sync("/"))
	_ = c.Flush() // on a busy machine the server may have hung up already
	c.awaitHangUp()
}

// keepCreating creates nodes through one member, whatever happens to it, and
// returns those that were acknowledged.
func keepCreating(addr, prefix string, count *atomic.Int64, stop *atomic.Bool) (acknowledged []string) {
	for n := 0; !stop.Load(); time.Sleep(time.Millisecond) {
		c, err := wiretest.Dial(addr, wiretest.Session{Timeout: time.Minute})
		if err != nil {
			continue
		}
		for ; err == nil && !stop.Load(); n++ {
			var reply wiretest.Reply
			path := fmt.Sprint(prefix, n)
			if reply, err = c.Do(wiretest.Create(path, nil, wire.Persistent)); err == nil && reply.Code == wire.OK {
				acknowledged = append(acknowledged, path)
				count.Add(1)
			}
		}
		_ = c.Close()
	}
	return acknowledged
}

// underLoad runs faults beside a writer on each member, then looks for every
// acknowledged write. The faults call progress to await some more of them.
func underLoad(t *testing.T, cluster *zktest.Cluster, n int, faults func(progress func())) {
	var count atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	acknowledged := make([][]string, n)
	for i := range n {
		writers.Go(func() { acknowledged[i] = keepCreating(cluster.MemberAddr(i), fmt.Sprintf("/%d-", i), &count, &stop) })
	}
	faults(func() {
		goal := count.Load() + 30
		eventually(t, "more writes", func() bool { return count.Load() >= goal })
	})
	stop.Store(true)
	writers.Wait()
	awaitAgreement(t, cluster, n)
	found := map[string]bool{}
	for _, name := range dial(t, cluster.MemberAddr(0)).children("/") {
		found["/"+name] = true
	}
	for _, path := range slices.Concat(acknowledged...) {
		equal(t, "whether "+path+" exists", found[path], true)
	}
}

func TestFiveMembersLoseNothingToRestartsAndPartitions(t *testing.T) {
	t.Parallel()
	cluster := zktest.Ensemble(t, 5, func(cfg *zkserver.Config) { cfg.SnapCount = 50 })
	underLoad(t, cluster, 5, func(progress func()) {
		for range 3 {
			progress()
			cluster.Restart(cluster.Leader())
		}
		leader := cluster.Leader()
		cluster.Partition(leader, (leader+1)%5)
		progress()
		cluster.Heal()
		for i := range 5 {
			cluster.Restart(i)
		}
		progress()
	})
}

func TestAMemberFarBehindGetsASnapshotUnderLoad(t *testing.T) {
	t.Parallel()
	var dirs []string
	cluster := zktest.Ensemble(t, 3, func(cfg *zkserver.Config) { dirs, cfg.SyncLimit = append(dirs, cfg.DataDir), 600 })
	behind := (cluster.Leader() + 1) % 3
	cluster.Stop(behind)
	c := dial(t, cluster.MemberAddr(cluster.Leader()))
	for range 12 {
		c.create("/large", make([]byte, 500_000), wire.PersistentSequential)
	}
	underLoad(t, cluster, 3, func(progress func()) {
		progress()
		cluster.Restart(behind)
		eventually(t, "the member to serve", func() bool { return cluster.Status(behind).Mode == zkserver.Follower })
		equal(t, "its snapshots", len(snapshots(dirs[behind])), 2)
		progress()
		cluster.Restart(behind)
	})
}
