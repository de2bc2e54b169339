package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

func TestRatiosAreToTheBestPeer(t *testing.T) {
	results := []result{
		{"zookit", sample{rate: 600, p50: time.Millisecond}},
		{"slow", sample{rate: 100, p50: 8 * time.Millisecond}},
		{"fast", sample{rate: 200, p50: 4 * time.Millisecond}},
	}
	for u, want := range map[unit]string{perSecond: "3.00x", milliseconds: "4.00x", mebibytes: "0.17x"} {
		var out strings.Builder
		if (row{unit: u}).report(&out, results); !strings.Contains(out.String(), want) {
			t.Errorf("in %s, want %s:\n%s", u, want, &out)
		}
	}
}

// It judges no figure, only that each kind of entrant still runs.
func TestEveryDriverRuns(t *testing.T) {
	apachetest.Need(t, "Curator", apachetest.CuratorInstalled())
	_, noEtcd := exec.LookPath("etcd")
	apachetest.Need(t, "etcd", noEtcd)
	var out strings.Builder
	run(settings{
		rows:     regexp.MustCompile("1 node, small writes|release, 16 sessions|queue put"),
		entrants: regexp.MustCompile(""), rounds: 1, round: 20 * time.Millisecond, shrink: 100,
	}, &out)
	if figures := strings.Count(out.String(), " p99 "); figures != 2+5+5 {
		t.Errorf("got %d figures:\n%s", figures, &out)
	}
}
