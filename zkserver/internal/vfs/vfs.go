// Package vfs is the little that storage needs of a file system, so that tests
// can put one that loses power in its place.
package vfs

import (
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/gofrs/flock"
)

// FS is a file system. A change to a directory's entries survives a power cut
// only after SyncDir.
type FS interface {
	// Mkdir makes one directory, whose parent exists.
	Mkdir(dir string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Create makes an empty file, in place of any that exists.
	Create(path string) (File, error)
	Open(path string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	// Lock takes a lock that ends with the process, or fails with ErrLocked.
	Lock(path string) (io.Closer, error)
}

// File is open for reading and writing. A change survives a power cut only after Sync.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
	// WriteOut hands the disk what has been written, where the system can. It makes
	// nothing durable, but leaves Sync little to do. Its error is that of a Sync.
	WriteOut() error
}

// ErrLocked reports a lock that another holds.
var ErrLocked = errors.New("another server is using it")

// OS is the real file system. What it makes only its owner can read.
type OS struct{}

// Mkdir implements FS.
func (OS) Mkdir(dir string) error { return os.Mkdir(dir, 0o700) }

// List implements FS.
func (OS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// SyncDir implements FS.
func (OS) SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call; NTFS journals its directories
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Create implements FS.
func (OS) Create(path string) (File, error) { return open(path, os.O_CREATE|os.O_TRUNC) }

// Open implements FS.
func (OS) Open(path string) (File, error) { return open(path, 0) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// Lock implements FS.
func (OS) Lock(path string) (io.Closer, error) {
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	return lock, err
}

type osFile struct{ *os.File }

func open(path string, flags int) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
