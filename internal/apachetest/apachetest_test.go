package apachetest

import (
	"slices"
	"testing"
)

func TestEnsembleElectsOneLeader(t *testing.T) {
	var modes []string
	for _, s := range Ensemble(t, 3, Options{}) {
		modes = append(modes, s.Mode())
	}
	slices.Sort(modes)
	if want := []string{"follower", "follower", "leader"}; !slices.Equal(modes, want) {
		t.Fatalf("modes are %q, want %q", modes, want)
	}
}
