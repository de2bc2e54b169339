package wiretest

import (
	"runtime/metrics"
	"testing"
)

// Frugally runs read, and fails the test if it allocates more than the size of
// its input can explain, as it would if it believed a length that it was told.
func Frugally(t testing.TB, input []byte, read func()) {
	t.Helper()
	const fixed, perByte = 96 << 20, 4096 // the reply to the longest multi, and what gzip can make of a byte
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	read()
	if used := allocated() - before; used > uint64(fixed+perByte*len(input)) {
		t.Fatalf("%d bytes of input made it allocate %d", len(input), used)
	}
}
