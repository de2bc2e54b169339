package recipes

import (
	"slices"
	"testing"
)

func TestParseServers(t *testing.T) {
	for text, want := range map[string][]string{ // the servers, then the chroot
		"a":                       {"a:2181", ""},
		"\ta:1 , b:2,/app/v1/ \n": {"a:1", "b:2", "/app/v1"},
		"[::1],[::1]:2/":          {"[::1]:2181", "[::1]:2", ""},
	} {
		servers, chroot, err := parseServers(text)
		if got := slices.Concat(servers, []string{chroot}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", "/app", "a:", "a:x", ":1", "a:70000", "::1", "a//", "a/b/../c", "zk://a:1"} {
		if _, _, err := parseServers(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
