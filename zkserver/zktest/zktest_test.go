package zktest_test

import (
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/zktest"
)

func dialCluster(t *testing.T, addr string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(strings.Split(addr, ","), 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func createOn(t *testing.T, addr, path string) {
	t.Helper()
	if _, err := dialCluster(t, addr).Create(path, nil, 0, zk.WorldACL(zk.PermAll)); err != nil {
		t.Fatalf("create %s: %v", path, err)
	}
}

func requireOn(t *testing.T, addr, path string) {
	t.Helper()
	if found, _, err := dialCluster(t, addr).Exists(path); err != nil || !found {
		t.Fatalf("%s on %s: found %v, %v", path, addr, found, err)
	}
}

func awaitMode(t *testing.T, c *zktest.Cluster, i int, want zkserver.Mode) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); c.Status(i).Mode != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("member %d is in mode %q, want %q", i, c.Status(i).Mode, want)
		}
	}
}

func TestServerKeepsItsAddressAndDataOverARestart(t *testing.T) {
	c := zktest.Server(t)
	addr := c.Addr()
	createOn(t, addr, "/kept")
	c.Stop(0)
	awaitMode(t, c, 0, zkserver.NotServing)
	c.Restart(0)
	requireOn(t, addr, "/kept")
}

func TestServerInMemoryForgetsOverARestart(t *testing.T) {
	c := zktest.Server(t, func(cfg *zkserver.Config) { cfg.InMemory = true })
	before := c.Status(0).Nodes
	createOn(t, c.Addr(), "/lost")
	c.Restart(0)
	if after := c.Status(0).Nodes; after != before {
		t.Fatalf("%d nodes after the restart, want %d", after, before)
	}
}

func TestEnsembleReplacesAStoppedLeader(t *testing.T) {
	c := zktest.Ensemble(t, 3)
	first := c.Leader()
	createOn(t, c.Addr(), "/before")
	c.Stop(first)
	second := c.Leader()
	createOn(t, c.MemberAddr(second), "/after")
	c.Restart(first)
	awaitMode(t, c, first, zkserver.Follower)
	requireOn(t, c.MemberAddr(first), "/before")
	requireOn(t, c.MemberAddr(first), "/after")
}

func TestPartitionIsolatesTheLeaderUntilHeal(t *testing.T) {
	c := zktest.Ensemble(t, 3)
	first := c.Leader()
	c.Partition(first)
	second := c.Leader()
	if second == first {
		t.Fatal("the isolated member counts as the leader")
	}
	awaitMode(t, c, first, zkserver.NotServing)
	createOn(t, c.MemberAddr(second), "/majority")
	c.Heal()
	awaitMode(t, c, first, zkserver.Follower)
	requireOn(t, c.MemberAddr(first), "/majority")
}
