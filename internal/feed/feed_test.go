package feed

import (
	"slices"
	"testing"
)

func TestStreamMergesUpdatesAndEndsAtTheLast(t *testing.T) {
	f := New(1)
	var got []int
	for v := range f.Stream(t.Context()) {
		got = append(got, v)
		if v == 1 {
			f.Publish(2)
			f.Publish(3)
			f.Close()
		}
	}
	if want := []int{1, 3}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
