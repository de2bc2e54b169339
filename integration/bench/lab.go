package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

// lab starts the servers as they are needed, and ends them all.
type lab struct {
	settings
	dir     string
	closers closers
	paths   atomic.Int64

	zookit  func() []string
	shared  map[string][]*apachetest.Server
	etcd    func() string
	curator func() *jvm
}

// The two servers that speak ZooKeeper's protocol.
const (
	zkserver = "zookit"
	apache   = "Apache"
)

func newLab(s settings) *lab {
	l := &lab{settings: s, dir: must(os.MkdirTemp("", "zookit-bench")), shared: map[string][]*apachetest.Server{}}
	l.closers.add(func() { _ = os.RemoveAll(l.dir) })
	life, end := signal.NotifyContext(context.Background(), os.Interrupt)
	interrupted := context.AfterFunc(life, func() {
		_ = os.RemoveAll(l.dir)
		os.Exit(1)
	})
	l.closers.add(func() { interrupted(); end() })
	l.zookit = sync.OnceValue(func() []string { return must(apachetest.BuildZookit(l.dir)) })
	l.etcd, l.curator = sync.OnceValue(l.startEtcd), sync.OnceValue(l.startCurator)
	return l
}

func (l *lab) close() { l.closers.close() }

// path is a node that nothing has used.
func (l *lab) path() string { return fmt.Sprint("/bench-", l.paths.Add(1)) }

// size applies -shrink.
func (l *lab) size(n int) int { return max(n/l.shrink, 1) }

// start runs n new servers of a kind.
func (l *lab) start(c *closers, kind string, n int, opts apachetest.Options) []*apachetest.Server {
	if kind == zkserver {
		opts.Program = l.zookit()
	}
	dir := must(os.MkdirTemp(l.dir, kind))
	servers := must(apachetest.Start(dir, n, opts))
	c.add(func() {
		for _, s := range servers {
			s.Kill()
		}
		check(os.RemoveAll(dir))
	})
	return servers
}

// warmed returns n servers of a kind that rows share.
func (l *lab) warmed(kind string, n int) []*apachetest.Server {
	key := fmt.Sprint(kind, n)
	if l.shared[key] == nil {
		l.shared[key] = l.start(&l.closers, kind, n, apachetest.Options{})
		if kind == apache {
			l.warmUp(l.shared[key])
		}
	}
	return l.shared[key]
}

func (l *lab) warmUp(servers []*apachetest.Server) {
	var c closers
	defer c.close()
	mixed := l.pipelined(&c, servers, 8, 32, func(path string) []request {
		return []request{set(path, small), get(path, true), create(path+"/child", small), children(path), remove(path + "/child"), multi(set(path, small))}
	})
	mixed.trial(l.warm * time.Duration(len(servers)))
}

// command is a process that ends with the lab.
func (l *lab) command(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	apachetest.DieWithParent(cmd)
	l.closers.add(func() {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	})
	return cmd
}

var small = strings.Repeat("x", 100)
