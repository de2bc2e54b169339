package wire

import (
	"encoding/binary"
	"fmt"
	"io"
)

const (
	minReadBuffer  = 2 << 10
	busyReadBuffer = 128 << 10
)

// FrameReader splits a stream into frames. It tells the frames that have
// arrived from those that need a wait, so that a caller can work in batches.
// Its buffer grows with the bytes received, never with a claimed length.
type FrameReader struct {
	source     io.Reader
	limit      int
	buffer     []byte
	start, end int
}

// NewFrameReader returns a reader that refuses frames of over limit bytes.
func NewFrameReader(source io.Reader, limit int) *FrameReader {
	return &FrameReader{source: source, limit: limit, buffer: make([]byte, minReadBuffer)}
}

// Next returns the next frame if all of it has arrived. The frame is valid
// until Wait is called.
func (r *FrameReader) Next() (frame []byte, ok bool) {
	if !r.ready() {
		return nil, false
	}
	from := r.start + 4
	r.start = from + int(r.length())
	return r.buffer[from:r.start:r.start], true
}

// Wait blocks until Next has a frame.
func (r *FrameReader) Wait() error {
	for !r.ready() {
		if n := r.length(); n > int64(r.limit) {
			return &TooLargeError{Size: n, Limit: r.limit}
		}
		r.makeRoom()
		n, err := r.source.Read(r.buffer[r.end:])
		r.end += n
		if n == 0 && err != nil {
			return err
		}
	}
	return nil
}

// Read waits for the next frame and returns it.
func (r *FrameReader) Read() ([]byte, error) {
	err := r.Wait()
	frame, _ := r.Next()
	return frame, err
}

// length returns the next frame's length, or 0 if that has not arrived.
func (r *FrameReader) length() int64 {
	if r.end-r.start < 4 {
		return 0
	}
	return int64(binary.BigEndian.Uint32(r.buffer[r.start:]))
}

func (r *FrameReader) ready() bool {
	n := r.length()
	return n <= int64(r.limit) && int64(r.end-r.start) >= 4+n
}

// makeRoom moves the unread bytes to the front of a buffer sized for the traffic.
func (r *FrameReader) makeRoom() {
	unread, size := r.buffer[r.start:r.end], len(r.buffer)
	switch {
	case len(unread) == size, r.end == size && size < busyReadBuffer:
		r.buffer = make([]byte, 2*size)
	case size > busyReadBuffer && r.start > 0 && r.end < busyReadBuffer:
		r.buffer = make([]byte, busyReadBuffer)
	case r.start == 0:
		return
	}
	r.start, r.end = 0, copy(r.buffer, unread)
}

// TooLargeError reports a frame that is longer than its reader's limit.
type TooLargeError struct {
	Size  int64
	Limit int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a frame of %d bytes exceeds the limit of %d", e.Size, e.Limit)
}
