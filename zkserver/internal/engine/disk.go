package engine

import (
	"fmt"
	"time"

	"github.com/zookit/zookit/zkserver/internal/store"
)

// A failure of the disk stops the server. After a failed sync nobody knows what
// a file holds, so trying again could acknowledge data that is lost.

func (e *Engine) writeLog() {
	for {
		select {
		case w := <-e.writes:
			if err := e.store.Write(w); err != nil {
				e.stop(fmt.Errorf("write the log: %w", err))
				return
			}
			e.step(e.replica.Synced)
		case <-e.ctx.Done():
			return
		}
	}
}

func (e *Engine) saveSnapshots() {
	var purged time.Time
	for {
		select {
		case s := <-e.snapshots:
			if err := e.store.SaveSnapshot(s.Zxid, s.Cluster, s.Chunks, e.leisure()); err != nil {
				e.stop(fmt.Errorf("save a snapshot: %w", err))
				return
			}
			e.cfg.Front.Logger.Debug("saved a snapshot", "zxid", s.Zxid)
			if interval := e.cfg.PurgeInterval; interval >= 0 && time.Since(purged) >= interval {
				purged = time.Now()
				if err := e.store.Purge(e.cfg.RetainSnapshots); err != nil {
					e.cfg.Front.Logger.Warn("cannot purge old snapshots and log", "cause", err)
				}
			}
			e.step(e.replica.SnapshotSaved)
		case <-e.ctx.Done():
			return
		}
	}
}

// leisure lets a snapshot that starts now go slowly, unless the engine is
// stopping or the log, which a restart must read, is gaining on it.
func (e *Engine) leisure() store.Leisure {
	before := e.store.Logged()
	return func(written int64) bool { return e.ctx.Err() == nil && e.store.Logged()-before < written/4 }
}
