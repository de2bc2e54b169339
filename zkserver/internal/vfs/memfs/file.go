package memfs

import (
	"bytes"
)

type file struct {
	fs *FS
	*inode
}

func (f file) Close() error { return nil }

func (f file) WriteOut() error { return nil }

func (f file) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.fs.mutate(func() error {
		from, to := int(offset), int(offset)+len(p)
		f.touch(min(from, len(f.data)), to)
		f.data = resize(f.data, max(len(f.data), to))
		n = copy(f.data[from:], p)
		return nil
	})
	return n, err
}

func (f file) Truncate(size int64) error {
	return f.fs.mutate(func() error {
		f.touch(min(int(size), len(f.data)), max(int(size), len(f.data)))
		f.data = resize(f.data, int(size))
		return nil
	})
}

func (f file) Sync() error {
	return f.fs.mutate(func() error {
		f.durable = resize(f.durable, len(f.data))
		if end := min(f.to, len(f.data)); f.from < end {
			copy(f.durable[f.from:], f.data[f.from:end])
		}
		f.from, f.to = 0, 0
		return nil
	})
}

func (n *inode) touch(from, to int) {
	if n.from == n.to {
		n.from, n.to = from, to
	}
	n.from, n.to = min(n.from, from), max(n.to, to)
}

func resize(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}
