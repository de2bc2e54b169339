package testenv

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/zktest"
)

// Server is a server or an ensemble that belongs to one test.
type Server struct {
	Addr string
	// Restart stops the leader and starts it again, with its data.
	Restart func()
}

// kind is a kind of server that the suite runs on.
type kind struct {
	name   string
	own    func(*testing.T) Server
	shared func(*testing.T) string // nil if a server of one's own is as cheap
}

var kinds = []kind{
	{name: Single, own: func(t *testing.T) Server { return bundled(t, 1) }},
	{name: Ensemble, own: func(t *testing.T) Server { return bundled(t, 3) }},
	{name: Apache, own: ownApache, shared: sharedApache},
}

// The names of the kinds.
const (
	Single    = "zkserver"
	Ensemble  = "ensemble"
	Apache    = "apache"
	Restarted = "restarted" // only under RunRestarted
)

func bundled(t *testing.T, n int) Server {
	// The suite has megabytes in flight on a busy machine, which must not pass for a dead leader.
	cluster := zktest.Ensemble(t, n, func(cfg *zkserver.Config) { cfg.SyncLimit = 400 })
	return Server{cluster.Addr(), func() { cluster.Restart(cluster.Leader()) }}
}

// restarted leaves ever more time between restarts, so that a slow machine gets through.
func restarted(t *testing.T) Server {
	server, over := bundled(t, 3), make(chan struct{})
	var restarter sync.WaitGroup
	restarter.Go(func() {
		for pause := time.Millisecond; ; pause += pause / 4 {
			server.Restart()
			select {
			case <-time.After(pause):
			case <-over:
				return
			}
		}
	})
	t.Cleanup(func() {
		close(over)
		restarter.Wait()
	})
	return server
}

// ApacheOptions make Apache quick to start, and to expire sessions and reap nodes.
var ApacheOptions = apachetest.Options{
	Config: []string{"tickTime=50", "maxSessionTimeout=60000", "preAllocSize=1024"},
	JVM: []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.extendedTypesEnabled=true",
		"-Dznode.container.checkIntervalMs=100", "-Dznode.container.maxPerMinute=10000000"},
}

func ownApache(t *testing.T) Server {
	s := apachetest.Ensemble(t, 1, ApacheOptions)[0]
	return Server{s.Addr(), func() {
		s.Kill()
		Must(t, s.Launch())
		Must(t, s.WaitReady())
	}}
}

// apache is started on first use, and stopped by Main.
var apache struct {
	once    sync.Once
	dir     string
	servers []*apachetest.Server
	err     error
}

func sharedApache(t *testing.T) string {
	apachetest.Need(t, "Apache ZooKeeper", apachetest.Installed())
	apache.once.Do(func() {
		if apache.dir, apache.err = os.MkdirTemp("", "zookit-apache"); apache.err == nil {
			apache.servers, apache.err = apachetest.Start(apache.dir, 1, ApacheOptions)
		}
	})
	Must(t, apache.err)
	return apache.servers[0].Addr()
}

func stopSharedApache() {
	for _, s := range apache.servers {
		s.Kill()
	}
	_ = os.RemoveAll(apache.dir)
}
