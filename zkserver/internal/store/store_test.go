package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

const (
	snapshotDir = "/data/zookit"
	logDir      = "/log/zookit"
)

// The state machine of these tests is the list of all its transactions.

type listChunks []string

func (l *listChunks) Next() (chunk []byte, last bool) {
	if len(*l) == 0 {
		return []byte("end"), true
	}
	chunk, *l = []byte((*l)[0]), (*l)[1:]
	return chunk, false
}

type listRestorer struct {
	loaded []string
	into   *[]string
}

func (r *listRestorer) Install() { *r.into = r.loaded }

func (r *listRestorer) Load(chunk []byte) (done bool, _ error) {
	if done = string(chunk) == "end"; !done {
		r.loaded = append(r.loaded, string(chunk))
	}
	return done, nil
}

// content is what a directory holds.
type content struct {
	zab.State
	history []string
}

func (c content) equal(other content) bool {
	return c.State == other.State && slices.Equal(c.history, other.history)
}

func open(files vfs.FS) (*Store, content, error) {
	var found content
	cfg := Config{FS: files, DataDir: "/data", LogDir: "/log", SegmentSize: 600, Random: rand.Uint64, Logger: slog.New(slog.DiscardHandler)}
	s, stored, err := Open(cfg, new(listChunks), func() zab.Restorer { return &listRestorer{into: &found.history} })
	found.State = stored.State
	for _, e := range stored.Entries {
		found.history = append(found.history, string(e.Data))
	}
	return s, found, err
}

// script does to a store all that a member can, and tracks what it may hold.
type script struct {
	store           *Store
	zxids           []zab.Zxid
	stored, writing content
}

func (s *script) zxidAfter(n int) zab.Zxid {
	if n == 0 {
		return 0
	}
	return s.zxids[n-1]
}

// write drops some transactions and adds others, in an epoch. With received,
// all but the last of them come in a snapshot.
func (s *script) write(epoch uint32, drop, add int, received bool) error {
	kept := len(s.zxids) - drop
	s.zxids = s.zxids[:kept]
	s.writing = content{zab.State{Cluster: 7, Accepted: epoch, Current: epoch}, slices.Clone(s.stored.history[:kept])}
	w := zab.Write{State: s.writing.State, Prev: s.zxidAfter(kept)}
	for range add {
		z := max(s.zxidAfter(len(s.zxids))+1, zab.MakeZxid(epoch, 1))
		data := fmt.Sprintf("%-70v", z)
		s.zxids, s.writing.history = append(s.zxids, z), append(s.writing.history, data)
		w.Entries = append(w.Entries, zab.Entry{Zxid: z, Data: []byte(data)})
	}
	if n := len(s.zxids) - 1; received {
		w.Prev, w.Snapshot, w.Entries = s.zxidAfter(n), new(listChunks(s.writing.history[:n])), w.Entries[add-1:]
	}
	err := s.store.Write(&w)
	if err == nil {
		s.stored = s.writing
	}
	return err
}

func (s *script) snapshot() error {
	if err := s.store.SaveSnapshot(s.zxidAfter(len(s.zxids)), 7, new(listChunks(s.stored.history)), nil); err != nil {
		return err
	}
	return s.store.Purge(3)
}

func (s *script) play(files vfs.FS) (err error) {
	if s.store, _, err = open(files); err != nil {
		return err
	}
	for epoch := uint32(1); epoch <= 12; epoch += 2 {
		for _, step := range []func() error{
			func() error { return s.write(epoch, 0, 3, epoch == 3) },
			s.snapshot,
			func() error { return s.write(epoch, 0, 4, false) },
			func() error { return s.write(epoch+1, 2, 0, false) },
			func() error { return s.write(epoch+1, 0, 1, false) },
		} {
			if err := step(); err != nil {
				return err
			}
		}
	}
	return s.store.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled returns a directory that was closed after the whole script, and its content.
func filled(t *testing.T) (*memfs.FS, content) {
	files, s := memfs.New(), new(script)
	must(t, s.play(files))
	return files, s.stored
}

func paths(files vfs.FS, dir string) []string {
	names, _ := files.List(dir)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

func TestAPowerCutAtAnyOperationLosesNoFinishedWrite(t *testing.T) {
	whole, _ := filled(t)
	random := rand.New(rand.NewPCG(1, 0))
	for n := range whole.Operations() {
		files, s := memfs.New(), new(script)
		files.FailAfter(n)
		if err := s.play(files); !errors.Is(err, memfs.ErrStopped) {
			t.Fatalf("operation %d failed, and the store said %v", n, err)
		}
		for range 30 {
			// Lose power again during recovery, and then once more after it.
			disk := files.PowerCut(random)
			disk.FailAfter(random.IntN(16))
			if _, _, err := open(disk); err != nil && !errors.Is(err, memfs.ErrStopped) {
				t.Fatalf("after a cut at operation %d, a failing disk is reported as %v", n, err)
			}
			disk = disk.PowerCut(random)
			_, found, err := open(disk)
			if err != nil || (!found.equal(s.stored) && !found.equal(s.writing)) {
				t.Fatalf("after a cut at operation %d: %v\nfound %v\n want %v", n, err, found, s.stored)
			}
			if _, again, err := open(disk.PowerCut(random)); err != nil || !again.equal(found) {
				t.Fatalf("after a cut at operation %d, what was recovered did not last: %v", n, err)
			}
		}
	}
}

func TestWhatAKilledProcessLeftUnsyncedIsSyncedBeforeUse(t *testing.T) {
	whole, _ := filled(t)
	random := rand.New(rand.NewPCG(2, 0))
	for n := range whole.Operations() {
		files := memfs.New()
		files.FailAfter(n)
		_ = new(script).play(files)
		files.Kill()
		_, found, err := open(files)
		must(t, err)
		for range 5 {
			if _, again, err := open(files.PowerCut(random)); err != nil || !again.equal(found) {
				t.Fatalf("after a kill at operation %d, what was recovered did not last: %v", n, err)
			}
		}
	}
}

func TestAPowerCutWhileRecoveringFromAKillLosesNoFinishedWrite(t *testing.T) {
	whole, _ := filled(t)
	random := rand.New(rand.NewPCG(3, 0))
	for n := range whole.Operations() {
		for during, cut := 0, true; cut; during++ {
			files, s := memfs.New(), new(script)
			files.FailAfter(n)
			_ = s.play(files)
			files.Kill()
			files.FailAfter(during)
			_, _, err := open(files)
			cut = errors.Is(err, memfs.ErrStopped)
			for range 3 {
				if _, found, err := open(files.PowerCut(random)); err != nil || (!found.equal(s.stored) && !found.equal(s.writing)) {
					t.Fatalf("after a kill at operation %d and a cut at %d: %v\nfound %v\n want %v", n, during, err, found, s.stored)
				}
			}
		}
	}
}

func flip(t *testing.T, files vfs.FS, path string, offset int64) {
	f, err := files.Open(path)
	must(t, err)
	b := make([]byte, 1)
	_, err = f.ReadAt(b, offset)
	must(t, err)
	must(t, writeAndSync(f, []byte{^b[0]}, offset))
}

func TestADamagedByteIsReportedWithItsFileOrDoesNoHarm(t *testing.T) {
	whole, want := filled(t)
	random, reported := rand.New(rand.NewPCG(3, 0)), 0
	for _, path := range append(paths(whole, logDir), paths(whole, snapshotDir)...) {
		f, err := whole.Open(path)
		must(t, err)
		size, _ := f.Size()
		for offset := int64(0); offset < size; offset += 1 + random.Int64N(8) {
			files := whole.PowerCut(random)
			flip(t, files, path, offset)
			switch _, found, err := open(files); {
			case err == nil && found.equal(want):
			case err != nil && strings.Contains(err.Error(), path+" at offset "):
				reported++
			default:
				t.Fatalf("damage to %s at %d: %v, and %d of %d transactions", path, offset, err, len(found.history), len(want.history))
			}
		}
	}
	if reported == 0 {
		t.Fatal("no damage was reported")
	}
}

func TestAMissingFileIsReportedOrDoesNoHarm(t *testing.T) {
	whole, want := filled(t)
	segments := paths(whole, logDir)
	for _, path := range append(paths(whole, snapshotDir), segments...) {
		files := whole.PowerCut(rand.New(rand.NewPCG(4, 0)))
		must(t, files.Remove(path))
		_, found, err := open(files)
		if err == nil && (!found.equal(want) || path == segments[len(segments)-1]) {
			t.Errorf("without %s the store opened with %d of %d transactions", path, len(found.history), len(want.history))
		}
	}
}

func TestSnapshotsWithoutTheirLogAndTheReverseAreRefused(t *testing.T) {
	for dir, want := range map[string]string{logDir: logDir + " holds no log", snapshotDir: snapshotDir + " holds no snapshot"} {
		files, _ := filled(t)
		for _, path := range paths(files, dir) {
			must(t, files.Remove(path))
		}
		for range 2 { // a refusal must not prepare the ground for an empty start
			if _, _, err := open(files); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestPurgeKeepsWhatEveryRetainedSnapshotNeeds(t *testing.T) {
	files, want := filled(t)
	snapshots, segments := paths(files, snapshotDir), paths(files, logDir)
	if len(snapshots) != 3 || strings.Contains(segments[0], "log-0000000000000001") {
		t.Fatalf("the purge left %v and %v", snapshots, segments)
	}
	for _, path := range snapshots[1:] {
		flip(t, files, path, 100)
	}
	if _, found, err := open(files); err != nil || !found.equal(want) {
		t.Fatalf("from the oldest snapshot: %v, and %d of %d transactions", err, len(found.history), len(want.history))
	}
}

func TestALaterFormatIsRefusedByName(t *testing.T) {
	for _, dir := range []string{logDir, snapshotDir} {
		files, _ := filled(t)
		all := paths(files, dir)
		f, err := files.Open(all[len(all)-1])
		must(t, err)
		header := make([]byte, fileHeaderSize-4)
		_, err = f.ReadAt(header, 0)
		must(t, err)
		header[len(logMagic)+3] = formatVersion + 1
		must(t, writeAndSync(f, binary.BigEndian.AppendUint32(header, checksum(header)), 0))
		if _, _, err := open(files); !errors.Is(err, errLaterFormat) {
			t.Errorf("in %s: got %v, want %v", dir, err, errLaterFormat)
		}
	}
}

var errDisk = errors.New("the disk has failed")

type failingWriteOut struct{ vfs.FS }

type failingFile struct{ vfs.File }

func (failingFile) WriteOut() error { return errDisk }

func (f failingWriteOut) Create(path string) (vfs.File, error) {
	file, err := f.FS.Create(path)
	return failingFile{file}, err
}

// Linux reports a failed write only once, so a later sync would succeed.
func TestASnapshotThatCouldNotBeWrittenOutIsNotPublished(t *testing.T) {
	s, _, err := open(failingWriteOut{memfs.New()})
	if err != nil {
		t.Fatal(err)
	}
	err = s.SaveSnapshot(1, 7, &listChunks{"a", "b"}, func(int64) bool { return true })
	if snapshots, _, _ := s.list(); !errors.Is(err, errDisk) || slices.Contains(snapshots, 1) {
		t.Errorf("the error is %v, and the snapshots are %v", err, snapshots)
	}
}
