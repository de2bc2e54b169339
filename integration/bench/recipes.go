package main

import (
	"fmt"
	"time"
)

// job is some work for a recipe, in words that every library's driver knows.
type job struct {
	recipe   string
	sessions int
	workers  int // for each session
	size     int // of the backlog, registry or tree
	path     string
}

// driver opens a job on one library.
type driver func(c *closers, j job) trial

func recipeRows(l *lab) []row {
	sdk := func(kind string) driver {
		return func(c *closers, j job) trial { return l.sdk(c, l.warmed(kind, 1), j).trial }
	}
	drivers := map[string]driver{
		"zookit on zkserver": sdk(zkserver), "zookit on Apache": sdk(apache),
		"Curator": l.onCurator, "go-zookeeper": l.onGoZookeeper, "etcd": l.onEtcd,
		"Curator DistributedQueue": func(c *closers, j job) trial {
			j.recipe = "consumer-queue"
			return l.onCurator(c, j)
		},
	}
	entered := func(name string, d driver, j job) entrant {
		return entrant{name, func(c *closers) trial {
			j.path, j.size, j.workers = l.path(), l.size(j.size), max(j.workers, 1)
			if j.sessions > 16 {
				j.sessions = l.size(j.sessions)
			}
			// A round must outlast many turns of each worker, or it would time their start.
			round, stretch := d(c, j), time.Duration(1+j.sessions*j.workers/250)
			if j.recipe == "config" || j.recipe == "own-lock" {
				stretch = 1
			}
			return func(length time.Duration) sample { return round(stretch * length) }
		}}
	}
	against := func(name string, u unit, j job, peers ...string) row {
		r := row{name: "recipe: " + name, unit: u}
		for _, library := range append([]string{"zookit on zkserver", "zookit on Apache"}, peers...) {
			r.entrants = append(r.entrants, entered(library, drivers[library], j))
		}
		return r
	}

	var rows []row
	for _, n := range []int{1, 16, 256, 1000} {
		rows = append(rows, against(fmt.Sprintf("lock and release, %d sessions", n), perSecond, job{recipe: "lock", sessions: n}, "Curator", "go-zookeeper", "etcd"))
	}
	rows = append(rows,
		against("lock and release, 256 goroutines on one session", perSecond, job{recipe: "lock", sessions: 1, workers: 256}, "Curator", "go-zookeeper"),
		against("a lock each, 256 goroutines on one session", perSecond, job{recipe: "own-lock", sessions: 1, workers: 256}, "Curator", "go-zookeeper", "etcd"),
		against("queue put, take and ack, 8 sessions, backlog 10,000", perSecond, job{recipe: "queue", sessions: 8, size: 10_000}, "Curator", "Curator DistributedQueue", "etcd"),
		against("rwlock, 16 sessions, 80% readers", perSecond, job{recipe: "rwlock", sessions: 16}, "Curator", "etcd"),
		against("rwlock, 256 sessions, 80% readers", perSecond, job{recipe: "rwlock", sessions: 256}, "Curator", "etcd"),
		against("semaphore of 4, 1 session", perSecond, job{recipe: "semaphore", sessions: 1}, "Curator"),
		against("semaphore of 4, 16 sessions", perSecond, job{recipe: "semaphore", sessions: 16}, "Curator"),
		against("election hand-over, 16 sessions", perSecond, job{recipe: "election", sessions: 16}, "Curator", "etcd"),
		against("counter, 1 session", perSecond, job{recipe: "counter", sessions: 1}, "Curator"),
		against("counter, 16 sessions", perSecond, job{recipe: "counter", sessions: 16}, "Curator"),
		against("counter, 256 goroutines on one session", perSecond, job{recipe: "counter", sessions: 1, workers: 256}, "Curator"),
		against("config reaches 1,000 sessions", milliseconds, job{recipe: "config", sessions: 1000}, "Curator", "etcd"),
		against("registry of 50, one comes and goes", milliseconds, job{recipe: "registry", sessions: 2, size: 50}, "Curator"),
		against("registry of 5,000, one comes and goes", milliseconds, job{recipe: "registry", sessions: 2, size: 5000}, "Curator"),
		against("cache loads 10,000 nodes", milliseconds, job{recipe: "cache", sessions: 1, size: 10_000}, "Curator"),
		// Curator 5.4 loads only part of a tree this large.
		against("cache loads 100,000 nodes", milliseconds, job{recipe: "cache", sessions: 1, size: 100_000}),
	)
	for _, kind := range []string{zkserver, apache} {
		rows = append(rows, row{"recipe: queue take and ack, on " + kind, perSecond, []entrant{
			entered("zookit with 1,000,000", sdk(kind), job{recipe: "drain", sessions: 1, size: 1_000_000}),
			entered("the same with 1,000", sdk(kind), job{recipe: "drain", sessions: 1, size: 1000}),
		}})
	}
	return rows
}

// steps has each worker of each session repeat the step that is made for it.
func steps[C any](j job, sessions []C, step func(session C, worker int) func()) work {
	var w work
	for i := range len(sessions) * j.workers {
		w.steps = append(w.steps, step(sessions[i/j.workers], i))
	}
	return w
}

// lockPath is the lock of one worker.
func (j job) lockPath(worker int) string {
	if j.recipe == "own-lock" {
		return fmt.Sprint(j.path, "/", worker)
	}
	return j.path
}

// oneInFive runs write at every fifth step and read at the others.
func oneInFive(worker int, write, read func()) func() {
	return func() {
		if worker++; worker%5 == 0 {
			write()
		} else {
			read()
		}
	}
}

// plantTree makes the nodes that a cache loads, and removes them afterwards.
func plantTree(c *closers, conn *thin, j job) {
	node := func(i int) string {
		if i%100 == 0 {
			return fmt.Sprint(j.path, "/", i/100)
		}
		return fmt.Sprint(j.path, "/", i/100, "/", i)
	}
	conn.do(create(j.path, ""))
	conn.doAll(j.size, func(i int) request { return create(node(i), small) })
	c.add(func() { conn.doAll(j.size, func(i int) request { return remove(node(j.size - 1 - i)) }) })
}
