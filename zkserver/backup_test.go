package zkserver_test

import (
	"bytes"
	"flag"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

var writeBackupSample = flag.String("write-backup-sample", "", "add a backup in the present format to testdata, under this name")

func backUp(t *testing.T, s *zkserver.Server) ([]byte, zkserver.BackupInfo) {
	t.Helper()
	var backup bytes.Buffer
	info, err := s.Backup(t.Context(), &backup)
	must(t, err)
	return backup.Bytes(), info
}

func sampleBackup(t *testing.T) ([]byte, zkserver.BackupInfo) {
	s := start(t, zkserver.Config{InMemory: true})
	c := dial(t, s.Addr())
	c.do(wiretest.Auth("digest", credentials))
	c.do(wiretest.SetACL(c.create("/secret", []byte("data"), wire.Persistent), acl.Of(grant(acl.All, app)), 0))
	c.create("/secret/n", []byte{}, wire.PersistentSequential)
	c.create("/secret/ephemeral", nil, wire.Ephemeral)
	return backUp(t, s)
}

// restoreAfter restores as if it were some time since the backup, whatever the clock says.
func restoreAfter(t *testing.T, d time.Duration, cfg zkserver.Config, backup []byte) {
	t.Helper()
	info, err := zkserver.CheckBackup(bytes.NewReader(backup))
	must(t, err)
	_, err = zkserver.RestoreOn(cfg, bytes.NewReader(backup), vfs.OS{}, info.Taken.Add(d))
	must(t, err)
}

func TestEveryBackupFormatRestores(t *testing.T) {
	t.Parallel()
	fresh, _ := sampleBackup(t)
	if *writeBackupSample != "" {
		must(t, os.WriteFile(filepath.Join("testdata", *writeBackupSample), fresh, 0o600))
	}
	first, err := os.ReadFile("testdata/backup-1.zkb")
	must(t, err)
	for _, backup := range [][]byte{first, fresh} {
		cfg := zkserver.Config{DataDir: t.TempDir(), DataLogDir: t.TempDir()}
		restoreAfter(t, 0, cfg, backup)
		must(t, start(t, cfg).Close())
		s := start(t, cfg)
		equal(t, "sessions", s.Status().Sessions, 0)
		c := dial(t, s.Addr())
		c.expect(wire.NoAuth, wiretest.Read(wire.OpGetData, "/secret", false))
		c.do(wiretest.Auth("digest", credentials))
		data, stat := c.get("/secret")
		equal(t, "data", data, "data")
		equal(t, "the ACL's version and the epoch of creation", [2]int64{int64(stat.Aversion), stat.Czxid >> 32}, [2]int64{1, 1})
		equal(t, "children", c.children("/secret"), []string{"n0000000000"})
		equal(t, "the next number", c.create("/secret/", nil, wire.PersistentSequential), "/secret/0000000002")
	}
}

func TestZxidsRiseAcrossRestoresEvenOfOneBackup(t *testing.T) {
	t.Parallel()
	var backup []byte
	var highest int64
	for life := range 3 {
		cfg := zkserver.Config{DataDir: t.TempDir()}
		if life > 0 {
			restoreAfter(t, time.Duration(life)*time.Minute, cfg, backup)
		}
		for range 4 { // each start is an election
			s := start(t, cfg)
			c := dial(t, s.Addr())
			token := c.stat(c.create("/", nil, wire.EphemeralSequential)).Czxid
			if token <= highest {
				t.Fatalf("in life %d the token %#x follows %#x", life, token, highest)
			}
			if highest = token; backup == nil {
				backup, _ = backUp(t, s)
			}
			must(t, s.Close())
		}
	}
}

func TestADamagedBackupIsRefusedAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	backup, info := sampleBackup(t)
	checked, err := zkserver.CheckBackup(bytes.NewReader(backup))
	must(t, err)
	equal(t, "what a check finds", checked, info)
	dir := filepath.Join(t.TempDir(), "data")
	refusal := func(backup []byte) error {
		_, err := zkserver.Restore(zkserver.Config{DataDir: dir}, bytes.NewReader(backup))
		return err
	}
	for i := range backup {
		flipped := slices.Clone(backup)
		flipped[i] ^= 0x40
		mentions(t, refusal(flipped), "backup")
		mentions(t, refusal(backup[:i]), "backup")
	}
	mentions(t, refusal(backup[:len(backup)-1]), "offset 32", "cut short")
	mentions(t, refusal(slices.Concat(backup, backup)), "follows")
	mentions(t, refusal([]byte("dataDir=data")), "not a zookit backup")
	_, err = zkserver.RestoreOn(zkserver.Config{DataDir: dir}, bytes.NewReader(backup), vfs.OS{}, info.Taken.AddDate(0, -1, 0))
	mentions(t, err, "set the clock")
	_, err = os.Stat(dir)
	equal(t, "whether the directory is still missing", os.IsNotExist(err), true)
}

func TestARestoreNeverReplacesData(t *testing.T) {
	t.Parallel()
	cfg := zkserver.Config{DataDir: t.TempDir()}
	s := start(t, cfg)
	backup, _ := backUp(t, s)
	dial(t, s.Addr()).create("/later", nil, wire.Persistent)
	_, err := zkserver.Restore(cfg, bytes.NewReader(backup))
	mentions(t, err, "another server is using it")
	must(t, s.Close())
	_, err = zkserver.Restore(cfg, bytes.NewReader(backup))
	mentions(t, err, "move "+filepath.Join(cfg.DataDir, "zookit")+" aside")
	equal(t, "whether the node is kept", dial(t, start(t, cfg).Addr()).exists("/later"), true)
}

func TestAPowerCutDuringARestoreLeavesItDoneOrRepeatable(t *testing.T) {
	t.Parallel()
	backup, info := sampleBackup(t)
	cfg := zkserver.Config{DataDir: "/data", Logger: slog.New(slog.DiscardHandler)}
	for fuse, finished := 0, false; !finished; fuse++ {
		disk := memfs.New()
		disk.FailAfter(fuse)
		_, err := zkserver.RestoreOn(cfg, bytes.NewReader(backup), disk, info.Taken)
		finished, disk = err == nil, disk.PowerCut(rand.New(rand.NewPCG(1, uint64(fuse))))
		if _, err := zkserver.RestoreOn(cfg, bytes.NewReader(backup), disk, info.Taken); err != nil || finished {
			mentions(t, err, "there is data already")
		}
		s, err := zkserver.StartOn(t.Context(), cfg, disk)
		must(t, err)
		equal(t, "nodes", s.Status().Nodes, info.Nodes-1)
		must(t, s.Close())
	}
}

// threeMembers have directories and ports, and are yet to be started.
func threeMembers(t *testing.T) (configs []zkserver.Config) {
	var members []zkserver.Member
	for id := range int64(3) {
		members = append(members, zkserver.Member{ID: id, Addr: net.JoinHostPort("127.0.0.1", strconv.Itoa(apachetest.FreePort()))})
	}
	for id := range int64(3) {
		configs = append(configs, zkserver.Config{
			DataDir: t.TempDir(), ID: id, Members: members, TickTime: 50 * time.Millisecond, SyncLimit: 600, InitLimit: 600, MaxSessionTimeout: time.Minute,
		})
	}
	return configs
}

func TestAMemberThatIsRestoredLateDoesNotUndoWrites(t *testing.T) {
	t.Parallel()
	backup, _ := sampleBackup(t)
	configs := threeMembers(t)
	for i, cfg := range configs {
		restoreAfter(t, time.Duration(i)*time.Hour, cfg, backup)
	}
	servers := []*zkserver.Server{start(t, configs[0]), start(t, configs[1])}
	must(t, servers[0].WaitReady(t.Context()))
	dial(t, servers[0].Addr()).create("/new", nil, wire.Persistent)
	late := start(t, configs[2])
	must(t, late.WaitReady(t.Context()))
	equal(t, "the root's children", dial(t, late.Addr()).children("/"), []string{"new", "secret", "zookeeper"})
	eventually(t, "equal replicas", func() bool {
		return late.Status().Digest == servers[0].Status().Digest && late.Status().Digest == servers[1].Status().Digest
	})
}

func TestABackupOfAnyMemberHasEveryAcknowledgedWriteOrFails(t *testing.T) {
	t.Parallel()
	configs := threeMembers(t)
	servers := []*zkserver.Server{start(t, configs[0])}
	_, err := servers[0].Backup(t.Context(), io.Discard)
	mentions(t, err, "not in step with a majority")

	servers = append(servers, start(t, configs[1]), start(t, configs[2]))
	for _, s := range servers {
		must(t, s.WaitReady(t.Context()))
	}
	c := dial(t, servers[2].Addr())
	for i := range 60 {
		c.create("/", make([]byte, 10_000), wire.PersistentSequential)
		backup, _ := backUp(t, servers[i%3])
		info, err := zkserver.CheckBackup(bytes.NewReader(backup))
		must(t, err)
		equal(t, "nodes", info.Nodes, 4+i+1)
	}
}

// writerFunc is called for each write.
type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWritesGoOnDuringABackupAndAreNotInIt(t *testing.T) {
	t.Parallel()
	s := start(t, zkserver.Config{InMemory: true})
	c := dial(t, s.Addr())
	for range 4 {
		c.create("/", make([]byte, 300_000), wire.PersistentSequential)
	}
	var backup bytes.Buffer
	want, err := s.Backup(t.Context(), writerFunc(func(p []byte) (int, error) {
		c.do(wiretest.SetData("/0000000003", []byte("changed"), -1))
		c.create("/", nil, wire.PersistentSequential)
		return backup.Write(p)
	}))
	must(t, err)
	size := backup.Len()
	got, err := zkserver.CheckBackup(&backup)
	must(t, err)
	equal(t, "the backup", []any{got, got.Nodes, size > 1_200_000}, []any{want, 8, true})
}
