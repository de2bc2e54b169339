package testenv

import (
	"strings"
	"sync"
)

// Transcript is output that a test may read while it is being written.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Contains reports whether part has been written.
func (t *Transcript) Contains(part string) bool { return strings.Contains(t.String(), part) }
