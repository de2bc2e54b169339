package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

// recover changes no file that holds data until it has read all that it needs.
func (s *Store) recover(initial zab.Chunks, restore func() zab.Restorer) (zab.Stored, error) {
	snapshots, segments, err := s.list()
	switch {
	case err != nil:
		return zab.Stored{}, err
	case len(snapshots) == 0:
		return zab.Stored{}, s.initialize(segments, initial)
	case len(segments) == 0:
		return zab.Stored{}, fmt.Errorf("%s holds snapshots, but %s holds no log", s.snapshotDir, s.log.dir)
	}

	var passedOver []error
	for i, base := range slices.Backward(snapshots) {
		end, err := s.replay(segments, base)
		if err != nil {
			return zab.Stored{}, errors.Join(append(passedOver, err)...)
		}
		if len(passedOver) == 0 && end.restart > base { // Write may have been cut short after its record
			if err := s.finishRestart(end); err == nil {
				return s.recover(initial, restore)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return zab.Stored{}, err
			}
		}
		if end.anchor != base {
			return zab.Stored{}, errors.Join(append(passedOver, s.unmet(end))...)
		}
		restorer := restore()
		cluster, err := s.readSnapshot(base, restorer)
		if err == nil {
			restorer.Install()
			return s.resume(end, cluster, snapshots[i+1:], passedOver)
		}
		if passedOver = append(passedOver, err); !isDamage(err) {
			break
		}
	}
	return zab.Stored{}, errors.Join(passedOver...)
}

// finishRestart publishes the snapshot that the log restarts from. It syncs the
// log first: a killed process may have left that record in the page cache, and
// a power cut must not keep the snapshot without it.
func (s *Store) finishRestart(end *logEnd) error {
	f, err := s.fs.Open(filepath.Join(s.log.dir, end.segment.name()))
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return s.publishSnapshot(end.restart, receivedSuffix)
}

// isDamage tells a bad file, for which an older snapshot can stand in, from
// one that this release or this user cannot read.
func isDamage(err error) bool {
	return !errors.Is(err, errLaterFormat) && !errors.Is(err, fs.ErrPermission)
}

func (s *Store) unmet(end *logEnd) error {
	if end.anchor > end.base {
		return fmt.Errorf("the log in %s restarts from %s, which is not usable in %s", s.log.dir, snapshotName(end.anchor), s.snapshotDir)
	}
	return damage(filepath.Join(s.log.dir, end.segment.name()), end.offset,
		fmt.Errorf("the log lacks zxid %v, although a snapshot has it", end.base))
}

// initialize sets up a new directory: first the log and then a snapshot. From
// then on, either one without the other shows that a directory has gone missing.
func (s *Store) initialize(segments []segment, initial zab.Chunks) error {
	if len(segments) > 0 {
		end, err := s.replay(segments, 0)
		if err != nil || end.State != (zab.State{}) || end.last != 0 {
			return fmt.Errorf("%s holds a log, but %s holds no snapshot", s.log.dir, s.snapshotDir)
		}
		if err := s.log.resume(end); err != nil {
			return err
		}
	} else if err := s.log.startSegment(); err != nil {
		return err
	}
	return s.SaveSnapshot(0, 0, initial, nil)
}

func (s *Store) resume(end *logEnd, cluster uint64, damaged []zab.Zxid, causes []error) (zab.Stored, error) {
	if end.base != 0 && cluster != end.Cluster {
		return zab.Stored{}, fmt.Errorf("the snapshots in %s and the log in %s belong to different ensembles", s.snapshotDir, s.log.dir)
	}
	// Set aside, so that Purge does not keep them in place of good ones.
	for i, z := range slices.Backward(damaged) {
		s.logger.Warn("recovered from an older snapshot", "damage", causes[len(damaged)-1-i])
		path := filepath.Join(s.snapshotDir, snapshotName(z))
		if err := s.fs.Rename(path, path+damagedSuffix); err != nil {
			return zab.Stored{}, err
		}
	}
	stored := zab.Stored{State: end.State, Base: end.base, Entries: end.entries, Committed: max(end.committed, end.base)}
	return stored, errors.Join(s.removeUnfinished(s.snapshotDir), s.removeUnfinished(s.log.dir), s.log.resume(end))
}

func (s *Store) removeUnfinished(dir string) error {
	names, err := s.fs.List(dir)
	for _, name := range names {
		if strings.HasSuffix(name, partialSuffix) || strings.HasSuffix(name, receivedSuffix) {
			err = errors.Join(err, s.fs.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}
