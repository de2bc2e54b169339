package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// ragged returns reads of arbitrary sizes.
type ragged struct {
	io.Reader
	random *rand.Rand
}

func anySize(random *rand.Rand) int { return random.IntN(1 << random.IntN(20)) }

func (r ragged) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+anySize(r.random))])
}

func TestFramesSurviveAnySplitOfTheStream(t *testing.T) {
	for seed := range uint64(30) {
		source := rand.NewChaCha8([32]byte{byte(seed)})
		random, frames := rand.New(source), make([][]byte, 40)
		var stream Encoder
		for i := range frames {
			frames[i] = make([]byte, anySize(random))
			_, _ = source.Read(frames[i])
			stream.Bytes(frames[i])
		}
		r := NewFrameReader(ragged{bytes.NewReader(stream), random}, MaxRequest)
		for i, want := range frames {
			if got, err := r.Read(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d, frame %d: got %d bytes and %v, want %d", seed, i, len(got), err, len(want))
			}
		}
	}
}

func TestAClaimedLengthCostsNoMemory(t *testing.T) {
	r := NewFrameReader(strings.NewReader("\x00\x0f\xff\xffshort"), MaxRequest)
	if _, err := r.Read(); !errors.Is(err, io.EOF) || len(r.buffer) != minReadBuffer {
		t.Fatalf("got %v, with a buffer of %d bytes", err, len(r.buffer))
	}
	_, err := NewFrameReader(strings.NewReader("\x00\x10\x00\x00"), MaxRequest).Read()
	if _, ok := errors.AsType[*TooLargeError](err); !ok {
		t.Fatalf("got %v, want the frame refused by its length", err)
	}
}
