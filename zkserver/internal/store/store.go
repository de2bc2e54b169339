// Package store keeps a member's log and snapshots. docs/storage.md describes
// the files.
//
// Each zab.Write becomes one checksummed record, which is synced before the
// next is written. A record is therefore atomic, and proves that all before it
// had reached the disk. Recovery cuts off a damaged record only if no later one
// exists; any other damage, and any gap, is an error.
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// DefaultSegmentSize suits a server.
const DefaultSegmentSize = 32 << 20

// Config says where and how to store.
type Config struct {
	FS          vfs.FS
	DataDir     string // snapshots go in a directory under it
	LogDir      string // the log goes in a directory under it; it may equal DataDir
	SegmentSize int64  // the size past which a new log file is started
	Random      func() uint64
	Logger      *slog.Logger
}

// Store is an open data directory. One goroutine may call Write while another
// calls SaveSnapshot and Purge. After an error, only Close may be called.
type Store struct {
	fs          vfs.FS
	logger      *slog.Logger
	snapshotDir string
	log         logWriter
	locks       []io.Closer
}

// Open locks the directories and recovers what they hold. It loads a snapshot
// through restore and returns the log that follows. In a new directory it
// saves initial as the snapshot of zxid 0.
func Open(cfg Config, initial zab.Chunks, restore func() zab.Restorer) (*Store, zab.Stored, error) {
	s := &Store{fs: cfg.FS, logger: cfg.Logger, snapshotDir: filepath.Join(cfg.DataDir, ownDir)}
	s.log = logWriter{fs: cfg.FS, dir: filepath.Join(cfg.LogDir, ownDir), segmentSize: cfg.SegmentSize, random: cfg.Random}
	for _, dir := range slices.Compact([]string{s.snapshotDir, s.log.dir}) {
		if err := s.claim(dir); err != nil {
			return nil, zab.Stored{}, errors.Join(err, s.release())
		}
	}
	stored, err := s.recover(initial, restore)
	if err != nil {
		return nil, zab.Stored{}, errors.Join(err, s.release())
	}
	return s, stored, nil
}

// claim makes and locks a directory.
func (s *Store) claim(dir string) error {
	parent := filepath.Dir(dir)
	if err := s.makeDir(dir); err != nil {
		return err
	}
	lock, err := s.fs.Lock(filepath.Join(dir, lockName))
	if err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	s.locks = append(s.locks, lock)
	// A process that was killed, or a mkdir just now, may have left entries that
	// only the page cache holds, here or on the way here.
	for above := parent; above != filepath.Dir(above); above = filepath.Dir(above) {
		_ = s.fs.SyncDir(filepath.Dir(above)) // it may not be this user's to open
	}
	return s.fs.SyncDir(dir)
}

// makeDir makes a directory and its parents, durably.
func (s *Store) makeDir(dir string) error {
	parent := filepath.Dir(dir)
	err := s.fs.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = s.makeDir(parent); err == nil {
			err = s.fs.Mkdir(dir)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.fs.SyncDir(parent)
}

// Write makes w durable.
func (s *Store) Write(w *zab.Write) error {
	if w.Snapshot == nil {
		return s.log.append(record{Write: *w})
	}
	// The record decides whether the snapshot counts, so the snapshot is written
	// first, under a name that recovery ignores unless it finds the record.
	if err := s.writeSnapshot(w.Prev, receivedSuffix, w.Cluster, w.Snapshot, nil); err != nil {
		return err
	}
	if err := s.fs.SyncDir(s.snapshotDir); err != nil {
		return err
	}
	if err := s.log.append(record{Write: *w, flags: flagRestart}); err != nil {
		return err
	}
	return s.publishSnapshot(w.Prev, receivedSuffix)
}

// Logged returns the bytes of log written since Open. Any goroutine may call it.
func (s *Store) Logged() int64 { return s.log.written.Load() }

// Close marks the whole log as synced, unless a write has failed, and releases
// the directories.
func (s *Store) Close() error {
	var err error
	if !s.log.failed {
		err = s.log.appendEmpty(0)
	}
	return errors.Join(err, s.release())
}

func (s *Store) release() (err error) {
	if s.log.file != nil {
		err = s.log.file.Close()
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	return err
}

// Purge removes all but the newest keep snapshots, and the log that none of
// those needs.
func (s *Store) Purge(keep int) error {
	snapshots, segments, err := s.list()
	if err != nil || len(snapshots) <= keep {
		return err
	}
	oldest := len(snapshots) - keep
	for _, zxid := range snapshots[:oldest] {
		if err := s.fs.Remove(filepath.Join(s.snapshotDir, snapshotName(zxid))); err != nil {
			return err
		}
	}
	for _, segment := range segments[:max(firstNeeded(segments, snapshots[oldest]), 0)] {
		if err := s.fs.Remove(filepath.Join(s.log.dir, segment.name())); err != nil {
			return err
		}
	}
	return nil
}

// writeFile makes a file durably, and whole or not at all.
func writeFile(files vfs.FS, path string, content []byte) error {
	f, err := files.Create(path + partialSuffix)
	if err != nil {
		return err
	}
	if err := errors.Join(writeAndSync(f, content, 0), f.Close()); err != nil {
		return err
	}
	return publish(files, path, partialSuffix)
}

// publish gives a file that is complete and synced its final name, durably.
func publish(files vfs.FS, path, suffix string) error {
	if err := files.Rename(path+suffix, path); err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(path))
}
