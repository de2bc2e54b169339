package zpath

import (
	"errors"
	"testing"

	"pgregory.net/rapid"
)

func TestValidate(t *testing.T) {
	for _, path := range []string{"/", "/a", "/a/b.c", "/a/...", "/.a", "/日本語", "/a b"} {
		if err := Validate(path); err != nil {
			t.Errorf("Validate(%q) = %v, want nil", path, err)
		}
	}
	for _, path := range []string{"", "a", "/a/", "//", "/a//b", "/.", "/a/../b", "/a\x00", "/a\n", "/\u0085", "/\ue000", "/😀", "/\xff"} {
		if err := Validate(path); !errors.Is(err, ErrInvalid) {
			t.Errorf("Validate(%q) = %v, want ErrInvalid", path, err)
		}
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parent := rapid.StringMatching(`/|(/[a-z]{1,3}){1,3}`).Draw(t, "parent")
		name := rapid.StringMatching(`[a-z.]{3,5}`).Draw(t, "name")
		if p, n := Split(Join(parent, name)); p != parent || n != name {
			t.Fatalf("got %q and %q", p, n)
		}
	})
}
