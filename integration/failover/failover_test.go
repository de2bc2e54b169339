package failover

import (
	"io"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/apachetest"
)

// warmWrites precede each kill, so that the log is in use and the JVM has compiled its write path.
const warmWrites = 500

func BenchmarkLeaderKilled(b *testing.B) {
	b.Run("zookit", func(b *testing.B) { measure(b, apachetest.Options{Program: apachetest.Zookit(b)}) })
	b.Run("apache", func(b *testing.B) { measure(b, apachetest.Options{}) })
}

func measure(b *testing.B, opts apachetest.Options) {
	servers := apachetest.Ensemble(b, 3, opts)
	conn, _, err := zk.Connect([]string{"127.0.0.1"}, 30*time.Second,
		zk.WithHostProvider(&eagerHosts{servers: servers}), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	write(b, conn)
	session := conn.SessionID()

	var outages []time.Duration
	for b.Loop() {
		for range warmWrites {
			write(b, conn)
		}
		leader := servers[slices.IndexFunc(servers, func(s *apachetest.Server) bool { return s.Mode() == "leader" })]
		killed := time.Now()
		leader.Kill()
		write(b, conn)
		outages = append(outages, time.Since(killed))

		if err := leader.Launch(); err != nil {
			b.Fatal(err)
		}
		for _, s := range servers {
			if err := s.WaitReady(); err != nil {
				b.Fatal(err)
			}
		}
	}
	if conn.SessionID() != session {
		b.Fatal("the session did not survive")
	}
	slices.Sort(outages)
	b.ReportMetric(0, "ns/op")
	for unit, i := range map[string]int{"least-ms": 0, "median-ms": len(outages) / 2, "most-ms": len(outages) - 1} {
		b.ReportMetric(outages[i].Seconds()*1000, unit)
	}
}

// write returns once a write has been acknowledged.
func write(b *testing.B, conn *zk.Conn) {
	for giveUp := time.Now().Add(time.Minute); ; {
		if _, err := conn.Set("/", []byte("written"), -1); err == nil {
			return
		} else if time.Now().After(giveUp) {
			b.Fatal(err)
		}
	}
}

// eagerHosts tries the servers in turn without the second that the client
// would rest after each round, which would hide the servers' own time.
type eagerHosts struct {
	servers []*apachetest.Server
	next    int
}

func (h *eagerHosts) Init([]string) error { return nil }
func (h *eagerHosts) Connected()          {}
func (h *eagerHosts) Len() int            { return len(h.servers) }

func (h *eagerHosts) Next() (server string, rest bool) {
	time.Sleep(time.Millisecond) // leaves the processors to the election
	h.next++
	return h.servers[h.next%len(h.servers)].Addr(), false
}
