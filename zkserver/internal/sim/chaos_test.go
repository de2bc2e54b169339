package sim

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

var (
	seeds   = flag.Uint64("seeds", 2000, "how many seeds to run")
	after   = flag.Uint64("after", 0, "run the seeds that follow this one")
	oneSeed = flag.Uint64("seed", 0, "replay this seed alone, with a trace")
)

func TestChaos(t *testing.T) {
	if *oneSeed != 0 {
		if _, err := runSeed(*oneSeed, t.Output()); err != nil {
			t.Fatal(err)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is tiny
	var (
		next    atomic.Uint64
		workers sync.WaitGroup
		mu      sync.Mutex
		reached = map[string]int{}
	)
	next.Store(*after)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1); seed <= *after+*seeds && !t.Failed(); seed = next.Add(1) {
				w, err := runSeed(seed, nil)
				if err != nil {
					t.Errorf("seed %d failed %v\nreplay: go test ./zkserver/internal/sim -run Chaos -seed %d -v", seed, err, seed)
				}
				mu.Lock()
				for name, n := range w.referee.reached {
					reached[name] += n
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, name := range []string{
		"a DIFF", "a TRUNC", "a SNAP", "a follower dismissed", "an epoch out of zxids", "a session expired",
		"a write cut short", "a snapshot cut short", "an epoch established", "a transaction committed", "an import",
	} {
		t.Logf("%s: %d times", name, reached[name])
		if reached[name] == 0 && !t.Failed() {
			t.Errorf("no seed reached %s", name)
		}
	}
}

func TestASeedFixesTheWholeRun(t *testing.T) {
	for seed := range uint64(10) {
		var first, second strings.Builder
		for _, trace := range []*strings.Builder{&first, &second} {
			w, _ := runSeed(seed, trace)
			fmt.Fprint(trace, w.referee.digests)
		}
		if first.String() != second.String() {
			t.Fatalf("seed %d ran in two ways", seed)
		}
	}
}

// catch turns the end of a failed run into an error.
func catch(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%s", cause)
		default:
			err = fmt.Errorf("with a panic: %v\n%s", cause, debug.Stack())
		}
	}()
	run()
	return nil
}

// runSeed runs clients under faults, then ends the faults and demands progress.
func runSeed(seed uint64, trace io.Writer) (*world, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(random, randomSettings(random))
	w.trace = trace
	w.tracef("%+v", w.settings)
	return w, catch(func() {
		c := &chaos{world: w, raging: true}
		c.begin()
		w.runFor(8 * tick)
		c.end()
		w.settle()
		w.referee.reached["an epoch established"] = len(w.referee.leaders)
		w.referee.reached["a transaction committed"] = len(w.referee.committed)
	})
}

// settle ends all faults, and demands progress and all that was acknowledged.
func (w *world) settle() {
	w.onSend = nil
	w.heal()
	w.startAll()
	for _, m := range w.members {
		m.insist(keep(fmt.Sprint("/healed-", m.id)))
	}
	w.converge()
	for _, m := range w.members {
		w.referee.audit(m)
	}
}

// insist sends a request again and again, until it is answered.
func (m *member) insist(r wiretest.Request) {
	var c *connection
	var sent *call
	m.runUntil("progress after healing", func() bool {
		switch {
		case sent != nil && sent.done && !c.refused:
			return true
		case (c == nil || c.broken()) && m.serving():
			c, sent = m.dial(0), nil
		case c != nil && c.attached != 0 && sent == nil:
			sent = c.send(r)
		}
		return false
	})
}

// randomSettings mostly picks limits so small that each is soon met.
func randomSettings(random *rand.Rand) settings {
	return settings{
		voters: pick(random, 1, 2, 3, 3, 3, 3, 3, 3, 3, 4, 5, 5), observers: pick(random, 0, 0, 0, 1), imported: random.IntN(5) == 0,
		limits: zab.Limits{
			History: pick[int64](random, 0, 500, 1<<20, 1<<20), Backlog: pick[int64](random, 3000, 1<<20),
			Window: pick[int64](random, 300, 1<<20), Message: pick[int64](random, 150, 1000, 4000),
			Counter: pick[uint32](random, 25, 1<<32-1, 1<<32-1, 1<<32-1),
		},
		snapCount: pick(random, 8, 40, 1000), segmentSize: pick[int64](random, 1<<10, 16<<10),
		networkDelay: pick(random, 200*time.Microsecond, 2*time.Millisecond, 5*time.Millisecond),
		diskDelay:    pick(random, 200*time.Microsecond, 3*time.Millisecond, 15*time.Millisecond),
	}
}

// chaos is the faults and the clients of one run.
type chaos struct {
	*world
	raging bool
	faults []func(*member)
	outage time.Duration // the longest that a fault lasts
	names  int
}

func (c *chaos) begin() {
	all := []func(*member){
		c.crash, c.crash, c.crashAll, c.isolateForAWhile, c.cutOneWay, c.resetLink, c.split,
		func(m *member) { m.freeze(c.upTo(c.outage)) },
		func(m *member) { m.stalledUntil = c.now + c.upTo(c.outage) },
		func(m *member) { m.wallOffset += c.upTo(2*time.Hour) - time.Hour },
	}
	// A run with few kinds of fault goes deeper into each.
	for range 1 + c.random.IntN(6) {
		c.faults = append(c.faults, pick(c.random, all...))
	}
	c.outage = pick(c.random, tick/10, tick, 4*tick)
	if c.imported {
		c.spreadImport()
	}
	c.startAll()
	c.repeat(pick(c.random, tick/2, tick, 3*tick), func() { c.strike(pick(c.random, c.members...)) })
	for range 3 {
		client := &client{chaos: c}
		c.repeat(pick(c.random, tick/4, tick/2), client.act)
	}
	// The moments at which members join are few and short, and hold most of the danger.
	if odds := pick(c.random, 0, 5, 15, 40); odds > 0 {
		c.onSend = func(from, to *member, m *zab.Message) {
			if joining[m.Kind] && c.oneIn(odds) {
				c.after(c.upTo(c.networkDelay+c.diskDelay), func() { c.strike(pick(c.random, from, to)) })
			}
		}
	}
}

var joining = map[zab.Kind]bool{zab.NewEpoch: true, zab.AckEpoch: true, zab.NewLeader: true, zab.AckNewLeader: true, zab.UpToDate: true}

func (c *chaos) end() {
	c.tracef("the faults end")
	c.raging = false
}

func (c *chaos) repeat(pause time.Duration, do func()) {
	c.after(c.upTo(pause), func() {
		if c.raging {
			do()
			c.repeat(pause, do)
		}
	})
}

func (c *chaos) strike(m *member) {
	if leader := c.referee.latestLeader; leader != nil && c.oneIn(3) {
		m = leader
	}
	if c.raging {
		pick(c.random, c.faults...)(m)
	}
}

func (c *chaos) crash(m *member) {
	pick(c.random, m.kill, m.cutPower)()
	c.after(c.upTo(c.outage), func() {
		if m.process == nil && c.oneIn(5) { // lose power again while recovering
			m.disk.FailAfter(c.random.IntN(16))
		}
		m.start()
		m.disk.FailAfter(-1)
	})
}

func (c *chaos) crashAll(*member) {
	for _, m := range c.members {
		c.crash(m)
	}
}

func (c *chaos) isolateForAWhile(m *member) {
	c.isolate(m)
	c.after(c.upTo(c.outage), c.heal)
}

func (c *chaos) cutOneWay(m *member) {
	other := pick(c.random, c.members...)
	if c.oneIn(2) {
		m, other = other, m
	}
	c.cut(m, other, true)
	c.after(c.upTo(2*c.outage), func() { c.cut(m, other, false) })
}

// split parts the members at random, and lets each side see its connections break.
func (c *chaos) split(*member) {
	sides := c.random.Uint64()
	for i, from := range c.members {
		for j, to := range c.members {
			if sides>>i&1 == sides>>j&1 {
				continue
			}
			c.cut(from, to, true)
			if from.process != nil && from.links[j] != nil && c.oneIn(2) {
				e := from.links[j]
				from.later(c.upTo(tick/10), func() { e.dropIfCurrent() })
			}
		}
	}
	c.after(c.upTo(c.outage), c.heal)
}

func (e *end) dropIfCurrent() {
	if !e.closed {
		e.owner.input(e.drop)
	}
}

func (c *chaos) resetLink(m *member) {
	if m.process != nil {
		if e := pick(c.random, m.links...); e != nil {
			e.reset()
		}
	}
}

// client wanders from member to member with its session.
type client struct {
	*chaos
	conn *connection
}

func (c *client) act() {
	conn := c.conn
	switch {
	case conn == nil || conn.broken() || c.oneIn(30):
		var session int64
		if conn != nil && !conn.refused && !c.oneIn(5) {
			session = conn.session
		}
		if m := pick(c.random, c.members...); m.serving() && c.now >= m.frozenUntil {
			c.conn = m.dial(session)
		}
	case conn.attached != 0 && c.now >= conn.frozenUntil:
		conn.ping()
		for range 1 + c.random.IntN(3) {
			conn.send(c.request())
		}
	}
}

func (c *client) request() wiretest.Request {
	c.names++
	path, version := pick(c.random, "/a", "/b", "/a/x", "/b/x"), int32(c.random.IntN(3)-1)
	switch c.random.IntN(20) {
	case 0, 1, 2, 3:
		return wiretest.Create(path, nil, pick(c.random, wire.Persistent, wire.Ephemeral, wire.Container, wire.EphemeralSequential))
	case 4, 5:
		return wiretest.Delete(path, version)
	case 15:
		return wiretest.CreateTTL(path, wire.TTL, 50)
	case 6, 7, 8:
		return wiretest.SetData(path, fmt.Append(nil, c.names), version)
	case 9:
		return wiretest.SetACL(path, acl.Open, version)
	case 10, 11:
		return wiretest.Multi(wiretest.Create(path, nil, wire.Ephemeral), wiretest.SetData("/", nil, -1), wiretest.Check("/a", version))
	case 12, 13:
		return wiretest.Sync("/")
	case 14:
		if c.oneIn(4) {
			return wiretest.CloseSession()
		}
	}
	return keep(fmt.Sprint("/kept-", c.names))
}
