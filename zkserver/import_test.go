package zkserver_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/internal/zpath"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

// survey returns everything that a client can see of the nodes at and below path.
func (c client) survey(path string) (lines []string) {
	if path == "/zookeeper/config" { // it describes the ensemble of the day
		return nil
	}
	data := c.expect(wire.OK, wiretest.Read(wire.OpGetData, path, false)).Body
	lines = append(lines, fmt.Sprintf("%s %q %+v %q", path, data[:len(data)-68], c.stat(path), acl.Decode(c.do(wiretest.GetACL(path))).Encoded()))
	for _, name := range slices.Sorted(slices.Values(c.children(path))) {
		lines = append(lines, c.survey(zpath.Join(path, name))...)
	}
	return lines
}

func requireSame(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		equal(t, "a node", got[i], want[i])
	}
	equal(t, "the number of nodes", len(got), len(want))
}

// digestOf returns the names and checksums of all files below dir.
func digestOf(t *testing.T, dir string) map[string]uint32 {
	sums := map[string]uint32{}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		sums[entry.Name()] = crc32.ChecksumIEEE(content)
	}
	return sums
}

// legacy is what an Apache server was left holding.
type legacy struct {
	nodes   []string
	session wiretest.Session
}

// fillApache leaves every kind of node. Its random writes are pipelined, so
// that they go on while snapshots are taken.
func fillApache(t *testing.T, addr string, writes int) legacy {
	s := newSite(t, addr)
	fillSample(s.client, "/sample")
	s.do(wiretest.CreateTTL("/ttl", wire.TTL, 1))
	s.create("/container", nil, wire.Container)
	s.do(wiretest.Delete(s.create("/container/child", nil, wire.Persistent), -1))
	s.setQuota("count=5,bytes=-1")
	tr := &transcript{site: s, random: rand.New(rand.NewPCG(1, 0))}
	for i := range writes / 100 {
		c := dial(t, addr)
		c.do(wiretest.Auth("digest", credentials))
		for range 100 {
			c.Queue(choose(tr, tr.write(), tr.write(), wiretest.Multi(tr.write(), tr.write()), wiretest.SetACL(tr.path(), tr.list(), -1)))
		}
		must(t, c.Flush())
		for range 100 {
			_, err := c.Receive()
			must(t, err)
		}
		if i%3 > 0 {
			c.end()
		}
	}
	s.Session.LastZxid = s.expect(wire.OK, wiretest.SetData("/", []byte("last"), -1)).Zxid
	return legacy{s.survey("/"), s.Session}
}

// apacheToLeave takes a snapshot every hundred transactions or so, and deletes no node itself.
func apacheToLeave(config ...string) apachetest.Options {
	return apachetest.Options{
		Config: append(config, "snapCount=100", "preAllocSize=16", "maxSessionTimeout=60000", "forceSync=no"),
		JVM:    append(slices.Clip(quickJVM), "-Dzookeeper.extendedTypesEnabled=true", "-Dznode.container.checkIntervalMs=3600000"),
	}
}

// resume requires the old session to go on, over the same nodes, with later zxids.
func (l legacy) resume(t *testing.T, addr string) client {
	c := dialWith(t, addr, l.session)
	c.do(wiretest.Auth("digest", credentials))
	requireSame(t, c.survey("/"), l.nodes)
	if zxid := c.expect(wire.OK, wiretest.Sync("/")).Zxid; zxid <= l.session.LastZxid {
		t.Fatalf("zxid %#x follows %#x", zxid, l.session.LastZxid)
	}
	return c
}

func TestASingleApacheServerIsImportedOnce(t *testing.T) {
	t.Parallel()
	for _, compression := range []string{"", "gz", "snappy"} {
		t.Run("compression="+compression, func(t *testing.T) {
			logDir := t.TempDir()
			old := apachetest.Ensemble(t, 1, apacheToLeave("dataLogDir="+logDir, "snapshot.compression.method="+compression))[0]
			left := fillApache(t, old.Addr(), 1500)
			old.Kill()
			snapshots, _ := filepath.Glob(filepath.Join(old.DataDir(), "version-2", "snapshot.*"+compression))
			if len(snapshots) < 3 {
				t.Fatalf("Apache has left only %v", snapshots)
			}
			files := func() []map[string]uint32 {
				return []map[string]uint32{digestOf(t, filepath.Dir(snapshots[0])), digestOf(t, filepath.Join(logDir, "version-2"))}
			}
			before := files()

			_, err := zkserver.Start(t.Context(), zkserver.Config{DataDir: old.DataDir()})
			mentions(t, err, "holds no log", "dataLogDir")
			cfg := zkserver.Config{DataDir: old.DataDir(), DataLogDir: logDir, ContainerCheckInterval: time.Hour}
			s := start(t, cfg)
			c := left.resume(t, s.Addr())
			equal(t, "the next number", c.create("/sample/", nil, wire.PersistentSequential), "/sample/0000000003")
			c.end()
			must(t, s.Close())

			cfg.TickTime, cfg.ContainerCheckInterval = 50*time.Millisecond, time.Millisecond
			s = start(t, cfg)
			c = dialWith(t, s.Addr(), wiretest.Session{Timeout: time.Minute})
			eventually(t, "the end of the container and the TTL", func() bool { return !c.exists("/container") && !c.exists("/ttl") })
			equal(t, "a new node, and an ephemeral", []bool{c.exists("/sample/0000000003"), c.exists("/sample/ephemeral")}, []bool{true, false})
			must(t, s.Close())
			equal(t, "Apache's files", files(), before)
		})
	}
}

func TestAnImportThatApacheHasOvertakenIsNotServed(t *testing.T) {
	t.Parallel()
	old := apachetest.Ensemble(t, 1, apacheToLeave())[0]
	cfg := zkserver.Config{DataDir: old.DataDir()}
	dial(t, old.Addr()).create("/early", nil, wire.Persistent)
	old.Kill()
	must(t, start(t, cfg).Close())

	must(t, errors.Join(old.Launch(), old.WaitReady()))
	dial(t, old.Addr()).create("/later", nil, wire.Persistent)
	old.Kill()
	_, err := zkserver.Start(t.Context(), cfg)
	mentions(t, err, old.DataDir(), "Apache has run here since")

	must(t, os.RemoveAll(filepath.Join(old.DataDir(), "zookit")))
	equal(t, "a second import", dial(t, start(t, cfg).Addr()).children("/"), []string{"early", "later", "zookeeper"})
}

func TestAnApacheEnsembleIsImportedWithItsLatestWrites(t *testing.T) {
	t.Parallel()
	old := apachetest.Ensemble(t, 3, apacheToLeave())
	leader := slices.IndexFunc(old, func(s *apachetest.Server) bool { return s.Mode() == "leader" })
	dial(t, old[leader].Addr()).create("/early", nil, wire.Persistent)
	old[leader].Kill() // it falls an epoch behind
	survivor := old[(leader+1)%3]
	eventually(t, "a new leader", func() bool { return survivor.Mode() == "leader" || old[(leader+2)%3].Mode() == "leader" })
	left := fillApache(t, survivor.Addr(), 500)
	for _, s := range old {
		s.Kill()
	}

	cluster := zktest.Ensemble(t, 3, func(cfg *zkserver.Config) {
		cfg.DataDir, cfg.SyncLimit, cfg.ContainerCheckInterval = old[cfg.ID-1].DataDir(), 600, time.Hour
	})
	for i := range 3 {
		left.resume(t, cluster.MemberAddr(i))
		cluster.Restart(i)
	}
	left.resume(t, cluster.MemberAddr(leader))
}

var writeApacheSample = flag.Bool("write-apache-sample", false, "have Apache ZooKeeper write testdata/apache anew")

// apacheSample returns a copy of a directory that Apache wrote, and its snapshots and logs, oldest first.
func apacheSample(t *testing.T) (dir string, snapshots, logs []string) {
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/apache")))
	list := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(dir, "version-2", pattern))
		slices.SortFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
		return paths
	}
	return dir, list("snapshot.*"), list("log.*")
}

func TestDamageToApachesFilesIsOvercomeOrNamed(t *testing.T) {
	if *writeApacheSample {
		options := apacheToLeave()
		options.Config = append(options.Config, "preAllocSize=1")
		old := apachetest.Ensemble(t, 1, options)[0]
		left := fillApache(t, old.Addr(), 200)
		old.Kill()
		must(t, errors.Join(os.RemoveAll("testdata/apache"), os.CopyFS("testdata/apache", os.DirFS(old.DataDir())),
			os.WriteFile("testdata/apache/nodes.txt", []byte(strings.Join(left.nodes, "\n")), 0o600)))
	}
	t.Parallel()
	change := func(path string, edit func(content []byte) []byte) {
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, edit(content), 0o600))
	}
	flip := func(at int) func([]byte) []byte { return func(b []byte) []byte { b[at] ^= 0x40; return b } }
	remove := func(paths ...string) {
		for _, path := range paths {
			must(t, os.Remove(path))
		}
	}
	const firstLength, firstBody = 16 + 8, 16 + 8 + 4 + 10
	for name, c := range map[string]struct {
		damage func(snapshots, logs []string)
		cause  string
	}{
		"none":                           {func(_, _ []string) {}, ""},
		"purged":                         {func(s, l []string) { remove(s[0], l[0]) }, ""},
		"a damaged snapshot":             {func(s, _ []string) { change(s[len(s)-1], flip(200)) }, ""},
		"only the first, empty snapshot": {func(s, _ []string) { remove(s[1:]...) }, ""},
		"a snapshot that is far ahead of its name": {func(s, _ []string) {
			must(t, os.Rename(s[len(s)-1], s[0]))
			remove(s[1 : len(s)-1]...)
		}, ""},
		"a torn record": {func(_, l []string) {
			change(l[len(l)-1], func(b []byte) []byte { return append(bytes.TrimRight(b, "\x00"), b[16:40]...) })
		}, ""},
		"a damaged record":                       {func(_, l []string) { change(l[len(l)-1], flip(firstBody)) }, "at offset 16: wrong checksum"},
		"a damaged length":                       {func(_, l []string) { change(l[len(l)-1], flip(firstLength)) }, "later ones follow"},
		"a missing log":                          {func(s, l []string) { remove(append(s[1:], l[1])...) }, "are missing"},
		"a snapshot that the log cannot replace": {func(s, l []string) { change(s[len(s)-1], flip(200)); remove(l[1:]...) }, "the log ends at"},
		"no snapshot":                            {func(s, _ []string) { remove(s...) }, "holds no snapshot"},
		"no log":                                 {func(_, l []string) { remove(l...) }, "holds no log"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, snapshots, logs := apacheSample(t)
			c.damage(snapshots, logs)
			if c.cause == "" {
				requireSample(t, start(t, zkserver.Config{DataDir: dir}))
				return
			}
			for range 2 {
				_, err := zkserver.Start(t.Context(), zkserver.Config{DataDir: dir})
				mentions(t, err, dir, c.cause)
			}
		})
	}
}

func requireSample(t *testing.T, s *zkserver.Server) {
	want, err := os.ReadFile("testdata/apache/nodes.txt")
	must(t, err)
	c := dial(t, s.Addr())
	c.do(wiretest.Auth("digest", credentials))
	requireSame(t, c.survey("/"), strings.Split(string(want), "\n"))
}

func TestAPowerCutDuringAnImportLeavesItToBeDoneAgain(t *testing.T) {
	t.Parallel()
	dir, _, _ := apacheSample(t)
	cfg := zkserver.Config{DataDir: dir, Logger: slog.New(slog.DiscardHandler)}
	for operations, cut := 0, true; cut; operations++ {
		disk := memfs.New()
		disk.FailAfter(operations)
		s, err := zkserver.StartOn(t.Context(), cfg, disk)
		if cut = err != nil; !cut {
			_ = s.Close() // the disk may fail now
		}
		s, err = zkserver.StartOn(t.Context(), cfg, disk.PowerCut(rand.New(rand.NewPCG(uint64(operations), 0))))
		must(t, err)
		requireSample(t, s)
		must(t, s.Close())
	}
}

func TestApachesDataBesideDataOfOurOwnIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, start(t, zkserver.Config{DataDir: dir}).Close())
	must(t, os.CopyFS(dir, os.DirFS("testdata/apache")))
	_, err := zkserver.Start(t.Context(), zkserver.Config{DataDir: dir})
	mentions(t, err, dir, "never imported")
}
