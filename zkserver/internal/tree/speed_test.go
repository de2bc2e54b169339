package tree

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

// BenchmarkLoad is most of a restart, and of a follower's catching up, with a million nodes.
func BenchmarkLoad(b *testing.B) {
	t := newBench(b, func(*Node) {})
	for i := range 1000 {
		parent := fmt.Sprint("/parent-", i)
		child := wiretest.Create(parent+"/node-", make([]byte, 100), wire.PersistentSequential)
		t.do(wiretest.Create(parent, nil, wire.Persistent))
		for range 1000 {
			t.do(child)
		}
	}
	var chunks [][]byte
	for image, last := t.Freeze(512<<10), false; !last; {
		var chunk []byte
		chunk, last = image.Next()
		chunks = append(chunks, bytes.Clone(chunk))
	}
	for b.Loop() {
		loader := NewLoader()
		for _, chunk := range chunks {
			if _, err := loader.Load(chunk); err != nil {
				b.Fatal(err)
			}
		}
	}
}
