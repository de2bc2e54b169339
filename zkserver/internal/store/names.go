package store

import (
	"fmt"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

const (
	ownDir   = "zookit"
	lockName = "lock"

	partialSuffix  = ".partial"  // being written
	receivedSuffix = ".received" // a leader's snapshot, which the log may not yet name
	damagedSuffix  = ".damaged"  // a snapshot that recovery had to pass over

	snapshotFormat = "snapshot-%016x"
	segmentFormat  = "log-%016x-%016x"
)

func snapshotName(z zab.Zxid) string { return fmt.Sprintf(snapshotFormat, int64(z)) }

func parseSnapshotName(name string) (z zab.Zxid, ok bool) {
	_, err := fmt.Sscanf(name, snapshotFormat, &z)
	return z, err == nil && name == snapshotName(z)
}

// segment names one file of the log.
type segment struct {
	sequence uint64
	prev     zab.Zxid // the end of the history when the file was started
}

func (s segment) name() string { return fmt.Sprintf(segmentFormat, s.sequence, int64(s.prev)) }

func parseSegmentName(name string) (s segment, ok bool) {
	_, err := fmt.Sscanf(name, segmentFormat, &s.sequence, &s.prev)
	return s, err == nil && name == s.name()
}

// list returns the snapshots and the segments, oldest first.
func (s *Store) list() (snapshots []zab.Zxid, segments []segment, err error) {
	if snapshots, err = listAs(s, s.snapshotDir, parseSnapshotName); err == nil {
		segments, err = listAs(s, s.log.dir, parseSegmentName)
	}
	return snapshots, segments, err
}

func listAs[T any](s *Store, dir string, parse func(string) (T, bool)) (found []T, err error) {
	names, err := s.fs.List(dir)
	for _, name := range names {
		if v, ok := parse(name); ok {
			found = append(found, v)
		}
	}
	return found, err
}

// firstNeeded returns the index of the segment at which to start reading in
// order to go on from z, or -1. What earlier ones hold after z was truncated.
func firstNeeded(segments []segment, z zab.Zxid) int {
	for i, s := range slices.Backward(segments) {
		if s.prev <= z {
			return i
		}
	}
	return -1
}
