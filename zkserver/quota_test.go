package zkserver_test

import (
	"log/slog"
	"testing"

	"github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

// setQuota does as zkCli's setquota, and returns the path of the stats.
func (s site) setQuota(limits string) string {
	dir := s.create("/zookeeper/quota"+s.root, nil, wire.Persistent)
	s.create(dir+"/zookeeper_limits", []byte(limits), wire.Persistent)
	return s.create(dir+"/zookeeper_stats", []byte("count=0,bytes=0"), wire.Persistent)
}

func (s site) requireUsage(stats, want string) {
	s.t.Helper()
	got, stat := s.get(stats)
	equal(s.t, "the usage and its version", []any{got, stat.Version}, []any{want, int32(0)})
}

func TestAQuotaCountsAndAHardOneRefuses(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		s.create(s.create(s.root+"/a", []byte("12"), wire.Persistent)+"/b", []byte("345"), wire.Persistent)
		stats := s.setQuota("count=-1,bytes=-1=;byteHardLimit=10;countHardLimit=4")
		s.requireUsage(stats, "count=3,bytes=5")
		other := dial(s.t, s.addr)
		other.create(s.root+"/e", []byte("6"), wire.Ephemeral)
		s.expect(wire.QuotaExceeded, wiretest.Create(s.root+"/fifth", nil, wire.Persistent))
		s.expect(wire.QuotaExceeded, wiretest.SetData(s.root, []byte("12345"), -1))
		s.do(wiretest.SetData(s.root, []byte("1234"), -1))
		s.requireUsage(stats, "count=4,bytes=10")
		other.end()
		s.do(wiretest.Delete(s.root+"/a/b", -1))
		s.requireUsage(stats, "count=2,bytes=6")
		s.do(wiretest.Delete(stats, -1))
		s.do(wiretest.SetData(s.root, make([]byte, 100), -1))
	})
}

func TestNeitherAMultiNorABurstNorARestartGetsPastAHardQuota(t *testing.T) {
	t.Parallel()
	cluster := zktest.Server(t, likeApache, func(cfg *zkserver.Config) { cfg.SnapCount = 1 })
	s := newSite(t, cluster.Addr())
	stats := s.setQuota("countHardLimit=3")
	create := wiretest.Create(s.root+"/", nil, wire.PersistentSequential)
	equal(t, "the third part", wiretest.DecodeMulti(s.do(wiretest.Multi(create, create, create)))[2].Code, wire.QuotaExceeded)
	for range 50 {
		s.Queue(create)
	}
	must(t, s.Flush())
	for range 50 {
		_, err := s.Receive()
		must(t, err)
	}
	s.requireUsage(stats, "count=3,bytes=0")

	cluster.Restart(0)
	s.client = dial(t, s.addr)
	s.expect(wire.QuotaExceeded, create)
	s.do(wiretest.Multi(wiretest.Delete(s.root+"/0000000000", -1), create))
	s.requireUsage(stats, "count=3,bytes=0")
}

func TestASoftQuotaWarnsAndAHardOneNeedsEnforcing(t *testing.T) {
	t.Parallel()
	for limits, enforce := range map[string]bool{"count=1,bytes=-1": true, "countHardLimit=1": false} {
		var log testenv.Transcript
		s := newSite(t, start(t, zkserver.Config{InMemory: true, EnforceQuotas: enforce, Logger: slog.New(slog.NewTextHandler(&log, nil))}).Addr())
		stats := s.setQuota(limits)
		s.create(s.root+"/second", nil, wire.Persistent)
		s.requireUsage(stats, "count=2,bytes=0")
		equal(t, "whether it warned", log.Contains("soft quota"), enforce)
	}
}
