//go:build unix

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/integration/internal/dockertest"
	"github.com/zookit/zookit/integration/internal/workload"
	"github.com/zookit/zookit/internal/apachetest"
)

// ensemble is servers to which faults can be done. Voters come first.
type ensemble interface {
	Addrs() []string
	Kill(members ...int)
	Stop(i int)
	Start(i int)
	StartEmpty(i int)
	SetPaused(i int, paused bool)
	SetCut(i int, cut bool)
}

// A member that is cut off takes 3 s to notice. That is longer than the sessions
// of the clients tied to it, so it still answers them when they have expired.
var timing = []string{"tickTime=200", "syncLimit=15", "initLimit=50", "maxSessionTimeout=60000", "snapCount=2000"}

const (
	tiedTimeout    = 2 * time.Second
	roamingTimeout = 4 * time.Second
)

// nemesis does faults to an ensemble and its clients. Client i is tied to member
// i, and the last one may use any.
type nemesis struct {
	ensemble
	t      *testing.T
	run    *workload.Run
	voters int
	random *rand.Rand
	// hasty has faults end at a random moment, and not once they are seen to bite.
	hasty  bool
	leader int // as of the last awaitServing
}

func tied(i int) string { return fmt.Sprintf("client-%d", i+1) }

func newNemesis(t *testing.T, e ensemble, voters int) *nemesis {
	t.Logf("-seed=%d", *seed)
	var specs []workload.Spec
	for i, addr := range e.Addrs() {
		specs = append(specs, workload.Spec{Name: tied(i), Servers: addr, Timeout: tiedTimeout})
	}
	all := strings.Join(e.Addrs(), ",")
	specs = append(specs, workload.Spec{Name: "client-roaming", Servers: all, Timeout: roamingTimeout})
	return &nemesis{ensemble: e, t: t, run: workload.Start(t, all, specs), voters: voters, random: rand.New(rand.NewPCG(*seed, 0))}
}

// fault does harm and undoes it.
type fault struct {
	name string
	do   func(*nemesis)
}

var faults = []fault{
	{"cut off a follower", func(n *nemesis) { n.suspend(n.SetCut, n.follower()) }},
	{"cut off the leader", func(n *nemesis) { n.suspend(n.SetCut, n.leader) }},
	{"kill the leader", func(n *nemesis) { n.crash(n.leader) }},
	{"pause the leader", func(n *nemesis) { n.suspend(n.SetPaused, n.leader) }},
	{"freeze a holder", func(n *nemesis) { n.run.FreezeHolder(n.random.IntN(len(n.Addrs()) + 1)) }},
	{"kill a minority", func(n *nemesis) { n.crash(n.minority()...) }},
	{"leave a follower far behind", (*nemesis).leaveBehind},
	{"empty a follower's disk", (*nemesis).emptyDisk},
	{"restart each in turn", (*nemesis).rollingRestart},
	{"kill all", (*nemesis).killAll},
}

// rarerFaults are for the soak alone.
var rarerFaults = []fault{
	{"pause any member", func(n *nemesis) { n.suspend(n.SetPaused, n.random.IntN(len(n.Addrs()))) }},
	{"cut off the last member", func(n *nemesis) { n.suspend(n.SetCut, len(n.Addrs())-1) }},
	{"kill one leader after another", (*nemesis).killLeaders},
	{"cut off the leader, then kill all", func(n *nemesis) {
		n.SetCut(n.leader, true)
		n.linger(n.run.AwaitWrite)
		n.SetCut(n.leader, false)
		n.killAll()
	}},
}

// inflict does a fault to a healthy ensemble, and sees everyone recover.
func (n *nemesis) inflict(f fault) {
	n.awaitServing()
	began := time.Now()
	n.t.Logf("%s %s (server %d leads)", began.Format("15:04:05.000"), f.name, n.leader+1)
	f.do(n)
	n.awaitServing()
	n.run.AwaitProgress()
}

func (n *nemesis) awaitServing() {
	n.run.Await("all servers serve, under one leader", func() bool {
		var modes []string
		for _, addr := range n.Addrs() {
			modes = append(modes, apachetest.Mode(addr))
		}
		n.leader = slices.Index(modes, "leader")
		return n.leader >= 0 && !slices.Contains(modes[n.leader+1:], "leader") && !slices.Contains(modes, "")
	})
}

func (n *nemesis) follower() int { return (n.leader + 1 + n.random.IntN(n.voters-1)) % n.voters }

// minority is as many voters as may be missing, and any observer.
func (n *nemesis) minority() []int {
	members := n.random.Perm(n.voters)[:n.voters/2]
	for i := n.voters; i < len(n.Addrs()); i++ {
		members = append(members, i)
	}
	return members
}

// linger lets a fault last.
func (n *nemesis) linger(untilItBites func()) {
	if n.hasty {
		time.Sleep(time.Duration(n.random.Int64N(int64(roamingTimeout))))
	} else {
		untilItBites()
	}
}

// suspend keeps a member paused or cut off until its client's leases have gone to another.
func (n *nemesis) suspend(set func(i int, on bool), i int) {
	set(i, true)
	n.linger(n.run.Takeover(tied(i)))
	set(i, false)
}

// crash keeps members down until the others have been seen to work without them.
func (n *nemesis) crash(members ...int) {
	n.Kill(members...)
	n.linger(n.run.AwaitWrite)
	for _, i := range members {
		n.Start(i)
	}
}

func (n *nemesis) killAll() {
	all := n.random.Perm(len(n.Addrs()))
	n.Kill(all...)
	for _, i := range all {
		n.Start(i)
	}
}

// killLeaders gives the ensemble no time to recover in between.
func (n *nemesis) killLeaders() {
	for range 3 {
		leader := n.leader
		n.Kill(leader)
		n.Start(leader)
		n.run.Await("a server leads", func() bool {
			n.leader = slices.IndexFunc(n.Addrs(), func(addr string) bool { return apachetest.Mode(addr) == "leader" })
			return n.leader >= 0
		})
	}
}

func (n *nemesis) rollingRestart() {
	for i := range n.Addrs() {
		n.Stop(i)
		n.Start(i)
		n.awaitServing()
	}
}

// leaveBehind writes more than a leader keeps in memory for its followers.
func (n *nemesis) leaveBehind() {
	const snapshot = "receiving a snapshot"
	i := n.follower()
	ours, isOurs := n.ensemble.(*dockertest.Ensemble)
	n.Kill(i)
	if !isOurs {
		n.run.Churn(600, 1) // Apache counts transactions, not bytes
		n.Start(i)
		return
	}
	before := strings.Count(ours.Log(i), snapshot)
	n.run.Churn(40, 256<<10)
	n.Start(i)
	if n.awaitServing(); strings.Count(ours.Log(i), snapshot) == before {
		n.t.Errorf("server %d was not far enough behind to need a snapshot", i+1)
	}
}

// emptyDisk is safe only while all the others are healthy, since the member forgets what it acknowledged.
func (n *nemesis) emptyDisk() {
	i := n.follower()
	n.Kill(i)
	n.run.AwaitWrite()
	n.StartEmpty(i)
}
