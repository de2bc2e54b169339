package zkserver_test

import (
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func TestTheSizeOfARequestCanBeRaised(t *testing.T) {
	t.Parallel()
	const limit = 6 << 20
	cluster := zktest.Ensemble(t, 3, func(cfg *zkserver.Config) { cfg.MaxRequestSize, cfg.SyncLimit = limit, 600 })
	c := dial(t, cluster.MemberAddr((cluster.Leader()+1)%3))
	c.do(wiretest.Multi(wiretest.SetData("/", make([]byte, limit-100), -1)))
	equal(t, "the length", c.stat("/").DataLength, limit-100)
	if _, err := c.Do(wiretest.SetData("/", make([]byte, limit), -1)); err == nil {
		t.Fatal("a request past the limit was answered")
	}
}

func TestConnectionsInAllAreLimited(t *testing.T) {
	t.Parallel()
	addr := start(t, zkserver.Config{InMemory: true, MaxConns: 1}).Addr()
	first := dial(t, addr)
	if _, err := wiretest.Dial(addr, wiretest.Session{}); err == nil {
		t.Fatal("a second connection was served")
	}
	first.do(wiretest.Ping())
}

func TestAnUnfinishedHandshakeIsHungUpOn(t *testing.T) {
	t.Parallel()
	s := start(t, zkserver.Config{InMemory: true, HandshakeTimeout: 50 * time.Millisecond})
	conn, err := net.Dial("tcp", s.Addr())
	must(t, err)
	defer conn.Close()
	_, _ = conn.Write([]byte{0, 0, 0, 44, 0})
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want the connection closed", err)
	}
}

func TestAClientPastItsWatchesIsRefusedAlone(t *testing.T) {
	t.Parallel()
	addr := start(t, zkserver.Config{InMemory: true, MaxWatchesPerClient: 2}).Addr()
	c, other := dial(t, addr), dial(t, addr)
	c.expect(wire.QuotaExceeded, wiretest.Read(wire.OpExists, "/"+strings.Repeat("long", 200), true))
	c.expect(wire.NoNode, wiretest.Read(wire.OpExists, "/a", true))
	c.do(wiretest.Read(wire.OpGetData, "/", true))
	c.do(wiretest.Read(wire.OpGetData, "/", true))
	third := wiretest.About(wire.OpAddWatch, "/b", persistent)
	c.expect(wire.QuotaExceeded, third)
	c.expect(wire.QuotaExceeded, wiretest.Read(wire.OpGetChildren, "/", true))
	other.do(third)
	c.create("/a", nil, wire.Persistent)
	c.do(third)

	other.Queue(wiretest.SetWatches(0, nil, []string{"/x", "/y"}, nil))
	must(t, other.Flush())
	other.awaitHangUp()
}

func TestAClientWithTooMuchOutputIsClosedAlone(t *testing.T) {
	t.Parallel()
	cluster := zktest.Server(t, func(cfg *zkserver.Config) { cfg.InMemory = true })
	s := newSite(t, cluster.Addr())
	s.do(wiretest.SetData(s.root, make([]byte, 1_000_000), -1))
	greedy := dial(t, s.addr)
	greedy.Queue(wiretest.Multi(slices.Repeat([]wiretest.Request{wiretest.Read(wire.OpGetData, s.root, false)}, 20_000)...).As(wire.OpMultiRead))
	must(t, greedy.Flush())
	greedy.awaitHangUp()

	long := s.create(s.root+"/"+strings.Repeat("x", 1_000_000), nil, wire.Persistent)
	dial(t, s.addr).do(wiretest.About(wire.OpAddWatch, s.root, recursive)) // and it never reads again
	writes := 0
	for ; cluster.Status(0).Watches > 0 && writes < 300; writes++ {
		s.do(wiretest.SetData(long, nil, -1))
	}
	if writes < 128 || writes == 300 {
		t.Fatalf("the watcher lasted for %d MB of events", writes)
	}
}
