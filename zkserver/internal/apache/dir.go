// Package apache reads the data directories of Apache ZooKeeper 3.5 to 3.9, and
// never writes to them.
//
// Its snapshots are fuzzy: each is named after the zxid at which it was begun,
// and shows some of what happened while it was written. Only replaying the log
// over it gives the state at one zxid.
package apache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// Subdir is where Apache keeps its files, under dataDir and dataLogDir.
const Subdir = "version-2"

// Dir is one server's snapshots and log.
type Dir struct {
	path            string // of the snapshots
	snapshots, logs []file // oldest first
}

type file struct {
	path string
	zxid zab.Zxid // a snapshot's, or that of a log's first transaction
}

var fileName = regexp.MustCompile(`^(snapshot|log)\.([0-9a-f]{1,16})(\.gz|\.snappy)?$`)

// Open finds Apache's files. It returns nil if there are none.
func Open(dataDir, logDir string) (*Dir, error) {
	d, err := list(dataDir)
	if err != nil {
		return nil, err
	}
	if logDir != dataDir {
		other, err := list(logDir)
		if err != nil {
			return nil, err
		}
		if len(d.logs) > 0 || len(other.snapshots) > 0 {
			return nil, fmt.Errorf("%s should hold only snapshots, and %s only logs: check dataDir and dataLogDir", d.path, other.path)
		}
		d.logs = other.logs
	}
	switch logDir = filepath.Join(logDir, Subdir); {
	case len(d.snapshots) == 0 && len(d.logs) == 0:
		return nil, nil
	case len(d.snapshots) == 0:
		return nil, fmt.Errorf("%s holds a log, but %s holds no snapshot: check dataDir", logDir, d.path)
	case len(d.logs) == 0:
		return nil, fmt.Errorf("%s holds snapshots, but %s holds no log: check dataLogDir or, if there never was a log, "+
			"create an empty file log.0 there", d.path, logDir)
	}
	return d, nil
}

func list(parent string) (*Dir, error) {
	d := &Dir{path: filepath.Join(parent, Subdir)}
	entries, err := os.ReadDir(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if parts := fileName.FindStringSubmatch(entry.Name()); parts != nil {
			zxid, _ := strconv.ParseUint(parts[2], 16, 64) // the pattern has checked it
			if f := (file{filepath.Join(d.path, entry.Name()), zab.Zxid(zxid)}); parts[1] == "log" {
				d.logs = append(d.logs, f)
			} else {
				d.snapshots = append(d.snapshots, f)
			}
		}
	}
	for _, files := range [][]file{d.snapshots, d.logs} {
		slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.zxid, b.zxid) })
	}
	return d, nil
}

// Last returns the zxid at which the data ends, reading as little as it can.
func (d *Dir) Last() (zab.Zxid, error) {
	var logged zab.Zxid
	for i := len(d.logs) - 1; i >= 0 && logged == 0; i-- {
		if err := d.logs[i].readLog(func(t txn) error { logged = t.zxid; return nil }); err != nil {
			return 0, err
		}
	}
	return max(logged, d.snapshots[len(d.snapshots)-1].zxid), nil
}

// Data is the state that a directory holds.
type Data struct {
	Zxid       zab.Zxid
	State      zab.State
	Tree       *tree.Loader
	Orphans    int     // ephemeral nodes that were left out, since their sessions had ended
	PassedOver []error // why the newest snapshots were not used
}

// Read returns the state at Last. Like Apache it falls back on older snapshots,
// and it requires the log to be whole from there on.
func (d *Dir) Read() (*Data, error) {
	data := &Data{}
	for _, snapshot := range slices.Backward(d.snapshots) {
		s, err := snapshot.readSnapshot()
		if err != nil {
			data.PassedOver = append(data.PassedOver, err)
			continue
		}
		if err := d.complete(s, data); err != nil {
			return nil, errors.Join(append(data.PassedOver, err)...)
		}
		return data, nil
	}
	return nil, errors.Join(data.PassedOver...)
}

func (d *Dir) complete(s *state, data *Data) (err error) {
	first := 0
	for i, log := range d.logs {
		if log.zxid <= s.zxid+1 {
			first = i
		}
	}
	for _, log := range d.logs[first:] {
		if err := log.readLog(s.replay); err != nil {
			return err
		}
	}
	if shown := max(s.latestShown(), d.snapshots[len(d.snapshots)-1].zxid); shown > s.zxid {
		return fmt.Errorf("the log ends at zxid %v, but a snapshot in %s has reached %v", s.zxid, d.path, shown)
	}
	current, currentErr := d.epoch("currentEpoch")
	accepted, acceptedErr := d.epoch("acceptedEpoch")
	current = max(current, s.zxid.Epoch())
	data.Zxid, data.State = s.zxid, zab.State{Current: current, Accepted: max(accepted, current), AcceptedFrom: zab.Nobody}
	data.Tree, data.Orphans, err = s.build()
	return errors.Join(currentErr, acceptedErr, err)
}

// epoch reads a file that only the members of an ensemble have.
func (d *Dir) epoch(name string) (uint32, error) {
	path := filepath.Join(d.path, name)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	epoch, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s does not hold an epoch", path)
	}
	return uint32(epoch), nil
}
