//go:build unix

package faults

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/zookit/zookit/integration/internal/dockertest"
	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/integration/internal/workload"
)

var (
	seed = flag.Uint64("seed", rand.Uint64(), "picks the faults and their victims")
	soak = flag.Duration("soak", 0, "how long the soaks last; without it they are skipped")
)

func TestMain(m *testing.M) {
	workload.RunIfClient()
	os.Exit(dockertest.Main(m))
}

func onContainers(t *testing.T, voters int) *nemesis {
	config := append([]string{"znode.container.checkIntervalMs=200"}, timing...)
	return newNemesis(t, dockertest.StartEnsemble(t, voters, config...), voters)
}

func onApache(t *testing.T) *nemesis { return newNemesis(t, startApache(t), 3) }

func TestThreeVoters(t *testing.T) { onContainers(t, 3).inflictEach() }

func TestFiveVoters(t *testing.T) { onContainers(t, 5).inflictEach() }

func TestApache(t *testing.T) { onApache(t).inflictEach() }

func TestSoak(t *testing.T) {
	needSoak(t)
	onContainers(t, 5).soak()
}

func TestSoakApache(t *testing.T) {
	needSoak(t)
	onApache(t).soak()
}

func needSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("a soak is run by hand, with -soak=30m")
	}
}

func (n *nemesis) inflictEach() {
	for _, f := range faults {
		n.inflict(f)
	}
	n.judge()
}

// soak goes through all faults in one random order after another, half of them
// in haste. On a slow machine it takes longer rather than do fewer.
func (n *nemesis) soak() {
	all, tally, total := slices.Concat(faults, rarerFaults), map[string]int{}, 0
	least := max(len(all), int(200*soak.Minutes()/30))
	for end := time.Now().Add(*soak); time.Now().Before(end) || total < least; total++ {
		if total%len(all) == 0 {
			n.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		f := all[total%len(all)]
		n.hasty = n.random.IntN(2) == 0
		n.inflict(f)
		tally[f.name]++
	}
	n.t.Logf("%d faults: %v", total, tally)
	n.judge()
}

func (n *nemesis) judge() {
	h := n.run.Finish()
	if _, ok := n.ensemble.(apache); ok {
		// An Apache leader answers sync by itself, even once it has been replaced.
		h.Accesses = slices.DeleteFunc(h.Accesses, func(a history.Access) bool { return a.Verb == history.Read })
	}
	n.t.Log(h)
	for _, promise := range slices.Sorted(maps.Keys(history.Checkers)) {
		if err := history.Checkers[promise](h); err != nil {
			n.t.Errorf("%s: %v", promise, err)
		}
	}
	if n.t.Failed() {
		text, _ := json.MarshalIndent(h, "", "\t") // plain data always encodes
		n.t.Log("saving history.json, which -artifacts keeps with the logs:", os.WriteFile(filepath.Join(n.t.ArtifactDir(), "history.json"), text, 0o600))
	}
}
