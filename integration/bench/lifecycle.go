package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

func lifecycleRows(l *lab) []row {
	return []row{
		beside("lifecycle: leader killed to next write", milliseconds, l.failover),
		beside("lifecycle: process start to first write", milliseconds, l.restart(0)),
		beside("lifecycle: resident memory, 300,000 nodes of 100 bytes", mebibytes, l.memory),
		beside("lifecycle: restart with 3,000,000 nodes", milliseconds, l.restart(3_000_000)),
		beside("lifecycle: start on Apache's 1,000,000 nodes, which zookit imports", milliseconds, l.importing),
		beside("lifecycle: an empty follower catches up with 3,000,000 nodes", milliseconds, l.catchUp),
		{"lifecycle: one write at a time on 1,000,000 nodes", perSecond, []entrant{
			{"zookit, always snapshotting", l.snapshotting(1000)},
			{"the same, never", l.snapshotting(1 << 30)},
		}},
	}
}

// fill makes n nodes of 100 bytes, a thousand to a parent.
func (l *lab) fill(servers []*apachetest.Server, n int) {
	var c closers
	defer c.close()
	conns := connect(&c, servers, 4)
	each(len(conns), func(i int) {
		conns[i].doAll(l.size(n)/len(conns), func(j int) request {
			parent := fmt.Sprintf("/fill-%d-%d", i, j/1000)
			if j%1000 == 0 {
				return create(parent, small)
			}
			return create(fmt.Sprintf("%s/node-%d", parent, j), small)
		})
	})
}

// firstWrite tries the servers in turn, on new sessions, until one acknowledges a write.
func firstWrite(servers ...*apachetest.Server) {
	for giveUp, i := time.Now().Add(5*time.Minute), 0; ; i++ {
		conn, err := net.Dial("tcp", servers[i%len(servers)].Addr())
		var session *thin
		if err == nil { // Apache may swallow a handshake while it starts
			session, err = open(conn, 50*time.Millisecond)
		}
		if err == nil {
			err = session.try(set("/", small))
			go session.end()
		}
		if err == nil {
			return
		} else if time.Now().After(giveUp) {
			panic(err)
		}
		time.Sleep(time.Millisecond) // leaves the processors to the servers
	}
}

func withMode(servers []*apachetest.Server, mode string) int {
	return slices.IndexFunc(servers, func(s *apachetest.Server) bool { return s.Mode() == mode })
}

func (l *lab) failover(c *closers, kind string) trial {
	servers, leader := l.start(c, kind, 3, apachetest.Options{}), -1
	return work{
		prepare: func() {
			if leader >= 0 {
				check(servers[leader].Launch())
			}
			for _, s := range servers {
				check(s.WaitReady())
			}
			var sessions closers
			defer sessions.close()
			l.pipelined(&sessions, servers, 3, 8, writes(small)).trial(l.warm / 30)
			leader = withMode(servers, "leader")
		},
		steps: []func(){func() {
			servers[leader].Kill()
			firstWrite(slices.Delete(slices.Clone(servers), leader, leader+1)...)
		}},
	}.trial
}

func (l *lab) restart(nodes int) func(*closers, string) trial {
	return func(c *closers, kind string) trial {
		servers := l.start(c, kind, 1, apachetest.Options{})
		l.fill(servers, nodes)
		return coldStart(servers[0], func() {})
	}
}

func (l *lab) importing(c *closers, kind string) trial {
	source := l.start(c, apache, 1, apachetest.Options{})
	l.fill(source, 1_000_000)
	if kind == apache {
		return coldStart(source[0], func() {})
	}
	source[0].Kill()
	data := source[0].DataDir()
	importer := l.start(c, kind, 1, apachetest.Options{Config: []string{"dataDir=" + data}})[0]
	return coldStart(importer, func() { check(os.RemoveAll(filepath.Join(data, "zookit"))) })
}

// coldStart times a server from its launch to a write, and leaves it down.
func coldStart(s *apachetest.Server, prepare func()) trial {
	s.Kill()
	w := work{
		prepare: func() {
			s.Kill()
			prepare()
		},
		steps: []func(){func() {
			check(s.Launch())
			firstWrite(s)
		}},
	}
	return func(d time.Duration) sample {
		defer s.Kill()
		return w.trial(d)
	}
}

func (l *lab) catchUp(c *closers, kind string) trial {
	servers := l.start(c, kind, 3, apachetest.Options{Config: []string{"initLimit=100"}})
	l.fill(servers, 3_000_000)
	follower := servers[withMode(servers, "follower")]
	return coldStart(follower, func() {
		for _, data := range []string{"zookit", "version-2"} {
			check(os.RemoveAll(filepath.Join(follower.DataDir(), data)))
		}
	})
}

func (l *lab) memory(_ *closers, kind string) trial {
	return func(time.Duration) sample {
		var c closers
		defer c.close()
		servers := l.start(&c, kind, 1, apachetest.Options{})
		l.fill(servers, 300_000)
		_, resident, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", servers[0].Pid())))), "VmRSS:")
		var kibibytes float64
		must(fmt.Sscan(resident, &kibibytes))
		return sample{rate: kibibytes / 1024}
	}
}

func (l *lab) snapshotting(snapCount int) func(*closers) trial {
	return func(c *closers) trial {
		servers := l.start(c, zkserver, 1, apachetest.Options{Config: []string{fmt.Sprint("snapCount=", snapCount)}})
		l.fill(servers, 1_000_000)
		w := l.pipelined(c, servers, 1, 1, writes(small))
		return func(d time.Duration) sample {
			defer awaitSnapshots(servers[0])
			return w.trial(3 * d) // long enough for a whole one
		}
	}
}

// awaitSnapshots returns once a server has stopped writing them, so that they slow no other entrant.
func awaitSnapshots(s *apachetest.Server) {
	for quiet := 0; quiet < 5; quiet++ {
		time.Sleep(50 * time.Millisecond)
		if len(must(filepath.Glob(filepath.Join(s.DataDir(), "zookit", "*.partial")))) > 0 {
			quiet = 0
		}
	}
}
