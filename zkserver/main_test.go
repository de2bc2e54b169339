package zkserver_test

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/zktest"
)

// apache is the one Apache ZooKeeper that all tests share. It starts on first use.
var apache struct {
	once    sync.Once
	dir     string
	servers []*apachetest.Server
	err     error
}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, s := range apache.servers {
		s.Kill()
	}
	_ = os.RemoveAll(apache.dir)
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// quickJVM has Apache start sooner.
var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

func apacheAddr(t *testing.T) string {
	t.Helper()
	apachetest.Need(t, "Apache ZooKeeper", apachetest.Installed())
	apache.once.Do(func() {
		if apache.dir, apache.err = os.MkdirTemp("", "apache"); apache.err == nil {
			apache.servers, apache.err = apachetest.Start(apache.dir, 1, apachetest.Options{
				Config: []string{"tickTime=50", "maxSessionTimeout=60000"},
				JVM: []string{
					"-Dznode.container.checkIntervalMs=50", "-Dznode.container.maxPerMinute=1000000", "-XX:TieredStopAtLevel=1", "-Dzookeeper.extendedTypesEnabled=true",
					"-Dzookeeper.enforceQuota=true", "-Dzookeeper.DigestAuthenticationProvider.superDigest=" + acl.Digest([]byte(superCredentials)).ID,
				},
			})
		}
	})
	must(t, apache.err)
	return apache.servers[0].Addr()
}

// site is a server, a client of it, and a node under which a test has it to itself.
type site struct {
	client
	addr, root string
}

func newSite(t *testing.T, addr string) site {
	c := dial(t, addr)
	return site{c, addr, c.create("/test-", nil, wire.PersistentSequential)}
}

// asApache runs a test on a single server, on a follower and on Apache
// ZooKeeper, which shows that what it expects is right.
func asApache(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	t.Run("single", func(t *testing.T) { test(t, newSite(t, zktest.Server(t, likeApache).Addr())) })
	t.Run("follower", func(t *testing.T) { test(t, newSite(t, steadyEnsemble(t).MemberAddr(0))) })
	t.Run("apache", func(t *testing.T) { test(t, newSite(t, apacheAddr(t))) })
}

const superCredentials = "root:secret"

// likeApache has the settings of the shared Apache server.
func likeApache(cfg *zkserver.Config) {
	cfg.EnforceQuotas, cfg.SuperUsers = true, []string{"digest:" + acl.Digest([]byte(superCredentials)).ID}
}

// steadyEnsemble is three members that no stall of the test machine can part.
func steadyEnsemble(t *testing.T) *zktest.Cluster {
	return zktest.Ensemble(t, 3, likeApache, func(cfg *zkserver.Config) { cfg.SyncLimit, cfg.InitLimit = 600, 600 })
}

// start starts a server that ends with the test, and logs to it unless cfg has a logger.
func start(t *testing.T, cfg zkserver.Config) *zkserver.Server {
	t.Helper()
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	s, err := zkserver.Start(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}
