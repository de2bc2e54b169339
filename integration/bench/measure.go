package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// row is one job, and all who do it.
type row struct {
	name     string
	unit     unit
	entrants []entrant
}

type unit string

const (
	perSecond    unit = "/s"
	milliseconds unit = "ms"
	mebibytes    unit = "MiB"
)

type entrant struct {
	name string // ours start with "zookit"
	open func(*closers) trial
}

// trial runs one round.
type trial func(time.Duration) sample

type sample struct {
	rate     float64 // or mebibytes
	p50, p99 time.Duration
}

// closers run in reverse order, like deferred calls.
type closers []func()

func (c *closers) add(f func()) { *c = append(*c, f) }

func (c *closers) close() {
	for _, f := range slices.Backward(*c) {
		f()
	}
}

// work is some workers, each of which repeats its step.
type work struct {
	steps   []func()
	batch   int    // how many operations a step holds, if more than one
	prepare func() // runs, untimed, before each step
}

func (w work) trial(d time.Duration) sample {
	times := make([][]time.Duration, len(w.steps))
	start := time.Now()
	each(len(w.steps), func(i int) {
		for len(times[i]) == 0 || time.Since(start) < d {
			if w.prepare != nil {
				w.prepare()
			}
			began := time.Now()
			w.steps[i]()
			times[i] = append(times[i], time.Since(began))
		}
	})
	elapsed, all := time.Since(start), slices.Concat(times...)
	if slices.Sort(all); w.prepare != nil {
		elapsed = 0
		for _, step := range all {
			elapsed += step / time.Duration(len(w.steps))
		}
	}
	return sample{float64(len(all)*max(w.batch, 1)) / elapsed.Seconds(), all[len(all)/2], all[len(all)*99/100]}
}

func each(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

// makeAll calls f for 0 to n-1, a few at a time.
func makeAll[T any](n int, f func(i int) T) []T {
	const atOnce = 16
	made := make([]T, n)
	each(atOnce, func(first int) {
		for i := first; i < n; i += atOnce {
			made[i] = f(i)
		}
	})
	return made
}

type result struct {
	entrant string
	sample
}

func (r row) run(s settings) (results []result) {
	var opened closers
	defer opened.close()
	var trials []trial
	for _, e := range r.entrants {
		if s.entrants.MatchString(e.name) {
			t := e.open(&opened)
			r.level(t, s)
			trials, results = append(trials, t), append(results, result{entrant: e.name})
		}
	}
	samples := make([][]sample, len(trials))
	for range s.rounds {
		for i, t := range trials {
			samples[i] = append(samples[i], t(s.round))
		}
	}
	for i, rounds := range samples {
		slices.SortFunc(rounds, func(a, b sample) int { return cmp.Compare(r.merit(a), r.merit(b)) })
		results[i].sample = rounds[len(rounds)/2]
	}
	return results
}

// level runs a trial until two rounds in a row have been no better than the best before them.
func (r row) level(t trial, s settings) {
	best, flat := 0.0, 0
	for start := time.Now(); flat < 2 && time.Since(start) < s.warm/2; flat++ {
		if merit := r.merit(t(s.round)); merit > best*1.05 {
			best, flat = merit, -1
		}
	}
}

func (r row) value(s sample) float64 {
	if r.unit == milliseconds {
		return s.p50.Seconds() * 1000
	}
	return s.rate
}

// merit is higher for the better sample.
func (r row) merit(s sample) float64 {
	if r.unit == perSecond {
		return r.value(s)
	}
	return 1 / r.value(s)
}

func ours(entrant string) bool { return strings.HasPrefix(entrant, "zookit") }

func (r row) report(out io.Writer, results []result) {
	bestPeer := 0.0
	for _, res := range results {
		if !ours(res.entrant) {
			bestPeer = max(bestPeer, r.merit(res.sample))
		}
	}
	fmt.Fprintln(out, r.name)
	for _, res := range results {
		fmt.Fprintf(out, "  %-26s %11.1f %-3s", res.entrant, r.value(res.sample), r.unit)
		if r.unit != mebibytes {
			fmt.Fprintf(out, "  p50 %9.3f ms  p99 %9.3f ms", res.p50.Seconds()*1000, res.p99.Seconds()*1000)
		}
		if ours(res.entrant) && bestPeer > 0 {
			fmt.Fprintf(out, "  %6.2fx", r.merit(res.sample)/bestPeer)
		}
		fmt.Fprintln(out)
	}
}
