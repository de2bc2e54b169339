package store

import (
	"fmt"
	"path/filepath"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

const (
	importName   = "imported"
	importFormat = "zookit import 1\nzxid 0x%x\n"
)

// Import fills a store that has had no write with the state at z. The note of
// it comes first, and the state in one atomic write, so a store that holds
// anything can always say what it was imported from.
func (s *Store) Import(z zab.Zxid, state zab.State, chunks zab.Chunks) (zab.Stored, error) {
	err := writeFile(s.fs, filepath.Join(s.snapshotDir, importName), fmt.Appendf(nil, importFormat, int64(z)))
	if err == nil {
		err = s.Write(&zab.Write{State: state, Committed: z, Prev: z, Snapshot: chunks})
	}
	return zab.Stored{State: state, Base: z, Committed: z}, err
}

// Imported returns the zxid that Import was given. Its error matches
// fs.ErrNotExist if there was no import.
func (s *Store) Imported() (z zab.Zxid, _ error) {
	path := filepath.Join(s.snapshotDir, importName)
	note, err := s.readFile(path)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Sscanf(string(note), importFormat, &z); err != nil {
		return 0, damage(path, 0, err)
	}
	return z, nil
}
