//go:build unix

package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/recipes"
)

// patience bounds every wait. Only a fault in what is tested should use it up.
const patience = 90 * time.Second

// Run is a set of clients at work. Its methods are for the test's own goroutine.
type Run struct {
	t       *testing.T
	servers string
	clients []*process

	mu      sync.Mutex
	history history.History
	fence   int64 // the highest token that the resource outside ZooKeeper has seen
}

// process is a client, as the test sees it.
type process struct {
	Spec
	cmd    *exec.Cmd
	orders io.WriteCloser
	log    string
	exited chan struct{}
	exit   error // readable once exited is closed

	// Under Run.mu:
	poised int64
	rested bool
}

// Start runs a client for each of specs, with the next as its rival, and waits
// until all are at work. Their logs go to the test's artifact directory.
func Start(t *testing.T, servers string, specs []Spec) *Run {
	r := &Run{t: t, servers: servers}
	r.visit(servers, func(ctx context.Context, zk *recipes.Client) {
		for _, path := range []string{registersPath, ledgerPath, configPath, cachePath} {
			_, err := zk.Create(ctx, path, []byte("0"))
			r.must(err)
		}
	})
	for i, spec := range specs {
		spec.Rival = specs[(i+1)%len(specs)].Name
		r.clients = append(r.clients, r.launch(spec))
	}
	r.AwaitProgress()
	return r
}

func (r *Run) launch(spec Spec) *process {
	p := &process{Spec: spec, log: filepath.Join(r.t.ArtifactDir(), spec.Name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	r.must(err)
	defer log.Close()
	p.cmd = exec.CommandContext(r.t.Context(), must(os.Executable()))
	p.cmd.Env = append(os.Environ(), specVariable+"="+string(must(json.Marshal(spec))))
	p.cmd.Stderr = log
	// If the test dies, the system ends a stopped process that has a group of its own.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.orders = must(p.cmd.StdinPipe())
	reports := json.NewDecoder(must(p.cmd.StdoutPipe()))
	r.must(p.cmd.Start())
	go func() {
		defer close(p.exited)
		for next := (report{}); reports.Decode(&next) == nil; next = (report{}) {
			r.take(p, next)
		}
		p.exit = p.cmd.Wait()
	}()
	r.t.Cleanup(func() { <-p.exited })
	return p
}

func (r *Run) take(p *process, next report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Append(next.History)
	p.poised, p.rested = max(p.poised, next.Poised), p.rested || next.Rested
	if write := next.Outside; write != nil {
		write.Resource, write.Order, write.Outcome = "outside", int64(len(r.history.Fenced)), history.Refused
		if write.Token >= r.fence {
			r.fence, write.Outcome = write.Token, history.Done
		}
		r.history.Fenced = append(r.history.Fenced, *write)
	}
}

// AwaitProgress waits until every client has had a write acknowledged, and has held the busy lock.
func (r *Run) AwaitProgress() {
	r.t.Helper()
	since := r.mark()
	for _, p := range r.clients {
		r.awaitRecord(p.Name+" writes and gets the lock", func() bool {
			return r.wrote(since, func(client string) bool { return client == p.Name }) &&
				r.held(since, func(h history.Hold) bool { return h.Client == p.Name && h.Path == busyPath+"/lock" })
		})
	}
}

// AwaitWrite waits until some client has had a write acknowledged.
func (r *Run) AwaitWrite() {
	r.t.Helper()
	since := r.mark()
	r.awaitRecord("a write is acknowledged", func() bool { return r.wrote(since, func(string) bool { return true }) })
}

// Takeover starts looking for a rival's hold on each line that keeper keeps. The
// function that it returns waits for those, and needs the rival to have a server.
func (r *Run) Takeover(keeper string) (await func()) {
	since := r.mark()
	return func() {
		r.t.Helper()
		for _, recipe := range []string{"/lock", "/rwlock", "/semaphore", "/election"} {
			path := keptPath(keeper) + recipe
			r.awaitRecord("a rival takes over "+path, func() bool {
				return r.held(since, func(h history.Hold) bool { return h.Path == path && h.Client != keeper })
			})
		}
	}
}

// FreezeHolder stops client i's process between its check of the lock and its
// writes, until its session has expired and a successor has written.
func (r *Run) FreezeHolder(i int) {
	r.t.Helper()
	p := r.clients[i]
	r.order(p, orderPoise)
	var token int64
	r.awaitRecord(p.Name+" holds the lock", func() bool {
		token, p.poised = p.poised, 0
		return token != 0
	})
	since, takeover := r.mark(), r.Takeover(p.Name)
	r.must(p.cmd.Process.Signal(syscall.SIGSTOP))
	takeover()
	r.awaitRecord("a successor writes", func() bool {
		return slices.ContainsFunc(r.history.Fenced[since.fenced:], func(f history.Fenced) bool {
			return f.Resource == ledgerPath && f.Outcome == history.Done && f.Token > token
		})
	})
	r.order(p, orderResume)
	r.must(p.cmd.Process.Signal(syscall.SIGCONT))
}

// mark is a moment, and how long the history was then.
type mark struct {
	time                    history.Time
	accesses, holds, fenced int
}

func (r *Run) mark() mark {
	r.mu.Lock()
	defer r.mu.Unlock()
	return mark{now(), len(r.history.Accesses), len(r.history.Holds), len(r.history.Fenced)}
}

func (r *Run) wrote(since mark, by func(client string) bool) bool {
	return slices.ContainsFunc(r.history.Accesses[since.accesses:], func(a history.Access) bool {
		return a.Began > since.time && a.Verb != history.Read && a.Outcome == history.Done && by(a.Client)
	})
}

func (r *Run) held(since mark, match func(history.Hold) bool) bool {
	return slices.ContainsFunc(r.history.Holds[since.holds:], func(h history.Hold) bool { return h.From > since.time && match(h) })
}

func (r *Run) awaitRecord(what string, found func() bool) {
	r.t.Helper()
	r.Await(what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return found()
	})
}

// Await ends the test unless a condition comes true.
func (r *Run) Await(what string, holds func() bool) {
	r.t.Helper()
	if !r.eventually(holds) {
		for _, p := range r.clients {
			_ = p.cmd.Process.Signal(syscall.SIGQUIT) // for the stacks in its log
		}
		time.Sleep(time.Second)
		r.t.Fatalf("waited in vain until %s", what)
	}
}

func (r *Run) eventually(holds func() bool) bool {
	r.t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		for _, p := range r.clients {
			select {
			case <-p.exited:
				r.checkExit(p)
			default:
			}
		}
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

func (r *Run) checkExit(p *process) {
	r.t.Helper()
	if p.exit != nil {
		log, _ := os.ReadFile(p.log)
		r.t.Fatalf("%s: %v\n%s", p.Name, p.exit, log[max(0, len(log)-6000):])
	}
}

func (r *Run) order(p *process, order string) {
	r.t.Helper()
	if _, err := fmt.Fprintln(p.orders, order); err != nil {
		<-p.exited
		r.checkExit(p)
	}
}

// visit lends use a client of the test's own.
func (r *Run) visit(servers string, use func(context.Context, *recipes.Client)) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 4*patience)
	defer cancel()
	zk, err := recipes.Connect(ctx, servers, recipes.WithLogger(slog.New(slog.DiscardHandler)))
	r.must(err)
	defer zk.Close()
	use(ctx, zk)
}

func (r *Run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
