package zkserver_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

func glob(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "zookit", pattern)) // the pattern is well formed
	return paths
}

func snapshots(dir string) []string { return glob(dir, "snapshot-????????????????") }

func TestARestartKeepsNodesSessionsAndRisingZxids(t *testing.T) {
	t.Parallel()
	cfg := zkserver.Config{DataDir: t.TempDir(), DataLogDir: t.TempDir()}
	first := start(t, cfg)
	c := dial(t, first.Addr())
	c.create("/owned", []byte("data"), wire.Ephemeral)
	before, status := c.stat("/owned"), first.Status()
	must(t, first.Close())
	equal(t, "log files in each directory", [2]int{len(glob(cfg.DataDir, "log-*")), len(glob(cfg.DataLogDir, "log-*"))}, [2]int{0, 1})

	second := start(t, cfg)
	equal(t, "the digest", second.Status().Digest, status.Digest)
	c = dialWith(t, second.Addr(), c.Session)
	equal(t, "the node", c.stat("/owned"), before)
	equal(t, "the epoch", c.expect(wire.OK, wiretest.Sync("/")).Zxid>>32, status.Zxid>>32+1)
}

// writeUntilFailure returns the nodes whose creation a server acknowledged,
// and the failure that stopped it.
func writeUntilFailure(t *testing.T, cfg zkserver.Config, disk *memfs.FS) (acknowledged []string, _ error) {
	s, err := zkserver.StartOn(t.Context(), cfg, disk)
	if err != nil {
		return nil, err
	}
	c, err := wiretest.Dial(s.Addr(), wiretest.Session{Timeout: time.Minute})
	if err == nil {
		defer c.Close()
	}
	for err == nil {
		path := fmt.Sprint("/node-", len(acknowledged))
		var reply wiretest.Reply
		if reply, err = c.Do(wiretest.Create(path, []byte(path), wire.Persistent)); err == nil {
			equal(t, "the code", reply.Code, wire.OK)
			acknowledged = append(acknowledged, path)
		}
	}
	<-s.Done()
	return acknowledged, s.Err()
}

func TestAFailedWriteStopsTheServerAndAPowerCutThenLosesNothing(t *testing.T) {
	t.Parallel()
	cfg := zkserver.Config{DataDir: "/data", SnapCount: 3, Logger: slog.New(slog.DiscardHandler)}
	random, most := rand.New(rand.NewPCG(1, 0)), 0
	for n := range 120 {
		disk := memfs.New()
		disk.FailAfter(n)
		acknowledged, err := writeUntilFailure(t, cfg, disk)
		if !errors.Is(err, memfs.ErrStopped) {
			t.Fatalf("operation %d failed, and the server said %v", n, err)
		}
		s, err := zkserver.StartOn(t.Context(), cfg, disk.PowerCut(random))
		must(t, err)
		c := dial(t, s.Addr())
		for _, path := range acknowledged {
			data, _ := c.get(path)
			equal(t, "data", data, path)
		}
		must(t, s.Close())
		most = max(most, len(acknowledged))
	}
	if most < 4*cfg.SnapCount {
		t.Fatalf("%d writes are too few to reach a purge", most)
	}
}

func TestSnapshotsFollowTheCountAndOldOnesArePurged(t *testing.T) {
	t.Parallel()
	for purgeInterval, want := range map[time.Duration]int{0: 4, -1: 7} {
		cfg := zkserver.Config{DataDir: t.TempDir(), SnapCount: 10, SnapRetainCount: 4, PurgeInterval: purgeInterval}
		s := start(t, cfg)
		c := dial(t, s.Addr())
		for round := range int64(6) {
			for s.Status().Zxid&0xffff < 10*(round+1) {
				c.create("/n", nil, wire.PersistentSequential)
			}
			name := fmt.Sprintf("snapshot-%016x", s.Status().Zxid)
			eventually(t, name, func() bool { return len(glob(cfg.DataDir, name)) == 1 })
		}
		nodes := s.Status().Nodes
		must(t, s.Close())
		equal(t, "snapshots", len(snapshots(cfg.DataDir)), want)
		equal(t, "nodes after a restart", start(t, cfg).Status().Nodes, nodes)
	}
}

func TestASnapshotFollowsTheInterval(t *testing.T) {
	t.Parallel()
	cfg := zkserver.Config{DataDir: t.TempDir(), SnapInterval: 100 * time.Millisecond}
	zxid := dial(t, start(t, cfg).Addr()).expect(wire.OK, wiretest.Create("/node", nil, wire.Persistent)).Zxid
	eventually(t, "a snapshot", func() bool { return len(glob(cfg.DataDir, fmt.Sprintf("snapshot-%016x", zxid))) == 1 })
}

func TestADirectoryServesOneServerAtATime(t *testing.T) {
	t.Parallel()
	cfg := zkserver.Config{DataDir: t.TempDir(), DataLogDir: t.TempDir()}
	first := start(t, cfg)
	for dir, rival := range map[string]zkserver.Config{
		cfg.DataDir:    {DataDir: cfg.DataDir},
		cfg.DataLogDir: {DataDir: t.TempDir(), DataLogDir: cfg.DataLogDir},
	} {
		_, err := zkserver.Start(t.Context(), rival)
		mentions(t, err, dir, "another server is using it")
	}
	must(t, first.Close())
	start(t, cfg)
}

func TestOneDirectoryUnderTwoNamesIsOneDirectory(t *testing.T) {
	t.Parallel()
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Skip(err)
	}
	dial(t, start(t, zkserver.Config{DataDir: dir, DataLogDir: link}).Addr()).create("/node", nil, wire.Persistent)
}

var writeSample = flag.String("write-sample", "", "add a data directory in the present format to testdata, under this name")

// fillSample uses every kind of step and node below dir.
func fillSample(c client, dir string) {
	c.do(wiretest.Auth("digest", credentials))
	c.create(dir, nil, wire.Container)
	c.create(dir+"/ephemeral", []byte{}, wire.Ephemeral)
	c.do(wiretest.Multi(wiretest.Create(dir+"/n", nil, wire.PersistentSequential), wiretest.SetData(dir, []byte("data"), 0), wiretest.Check(dir, 1)))
	c.do(wiretest.SetACL(dir, acl.Of(grant(acl.All, app)), 0))
	c.do(wiretest.Delete(c.create(dir+"/deleted", nil, wire.Persistent), 0))
	c.expect(wire.NoNode, wiretest.Delete("/missing", 0))
	c.do(wiretest.Sync("/"))
}

// makeSample leaves /snapshot in a snapshot, and /log in the log after it.
func makeSample(t *testing.T, dir string) {
	s := start(t, zkserver.Config{DataDir: dir, SnapInterval: 200 * time.Millisecond})
	fillSample(dial(t, s.Addr()), "/snapshot")
	eventually(t, "a snapshot", func() bool { return len(glob(dir, fmt.Sprintf("snapshot-%016x", s.Status().Zxid))) == 1 })
	must(t, s.Close())
	s = start(t, zkserver.Config{DataDir: dir})
	fillSample(dial(t, s.Addr()), "/log")
	closed := dial(t, s.Addr())
	closed.create("/closed", nil, wire.Ephemeral)
	closed.end()
	must(t, s.Close())
	must(t, start(t, zkserver.Config{DataDir: dir}).Close())
	log := glob(dir, "log-*")[0]
	content, err := os.ReadFile(log)
	must(t, err)
	const slack = 64 // a record may end in zeros
	must(t, os.Truncate(log, int64(len(bytes.TrimRight(content, "\x00"))+slack)))
	must(t, os.Remove(glob(dir, "lock")[0]))
}

func TestEveryStoredFormatOpens(t *testing.T) {
	t.Parallel()
	if *writeSample != "" {
		makeSample(t, filepath.Join("testdata", *writeSample))
	}
	samples, _ := filepath.Glob("testdata/format-*")
	equal(t, "samples", len(samples), 1)
	for _, sample := range samples {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(sample)))
		// The sample's sessions resume with their whole timeout, which outlasts this test.
		s := start(t, zkserver.Config{DataDir: dir})
		equal(t, "sessions", s.Status().Sessions, 2)
		equal(t, "damaged snapshots", glob(dir, "*.damaged"), nil)
		c := dial(t, s.Addr())
		equal(t, "the root's children", c.children("/"), []string{"log", "snapshot", "zookeeper"})
		c.expect(wire.NoAuth, wiretest.Read(wire.OpGetData, "/log", false))
		c.do(wiretest.Auth("digest", credentials))
		for _, path := range []string{"/snapshot", "/log"} {
			data, stat := c.get(path)
			equal(t, "data", data, "data")
			equal(t, "versions", [3]int32{stat.Version, stat.Cversion, stat.Aversion}, [3]int32{1, 4, 1})
			equal(t, "zxids", [2]int64{stat.Mzxid - stat.Czxid, stat.Pzxid - stat.Czxid}, [2]int64{2, 5})
			equal(t, "children", c.children(path), []string{"ephemeral", "n0000000001"})
			equal(t, "whether the ephemeral has an owner", c.stat(path+"/ephemeral").EphemeralOwner != 0, true)
			equal(t, "the next number", c.create(path+"/", nil, wire.PersistentSequential), path+"/0000000003")
		}
	}
}
