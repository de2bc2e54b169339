package session

import (
	"slices"
	"strings"
	"testing"
)

func TestAPackedListingHasTheSameNames(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b"}, {"é ", strings.Repeat("x", 1<<16), "c"}} {
		reply := wire.AppendUint32(make([]byte, replyBodyAt), uint32(len(names)))
		for _, name := range names {
			reply = append(wire.AppendUint32(reply, uint32(len(name))), name...)
		}
		reply = append(reply, make([]byte, statSize)...)
		packListing(reply[:replyPeekSize], len(reply))
		packed := string(textAt(reply, replyBodyAt+lengthSize))
		got, err := unpackListing([]string{packed}, int32(len(names)))
		if int32At(reply, replyBodyAt) != 1 || err != nil || !slices.Equal(got, names) {
			t.Errorf("%.10q became %.10q, with error %v", names, got, err)
		}
		for _, cut := range []int{1, 3} {
			if _, err := unpackListing([]string{packed[:max(len(packed)-cut, 0)]}, 0); err == nil && len(names) > 1 {
				t.Errorf("%.10q, cut short by %d, gave no error", names, cut)
			}
		}
	}
}
