package main

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

// beside is a row with one entrant for each kind of server.
func beside(name string, u unit, open func(c *closers, kind string) trial) row {
	r := row{name: name, unit: u}
	for _, kind := range []string{zkserver, apache} {
		r.entrants = append(r.entrants, entrant{kind, func(c *closers) trial { return open(c, kind) }})
	}
	return r
}

type mix func(path string) []request

func writes(data string) mix {
	return func(path string) []request { return []request{set(path, data)} }
}
func reads(path string) []request { return []request{get(path, false)} }

func mostlyReads(path string) []request {
	return append(slices.Repeat(reads(path), 4), set(path, small))
}

func createsAndDeletes(path string) []request {
	return []request{create(path+"/child", small), remove(path + "/child")}
}

func multis(path string) []request {
	return []request{multi(slices.Repeat(createsAndDeletes(path), 10)...)}
}

func serverRows(l *lab) []row {
	load := func(name string, nodes, conns, inFlight int, m mix) row {
		return beside("server: "+name, perSecond, func(c *closers, kind string) trial {
			return l.pipelined(c, l.warmed(kind, nodes), conns, inFlight, m).trial
		})
	}
	large := strings.Repeat("x", 500_000)
	return []row{
		load("1 node, small writes, many in flight", 1, 8, 128, writes(small)),
		load("1 node, reads, many in flight", 1, 8, 128, reads),
		load("1 node, one write at a time", 1, 1, 1, writes(small)),
		load("1 node, creates and deletes, many in flight", 1, 8, 128, createsAndDeletes),
		load("1 node, multis of 20", 1, 8, 16, multis),
		load("1 node, writes of 500 kB", 1, 4, 1, writes(large)),
		beside("server: 1 node, reads of 500 kB", perSecond, func(c *closers, kind string) trial {
			conn, path := connect(c, l.warmed(kind, 1), 1)[0], l.path()
			conn.do(create(path, large))
			return work{steps: []func(){func() { conn.do(get(path, false)) }}}.trial
		}),
		beside("server: 1 node, one change reaches 1,000 watchers", milliseconds, l.fanOut),
		beside("server: 1 node, listing 100,000 children", milliseconds, l.bigParent),
		beside("server: 1 node, 10,000 sessions opened, used and closed", milliseconds, l.manySessions),
		beside("server: 1 node, TLS, 80% reads, many in flight", perSecond, l.overTLS),
		load("3 nodes, one write at a time", 3, 1, 1, writes(small)),
		load("3 nodes, small writes, many in flight", 3, 9, 128, writes(small)),
		load("3 nodes, 100 clients, 80% reads", 3, 100, 1, mostlyReads),
	}
}

// connect opens n sessions, spread over the servers. The first is on a follower, if there is one.
func connect(c *closers, servers []*apachetest.Server, n int) []*thin {
	first := max(withMode(servers, "follower"), 0)
	conns := makeAll(n, func(i int) *thin { return must(dial(servers[(first+i)%len(servers)].Addr())) })
	c.add(func() { each(n, func(i int) { conns[i].end() }) })
	return conns
}

// pipelined has each connection go round the mix, on a node of its own.
func (l *lab) pipelined(c *closers, servers []*apachetest.Server, conns, inFlight int, m mix) work {
	return l.pipelinedOn(connect(c, servers, conns), inFlight, m)
}

func (l *lab) pipelinedOn(conns []*thin, inFlight int, m mix) work {
	w := work{batch: inFlight}
	for _, conn := range conns {
		path := l.path()
		conn.do(create(path, small))
		round, at := m(path), 0
		ring := slices.Repeat(round, inFlight+1)
		w.steps = append(w.steps, func() {
			conn.do(ring[at : at+inFlight]...)
			at = (at + inFlight) % len(round)
		})
	}
	return w
}

func (l *lab) overTLS(c *closers, kind string) trial {
	config, addr, trusting, err := apachetest.Secure(l.dir)
	check(err)
	l.start(c, kind, 1, apachetest.Options{Config: config})
	conns := makeAll(8, func(int) *thin {
		conn, err := tls.Dial("tcp", addr, trusting)
		for giveUp := time.Now().Add(time.Minute); err != nil && time.Now().Before(giveUp); { // Apache opens this port last
			time.Sleep(10 * time.Millisecond)
			conn, err = tls.Dial("tcp", addr, trusting)
		}
		return must(open(must(conn, err), time.Minute))
	})
	c.add(func() { each(len(conns), func(i int) { conns[i].end() }) })
	w := l.pipelinedOn(conns, 128, mostlyReads)
	if kind == apache {
		w.trial(l.warm)
	}
	return w.trial
}

func (l *lab) fanOut(c *closers, kind string) trial {
	conns, path := connect(c, l.warmed(kind, 1), l.size(1000)+1), l.path()
	writer, watchers := conns[0], conns[1:]
	writer.do(create(path, small))
	return work{
		prepare: func() { each(len(watchers), func(i int) { watchers[i].do(get(path, true)) }) },
		steps: []func(){func() {
			writer.do(set(path, small))
			for _, w := range watchers {
				w.awaitEvent()
			}
		}},
	}.trial
}

// bigParent changes the parent before each listing, so that no cache can answer.
func (l *lab) bigParent(c *closers, kind string) trial {
	conn, path, n := connect(c, l.warmed(kind, 1), 1)[0], l.path(), l.size(100_000)
	child := func(i int) string { return fmt.Sprintf("%s/%010d", path, i) }
	conn.do(create(path, ""))
	conn.doAll(n, func(i int) request { return create(child(i), "") })
	c.add(func() { conn.doAll(n, func(i int) request { return remove(child(i)) }) })
	return work{
		prepare: func() { conn.do(createsAndDeletes(path)...) },
		steps:   []func(){func() { conn.do(children(path)) }},
	}.trial
}

func (l *lab) manySessions(_ *closers, kind string) trial {
	servers := l.warmed(kind, 1)
	return work{steps: []func(){func() {
		var sessions closers
		defer sessions.close()
		conns := connect(&sessions, servers, l.size(10_000))
		each(len(conns), func(i int) { conns[i].do(get("/", false)) })
	}}}.trial
}
