package vfs

import (
	"errors"
	"os"
	"syscall"
)

// Sync skips the file's times, which spares a journal commit when a write
// lands in space that is already allocated.
func (f osFile) Sync() error {
	for {
		switch err := syscall.Fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
