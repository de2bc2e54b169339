// Bench times zookit beside Apache ZooKeeper, Curator, go-zookeeper and etcd.
//
// It starts every server itself, on loopback and with fsync on, warms the JVMs,
// gives each entrant the same work in alternating rounds, and prints the median
// round of each with its ratio to the best peer. It needs Debian's zookeeper,
// libcurator-recipes-java, libcurator-discovery-java and etcd-server, and a JDK.
//
//	go run ./integration/bench -list
//	go run ./integration/bench -rows 'lock|queue'
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

type settings struct {
	rows, entrants *regexp.Regexp
	rounds         int
	round, warm    time.Duration
	shrink         int
}

func main() {
	s := settings{rows: regexp.MustCompile(""), entrants: regexp.MustCompile("")}
	flag.TextVar(s.rows, "rows", s.rows, "run only the rows that match this `regexp`")
	flag.TextVar(s.entrants, "entrants", s.entrants, "run only the entrants that match this `regexp`")
	flag.IntVar(&s.rounds, "rounds", 3, "how many rounds each entrant gets")
	flag.DurationVar(&s.round, "time", time.Second, "the length of a round")
	flag.DurationVar(&s.warm, "warm", 30*time.Second, "how long to warm each JVM")
	flag.IntVar(&s.shrink, "shrink", 1, "divide the number of nodes, items and watchers by this")
	list := flag.Bool("list", false, "name the rows, and run none")
	profile := flag.String("cpuprofile", "", "write a profile of this process, and so of the SDK, to this `file`")
	flag.Parse()

	if *list {
		for _, r := range allRows(&lab{settings: s}) {
			fmt.Println(r.name)
		}
		return
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	run(s, os.Stdout)
}

func allRows(l *lab) []row {
	return slices.Concat(serverRows(l), lifecycleRows(l), recipeRows(l), shellRows(l))
}

func run(s settings, out io.Writer) {
	l := newLab(s)
	scratch = l.dir
	defer l.close()
	for _, r := range allRows(l) {
		if s.rows.MatchString(r.name) {
			r.report(out, r.run(s))
		}
	}
}

// scratch is the directory of the run in progress.
var scratch string

// check ends the run at any error, since a figure taken past one would mislead.
func check(err error) {
	if err != nil {
		_ = os.RemoveAll(scratch) // a worker's panic runs nothing that main has deferred
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
