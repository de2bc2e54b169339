package sim

import (
	"container/heap"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

const (
	tick      = 100 * time.Millisecond
	initLimit = 5
	syncLimit = 2
	// patience is how long anything may take once the faults have stopped.
	patience = 50 * tick
)

// settings are what differs between worlds.
type settings struct {
	voters, observers       int
	imported                bool // whether the members begin from imported state
	limits                  zab.Limits
	snapCount               int
	segmentSize             int64
	networkDelay, diskDelay time.Duration // the most that they usually take
}

func calm(voters int) settings {
	return settings{
		voters: voters, limits: zab.DefaultLimits(), snapCount: 1000, segmentSize: 16 << 10,
		networkDelay: time.Millisecond, diskDelay: 2 * time.Millisecond,
	}
}

// world is an ensemble and all that surrounds it.
type world struct {
	settings
	random  *rand.Rand
	now     time.Duration
	events  events
	serial  int
	members []*member // the one at index i has the id i+1
	cuts    map[route]bool
	referee referee
	trace   io.Writer // or nil

	// onSend, if set, sees each message before it is sent, and may change it.
	onSend func(from, to *member, m *zab.Message)
}

// failure is the panic with which a broken promise ends a run.
type failure string

func (w *world) failf(format string, args ...any) {
	panic(failure(fmt.Sprintf("at %v: ", w.now) + fmt.Sprintf(format, args...)))
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%12v "+format+"\n", append([]any{w.now}, args...)...)
	}
}

func (w *world) logger(id zab.ID) *slog.Logger {
	if w.trace == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(w.trace, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Duration("at", w.now)
		}
		return a
	}})).With("member", id)
}

func newWorld(random *rand.Rand, s settings) *world {
	w := &world{settings: s, random: random, cuts: map[route]bool{}}
	w.referee = newReferee(w)
	for i := range s.voters + s.observers {
		w.members = append(w.members, &member{world: w, id: zab.ID(i + 1), disk: memfs.New()})
	}
	return w
}

func (w *world) member(id zab.ID) *member { return w.members[id-1] }

func (w *world) replicaConfig(id zab.ID) replica.Config {
	cfg := replica.Config{
		Zab: zab.Config{
			Self: id, Tick: tick, InitLimit: initLimit, SyncLimit: syncLimit, ColdStart: tick / 2,
			Limits: w.limits, Logger: w.logger(id),
		},
		Snapshots:         replica.SnapshotPolicy{Count: w.snapCount, Bytes: 1 << 30, Interval: 100 * tick},
		ContainerInterval: tick,
		Random:            w.random,
	}
	for i, m := range w.members {
		if i < w.voters {
			cfg.Zab.Voters = append(cfg.Zab.Voters, m.id)
		} else {
			cfg.Zab.Observers = append(cfg.Zab.Observers, m.id)
		}
	}
	return cfg
}

// upTo returns a positive duration of at most d.
func (w *world) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(w.random.Int64N(int64(d)))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, &event{w.now + d, w.serial, do})
}

func (w *world) runFor(d time.Duration) {
	over := false
	w.after(d, func() { over = true })
	for !over {
		w.step()
	}
}

func (w *world) runUntil(what string, done func() bool) {
	for deadline := w.now + patience; !done(); w.step() {
		if w.now > deadline || len(w.events) == 0 {
			w.failf("waited %v for %s", patience, what)
		}
	}
}

func (w *world) step() {
	e := heap.Pop(&w.events).(*event)
	w.now = e.at
	e.do()
}

func (w *world) startAll() {
	for _, m := range w.members {
		m.start()
	}
}

// converge waits until every running member serves the latest committed state.
func (w *world) converge() {
	w.runUntil("all members to serve the same state", func() bool {
		for _, m := range w.members {
			if m.process != nil && (!m.serving() || m.zxid() != w.referee.tip || m.zxid().Epoch() != m.replica.State().Current) {
				return false
			}
		}
		return true
	})
}

// leader waits for a member that leads in the latest epoch.
func (w *world) leader() (leader *member) {
	w.runUntil("a leader", func() bool {
		leader = w.referee.latestLeader
		return leader != nil && leader.serving() && leader.replica.Leader() == leader.id
	})
	return leader
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

// events is a heap, by time and then in the order of scheduling.
type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(*event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || (e[i].at == e[j].at && e[i].serial < e[j].serial)
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
