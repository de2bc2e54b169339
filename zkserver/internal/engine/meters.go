package engine

import "github.com/zookit/zookit/zkserver/internal/front"

// Meters returns the clients' traffic, the number of ephemeral nodes, and the bytes of all paths and data.
func (e *Engine) Meters() (traffic front.Meters, ephemerals int, dataSize int64) {
	traffic = e.front.Meters()
	e.tree.RLock()
	defer e.tree.RUnlock()
	return traffic, e.tree.EphemeralCount(), e.tree.DataSize()
}
