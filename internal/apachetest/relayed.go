package apachetest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
)

// Relayed is an ensemble whose members reach each other only through relays, so
// that they can be cut off while their clients still reach them.
type Relayed struct {
	Servers []*Server
	relays  map[route][]*faultproxy.Relay
	cut     []bool
}

type route struct{ from, to int }

// peerPorts are where a member is reached by its followers, and for votes.
type peerPorts struct{ quorum, election int }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// RelayedEnsemble starts n Apache servers that end with the test.
func RelayedEnsemble(t testing.TB, n int, opts Options) *Relayed {
	t.Helper()
	Need(t, "Apache ZooKeeper", Installed())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Only a member's own ports are real. It knows the others by relays that are its alone.
	ports := map[route]peerPorts{}
	for i := range n * n {
		ports[route{i / n, i % n}] = peerPorts{FreePort(), FreePort()}
	}
	e := &Relayed{relays: map[route][]*faultproxy.Relay{}, cut: make([]bool, n)}
	for r, entry := range ports {
		if r.from == r.to {
			continue
		}
		exit, caller, alias := ports[route{r.to, r.to}], ports[route{r.from, r.from}], ports[route{r.to, r.from}]
		for from, to := range map[int]int{entry.quorum: exit.quorum, entry.election: exit.election} {
			relay, err := faultproxy.NewRelay(loopback(from), loopback(to), loopback(caller.election), loopback(alias.election))
			must(err)
			t.Cleanup(relay.Close)
			e.relays[r] = append(e.relays[r], relay)
		}
	}
	dir := t.TempDir()
	for i := range n {
		config := slices.Concat(usualConfig, opts.Config)
		for j := range n {
			p := ports[route{i, j}]
			config = append(config, fmt.Sprintf("server.%d=%s:%d", j+1, loopback(p.quorum), p.election))
		}
		s := &Server{dir: filepath.Join(dir, strconv.Itoa(i+1)), port: FreePort(), jvm: opts.JVM}
		must(s.configure(i+1, config))
		must(s.Launch())
		t.Cleanup(s.Kill)
		e.Servers = append(e.Servers, s)
	}
	for _, s := range e.Servers {
		must(s.WaitReady())
	}
	return e
}

// SetCut stalls all traffic between member i and the others, or lets it flow again.
func (e *Relayed) SetCut(i int, cut bool) {
	e.cut[i] = cut
	for r, relays := range e.relays {
		for _, relay := range relays {
			if e.cut[r.from] || e.cut[r.to] {
				relay.Cut()
			} else {
				relay.Heal()
			}
		}
	}
}
