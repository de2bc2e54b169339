package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

//go:embed Bench.java
var benchJava []byte

// jvm is the one process that runs all of Curator's jobs, so that it stays warm.
type jvm struct {
	in   io.Writer
	out  *bufio.Reader
	warm bool
}

func (l *lab) startCurator() *jvm {
	source := filepath.Join(l.dir, "Bench.java")
	check(os.WriteFile(source, benchJava, 0o600))
	cmd := l.command(append(must(apachetest.CompileCurator(l.dir, "Bench", source)), l.warmed(apache, 1)[0].Addr())...)
	cmd.Stderr = os.Stderr
	java := &jvm{in: must(cmd.StdinPipe()), out: bufio.NewReader(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	return java
}

func (java *jvm) call(words ...any) string {
	must(fmt.Fprintln(java.in, words...))
	return must(java.out.ReadString('\n'))
}

func (l *lab) onCurator(c *closers, j job) trial {
	java := l.curator()
	if j.recipe == "cache" {
		plantTree(c, connect(c, l.warmed(apache, 1), 1)[0], j)
	}
	java.call("open", j.path, j.recipe, j.sessions, j.workers, j.size)
	c.add(func() { java.call("close", j.path) })
	round := func(d time.Duration) (s sample) {
		must(fmt.Sscan(java.call("run", j.path, d.Nanoseconds()), &s.rate, &s.p50, &s.p99))
		return s
	}
	if !java.warm {
		round(l.warm)
		java.warm = true
	}
	return round
}
