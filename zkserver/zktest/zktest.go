// Package zktest runs a ZooKeeper server, or an ensemble of them, inside a Go
// test, and breaks them on demand. Everything is on loopback, keeps its data in
// the test's temporary directory, and ends with the test.
//
// Time runs fast: a tick is 50 ms, a session's timeout may be anything from two
// ticks to a minute, and emptied containers and nodes past their TTL go within
// about 100 ms.
package zktest

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
)

const (
	tick = 50 * time.Millisecond
	// patience is how long a wait may take before it fails the test.
	patience = 30 * time.Second
)

// Cluster is one or more servers, numbered from 0. Its methods are safe for
// concurrent use; those that can fail the test belong on the test's goroutine.
type Cluster struct {
	t       testing.TB
	members []*member
	network network
}

type member struct {
	cfg            zkserver.Config
	clients, peers *port

	mu     sync.Mutex
	server *zkserver.Server // nil while it is stopped
}

// Server starts one server. Each tune function may change its configuration.
func Server(t testing.TB, tune ...func(*zkserver.Config)) *Cluster {
	t.Helper()
	return Ensemble(t, 1, tune...)
}

// Ensemble starts n servers and waits until all serve. Member i has the id i+1.
// Each tune function is called for each member's configuration.
func Ensemble(t testing.TB, n int, tune ...func(*zkserver.Config)) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	for range n {
		c.members = append(c.members, &member{clients: newPort(t), peers: newPort(t)})
	}
	for i, m := range c.members {
		m.cfg = c.config(i)
		for _, f := range tune {
			f(&m.cfg)
		}
		if m.cfg.InMemory {
			m.cfg.DataDir = ""
		}
	}
	t.Cleanup(func() {
		for i := range n {
			c.Stop(i)
		}
	})
	for i := range n {
		c.Restart(i)
	}
	for _, m := range c.members {
		c.await("all members to serve", func() bool { return m.status().Mode != zkserver.NotServing })
	}
	return c
}

func (c *Cluster) config(i int) zkserver.Config {
	cfg := zkserver.Config{
		DataDir: c.t.TempDir(), MaxConnsPerAddress: -1, FourLetterWords: []string{"*"},
		TickTime: tick, MaxSessionTimeout: time.Minute, ContainerCheckInterval: tick,
		// Long enough that a busy test machine does not pass for a fault.
		InitLimit: 200, SyncLimit: 20,
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})).With("member", i),
	}
	if len(c.members) == 1 {
		return cfg
	}
	byAddress := map[string]int{}
	for j, m := range c.members {
		byAddress[m.peers.addr()] = j
		cfg.Members = append(cfg.Members, zkserver.Member{ID: int64(j + 1), Addr: m.peers.addr()})
	}
	cfg.ID = int64(i + 1)
	cfg.PeerDialer = func(ctx context.Context, address string) (net.Conn, error) {
		return c.network.dial(ctx, i, byAddress[address], address)
	}
	return cfg
}

// Addr returns the connect string: every member's address, joined by commas.
func (c *Cluster) Addr() string {
	addrs := make([]string, len(c.members))
	for i := range addrs {
		addrs[i] = c.MemberAddr(i)
	}
	return strings.Join(addrs, ",")
}

// MemberAddr returns the address on which member i serves clients.
func (c *Cluster) MemberAddr(i int) string { return c.members[i].clients.addr() }

// Status returns the status of member i, which is zero while it is stopped.
func (c *Cluster) Status(i int) zkserver.Status { return c.members[i].status() }

func (m *member) status() zkserver.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server == nil {
		return zkserver.Status{}
	}
	return m.server.Status()
}

// Leader waits until a member leads a majority that it is not cut off from,
// and returns its number.
func (c *Cluster) Leader() (leader int) {
	c.t.Helper()
	c.await("a leader", func() bool {
		for leader = range c.members {
			if c.leads(leader) {
				return true
			}
		}
		return false
	})
	return leader
}

func (c *Cluster) leads(i int) bool {
	status := c.Status(i)
	if status.Mode != zkserver.Leader {
		return status.Mode == zkserver.Standalone
	}
	voters, with := 0, 0
	for j, m := range c.members[i].cfg.Members {
		if m.Observer {
			continue
		}
		voters++
		sameEpoch := func(s zkserver.Status) bool { return s.Mode != zkserver.NotServing && s.Zxid>>32 == status.Zxid>>32 }
		if c.network.open(i, j) && sameEpoch(c.Status(j)) {
			with++
		}
	}
	return with > voters/2
}

// Stop stops member i, if it runs. Until its restart, connections to it are
// closed at once.
func (c *Cluster) Stop(i int) {
	c.t.Helper()
	m := c.members[i]
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stop(c.t)
}

func (m *member) stop(t testing.TB) {
	t.Helper()
	if m.server != nil {
		if err := m.server.Close(); err != nil {
			t.Errorf("zktest: the server at %s failed: %v", m.server.Addr(), err)
		}
		m.server = nil
	}
}

// Restart stops member i, if it runs, and starts it with the same address and
// data. A single server is ready on return; a member of an ensemble joins soon after.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	m := c.members[i]
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stop(c.t)
	cfg := m.cfg
	cfg.Listener = m.clients.lend()
	if len(cfg.Members) > 1 {
		cfg.PeerListener = m.peers.lend()
	}
	var err error
	if m.server, err = zkserver.Start(context.Background(), cfg); err != nil {
		c.t.Fatalf("zktest: start member %d: %v", i, err)
	}
}

// Partition silently cuts the given members off from the rest, in place of any
// earlier partition. They still reach each other, and clients reach everyone.
// Members notice after SyncLimit, which is one second unless tuned.
func (c *Cluster) Partition(members ...int) { c.network.partition(members) }

// Heal ends the partition.
func (c *Cluster) Heal() { c.network.partition(nil) }

func (c *Cluster) await(what string, ready func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !ready(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("zktest: waited %v for %s", patience, what)
		}
	}
}
