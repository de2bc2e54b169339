package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync skips the file's times, which spares a journal commit when a write
// lands in space that is already allocated.
func (f osFile) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) WriteOut() error {
	err := f.call("sync_file_range", func(fd int) error { return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (f osFile) call(name string, syscall func(fd int) error) error {
	for {
		switch err := syscall(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: name, Path: f.Name(), Err: err}
		}
	}
}
