package sim

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

const importedPath = "/imported"

// spreadImport gives a majority of the voters, and some other members, copies
// of another server's data that end at different zxids.
func (w *world) spreadImport() {
	epoch := pick[uint32](w.random, 0, 3)
	for i, m := range w.members {
		if i <= w.voters/2 || w.oneIn(2) {
			m.importable = zab.MakeZxid(epoch, 1+w.random.Uint32N(3))
		}
	}
	w.referee.created = append(w.referee.created, importedPath)
	w.referee.reached["an import"]++
}

// importInto makes a tree that differs from every other member's.
func (m *member) importInto(s *store.Store, t *tree.Tree) (zab.Stored, error) {
	loader := tree.NewLoader()
	for _, path := range []string{"/", importedPath} {
		m.require(loader.AddNode(tree.Imported{Path: path, Data: []byte{byte(m.id)}, ACL: acl.Open}) == nil, "a node is added")
	}
	m.require(loader.Finish(int64(m.importable)) == nil, "the tree is complete")
	t.Replace(loader)
	epoch := m.importable.Epoch()
	return s.Import(m.importable, zab.State{Accepted: epoch, AcceptedFrom: zab.Nobody, Current: epoch}, t.Freeze(1<<10))
}

func TestImportedStateIsNotReplacedByAnEnsembleThatBeganEmpty(t *testing.T) {
	w := newWorld(rand.New(rand.NewPCG(1, 0)), calm(3))
	late := w.member(1)
	late.importable, late.mayHalt = zab.MakeZxid(0, 7), true
	if err := catch(func() {
		w.member(2).start()
		w.member(3).start()
		w.converge()
		for range 2 {
			late.start()
			w.require(late.has(importedPath), "the data is intact")
			w.runUntil("the member to stop", func() bool { return errors.Is(late.halted, zab.ErrForeign) })
		}
	}); err != nil {
		t.Fatal(err)
	}
}
