// Package memfs is a file system in memory that can lose power, for tests.
//
// A power cut keeps all that was synced and an arbitrary part of the rest: any
// of the sectors written since, the old or the new length of a file, and any of
// the changes to a directory. Given the same random source it keeps the same part.
package memfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zookit/zookit/zkserver/internal/vfs"
)

// sector is far smaller than a real one, so that even short writes tear.
const sector = 64

// ErrStopped is returned by every change once the fuse has blown.
var ErrStopped = errors.New("memfs: the disk has stopped")

// FS implements vfs.FS. It is safe for concurrent use.
type FS struct {
	mu      sync.Mutex
	entries map[string]*inode // by path
	durable map[string]*inode
	changes []change // to entries, not yet in durable
	locks   map[string]bool
	fuse    int // the changes left before all fail; negative for no limit
	count   int
}

type inode struct {
	isDir         bool
	data, durable []byte
	from, to      int // data equals durable outside this range, as far as both go
}

// change is one atomic change to a directory.
type change struct {
	unlink, link string
	inode        *inode
}

func (c change) dir() string { return filepath.Dir(max(c.unlink, c.link)) }

func (c change) apply(entries map[string]*inode) {
	delete(entries, c.unlink)
	if c.link != "" {
		entries[c.link] = c.inode
	}
}

// New returns an empty file system.
func New() *FS {
	return &FS{entries: map[string]*inode{}, durable: map[string]*inode{}, locks: map[string]bool{}, fuse: -1}
}

// FailAfter lets n more changes and syncs succeed, and fails all after them.
func (f *FS) FailAfter(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fuse = n
}

// Operations returns the number of changes and syncs so far.
func (f *FS) Operations() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count
}

// Kill models the death of the process: locks end, and what was not synced
// stays visible and stays at risk.
func (f *FS) Kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fuse = -1
	clear(f.locks)
}

// PowerCut returns a file system as f could be found after a power cut.
func (f *FS) PowerCut(random *rand.Rand) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	kept := maps.Clone(f.durable)
	for _, c := range f.changes {
		if random.IntN(2) == 0 {
			c.apply(kept)
		}
	}
	after := New()
	for _, path := range slices.Sorted(maps.Keys(kept)) {
		if after.isDir(filepath.Dir(path)) {
			data := kept[path].afterPowerCut(random)
			after.entries[path] = &inode{isDir: kept[path].isDir, data: data, durable: slices.Clone(data)}
		}
	}
	after.durable = maps.Clone(after.entries)
	return after
}

func (n *inode) afterPowerCut(random *rand.Rand) []byte {
	size := len(n.durable)
	if size != len(n.data) && random.IntN(2) == 0 {
		size = len(n.data)
	}
	data := make([]byte, size)
	copy(data, n.durable)
	odds := random.IntN(5) // of 4: sometimes no sector is kept, sometimes all
	for at, end := n.from/sector*sector, min(n.to, size, len(n.data)); at < end; at += sector {
		if random.IntN(4) < odds {
			copy(data[at:], n.data[at:min(at+sector, len(n.data))])
		}
	}
	return data
}

func (f *FS) isDir(path string) bool {
	return path == filepath.Dir(path) || (f.entries[path] != nil && f.entries[path].isDir)
}

// mutate runs a change or a sync, if the fuse allows.
func (f *FS) mutate(do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fuse == 0 {
		return ErrStopped
	}
	f.fuse--
	f.count++
	return do()
}

func (f *FS) record(c change) error {
	if !f.isDir(c.dir()) || (c.unlink != "" && f.entries[c.unlink] == nil) {
		return &fs.PathError{Op: "change", Path: max(c.unlink, c.link), Err: fs.ErrNotExist}
	}
	c.apply(f.entries)
	f.changes = append(f.changes, c)
	return nil
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(dir string) error {
	return f.mutate(func() error {
		if f.isDir(dir) {
			return fs.ErrExist
		}
		return f.record(change{link: dir, inode: &inode{isDir: true}})
	})
}

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path := range f.entries {
		if filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return names, nil
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.mutate(func() error {
		f.changes = slices.DeleteFunc(f.changes, func(c change) bool {
			if c.dir() == dir {
				c.apply(f.durable)
			}
			return c.dir() == dir
		})
		return nil
	})
}

// Create implements vfs.FS.
func (f *FS) Create(path string) (vfs.File, error) {
	n := &inode{}
	return file{f, n}, f.mutate(func() error { return f.record(change{link: path, inode: n}) })
}

// Open implements vfs.FS.
func (f *FS) Open(path string) (vfs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries[path] == nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return file{f, f.entries[path]}, nil
}

// Rename implements vfs.FS, within one directory.
func (f *FS) Rename(from, to string) error {
	return f.mutate(func() error { return f.record(change{from, to, f.entries[from]}) })
}

// Remove implements vfs.FS.
func (f *FS) Remove(path string) error {
	return f.mutate(func() error { return f.record(change{unlink: path}) })
}

// Lock implements vfs.FS.
func (f *FS) Lock(path string) (io.Closer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.locks[path] {
		return nil, vfs.ErrLocked
	}
	f.locks[path] = true
	return lock{f, path}, nil
}

type lock struct {
	fs   *FS
	path string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locks, l.path)
	return nil
}
