package zkserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// BackupInfo describes a backup.
type BackupInfo struct {
	Zxid  int64 // the last transaction in it
	Nodes int
	Taken time.Time
}

const backupChunkSize = 256 << 10

// Backup writes all nodes to w as they were at one zxid, which is no earlier than
// any write acknowledged before the call. Clients are served meanwhile. It fails
// while the server is not in step with a majority.
//
// A backup ignores ACLs, so guard it as you guard the data directory.
func (s *Server) Backup(ctx context.Context, w io.Writer) (BackupInfo, error) {
	frozen, err := s.engine.FreezeLatest(ctx, backupChunkSize)
	info := BackupInfo{frozen.Zxid, frozen.Nodes, time.UnixMilli(time.Now().UnixMilli())}
	if err == nil {
		err = store.WriteBackup(ctx, w, store.Backup{Zxid: zab.Zxid(info.Zxid), Taken: info.Taken}, frozen.Image)
	}
	if err != nil {
		return BackupInfo{}, fmt.Errorf("zkserver: back up: %w", err)
	}
	return info, nil
}

// CheckBackup reads a whole backup, and fails if [Restore] could not.
func CheckBackup(r io.Reader) (BackupInfo, error) {
	_, info, err := loadBackup(r)
	return info, err
}

func loadBackup(r io.Reader) (*tree.Tree, BackupInfo, error) {
	t := tree.New()
	restorer := replica.Restore(t)
	header, err := store.ReadBackup(r, restorer)
	if err != nil {
		return nil, BackupInfo{}, fmt.Errorf("zkserver: %w", err)
	}
	restorer.Install()
	return t, BackupInfo{t.Zxid(), t.NodeCount(), header.Taken}, nil
}

// Restore fills cfg's directories, which must hold no data, from a backup. For an
// ensemble, restore the same backup on every member before starting any.
//
// Sessions and their ephemeral nodes are dropped. The next epoch is drawn from the
// clock, so that zxids, and with them fencing tokens, rise above those given out
// after the backup, and above those that followed an earlier restore.
func Restore(cfg Config, r io.Reader) (BackupInfo, error) {
	return restore(cfg, r, vfs.OS{}, time.Now())
}

func restore(cfg Config, r io.Reader, files vfs.FS, now time.Time) (BackupInfo, error) {
	t, info, err := loadBackup(r)
	if err != nil {
		return BackupInfo{}, err
	}
	start, err := restart(t, info, now)
	if err == nil {
		err = seed(cfg, files, start)
	}
	if err != nil {
		return BackupInfo{}, fmt.Errorf("zkserver: restore: %w", err)
	}
	return info, nil
}

// restart returns the first write of a new history. All of it follows from the
// backup but the accepted epoch, which is only a promise: members restored at
// different times agree on their data, and a late one can never outvote newer data.
func restart(t *tree.Tree, backup BackupInfo, now time.Time) (*zab.Write, error) {
	epoch := zab.Zxid(backup.Zxid).Epoch() + 1
	accepted, err := clockEpoch(now, backup.Taken)
	if err != nil {
		return nil, err
	}
	last := zab.MakeZxid(epoch, 1)
	if err := t.CloseSessions(int64(last)); err != nil {
		return nil, err
	}
	// With another id, a member that was not restored is refused rather than followed.
	// The top bit is clear, since it marks an import.
	cluster := rand.NewPCG(t.Digest(), uint64(backup.Taken.UnixMilli())).Uint64()>>1 | 1
	return &zab.Write{
		State:     zab.State{Cluster: cluster, Accepted: max(accepted, epoch), AcceptedFrom: zab.Nobody, Current: epoch},
		Committed: last, Prev: last, Snapshot: t.Freeze(backupChunkSize),
	}, nil
}

// clockEpoch counts seconds, and so outruns any ensemble's elections. A fixed
// jump would give the same tokens again to a backup that is restored twice.
func clockEpoch(now, taken time.Time) (uint32, error) {
	const skew, most = 24 * time.Hour, 7 << 28 // leaves room for elections below the sign bit
	seconds := now.Unix() - time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	if seconds < 0 || seconds > most || now.Before(taken.Add(-skew)) {
		return 0, fmt.Errorf("the clock says %s, and the backup is from %s: set the clock, on which new fencing tokens depend",
			now.Format(time.RFC3339), taken.Format(time.RFC3339))
	}
	return uint32(seconds), nil
}

func seed(cfg Config, files vfs.FS, start *zab.Write) error {
	cfg, err := cfg.complete()
	if err != nil {
		return err
	} else if cfg.InMemory {
		return errors.New("an InMemory server has no directory to restore to")
	}
	storage := *cfg.engineConfig(files).Store
	storage.Random = rand.Uint64
	scratch := tree.New()
	return store.SeedFromBackup(storage, scratch.Freeze(backupChunkSize), func() zab.Restorer { return replica.Restore(scratch) }, start)
}
