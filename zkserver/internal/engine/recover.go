package engine

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/zookit/zookit/zkserver/internal/apache"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// recover opens the store and fills the tree, from Apache ZooKeeper's files if
// the store is new and those lie beside it.
func (e *Engine) recover(cfg store.Config) (stored zab.Stored, err error) {
	// This comes first, so that a wrong dataLogDir leaves nothing behind.
	source, err := apache.Open(cfg.DataDir, cfg.LogDir)
	if err != nil {
		return stored, fmt.Errorf("the data of Apache ZooKeeper: %w", err)
	}
	cfg.Random = newRandom().Uint64
	e.store, stored, err = store.Open(cfg, e.tree.Freeze(1<<10), func() zab.Restorer { return replica.Restore(e.tree) })
	if err != nil || source == nil {
		return stored, err
	}
	if stored.Blank() {
		stored, err = e.importFrom(source)
	} else {
		err = e.checkImport(source)
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("the data of Apache ZooKeeper in %s: %w", cfg.DataDir, err), e.closeStore())
	}
	return stored, err
}

func (e *Engine) importFrom(source *apache.Dir) (zab.Stored, error) {
	data, err := source.Read()
	if err != nil {
		return zab.Stored{}, err
	}
	logger := e.cfg.Front.Logger
	for _, cause := range data.PassedOver {
		logger.Warn("importing from an older snapshot", "damage", cause)
	}
	if data.Zxid != 0 { // all members must agree on the tree at zxid 0
		e.tree.Replace(data.Tree)
	}
	stored, err := e.store.Import(data.Zxid, data.State, e.tree.Freeze(int(e.cfg.Replica.Zab.Limits.Message)))
	if err == nil {
		logger.Info("imported the data of Apache ZooKeeper", "zxid", data.Zxid,
			"nodes", e.tree.NodeCount(), "sessions", e.tree.SessionCount(), "ephemeralsWithoutSession", data.Orphans)
	}
	return stored, err
}

// checkImport fails unless Apache's data is still what was imported.
func (e *Engine) checkImport(source *apache.Dir) error {
	const choice = "to keep this server's data, move " + apache.Subdir +
		" out of dataDir and dataLogDir; to import Apache's in its place, move zookit out of them"
	imported, err := e.store.Imported()
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it was never imported, and this server has data of its own: " + choice)
	} else if err != nil {
		return err
	}
	last, err := source.Last()
	if err == nil && last != imported {
		err = fmt.Errorf("it ends at zxid %v but was imported at %v, so Apache has run here since: %s", last, imported, choice)
	}
	return err
}
