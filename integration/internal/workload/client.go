//go:build unix

package workload

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/recipes"
)

// Spec describes a client.
type Spec struct {
	Name    string
	Servers string
	Timeout time.Duration // of its session
	Rival   string        // the client whose kept leases it waits for
}

const specVariable = "ZOOKIT_WORKLOAD_CLIENT"

// The orders that a client takes. The end of its input has it close and exit.
const (
	orderPoise  = "poise"  // stop between checking the lock and writing under it
	orderResume = "resume" // go on from there
	orderRest   = "rest"   // end all work, but go on watching
)

// report is a line of a client's output.
type report struct {
	history.History
	Outside *history.Fenced `json:",omitempty"` // a write to the resource outside ZooKeeper
	Poised  int64           `json:",omitempty"` // with this token
	Rested  bool            `json:",omitempty"`
}

// client is the state of a client's process.
type client struct {
	Spec
	zk *recipes.Client
	// A session is answered in order, so behind one stuck write it hears nothing. These
	// two seldom write, and are the ones that a server which is cut off could deceive.
	keeper, reader *recipes.Client

	serial atomic.Int64
	poise  atomic.Bool
	resume chan struct{}

	mu  sync.Mutex
	out *json.Encoder
}

// RunIfClient belongs at the start of TestMain. In a client's process it never returns.
func RunIfClient() {
	spec := os.Getenv(specVariable)
	if spec == "" {
		return
	}
	c := &client{out: json.NewEncoder(os.Stdout), resume: make(chan struct{}, 1)}
	check(json.Unmarshal([]byte(spec), &c.Spec))
	c.run()
	os.Exit(0)
}

func (c *client) run() {
	working, rest := context.WithCancel(context.Background())
	defer rest()
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.work(working)
	}()
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		switch orders.Text() {
		case orderPoise:
			c.poise.Store(true)
		case orderResume:
			c.resume <- struct{}{}
		case orderRest:
			rest()
			<-done
			c.report(report{Rested: true})
		}
	}
	if working.Err() == nil {
		log.Panic("the test has gone")
	}
	check(errors.Join(c.zk.Close(), c.keeper.Close(), c.reader.Close()))
}

func (c *client) work(ctx context.Context) {
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil)).With("client", c.Name)
	connect := func() *recipes.Client {
		return must(recipes.Connect(ctx, c.Servers, recipes.WithSessionTimeout(c.Timeout), recipes.WithLogger(logger)))
	}
	c.zk, c.keeper, c.reader = connect(), connect(), connect()
	c.watch(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	for _, work := range append(c.contenders(), c.readRegisters, c.writeRegisters, c.count, c.produce, c.consume, c.configure, c.advertise, c.garden) {
		workers.Go(func() { work(ctx) })
	}
	workers.Wait()
}

func (c *client) report(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	check(c.out.Encode(r))
}

func (c *client) record(h history.History) { c.report(report{History: h}) }

// unique returns a text that no other call in any client does.
func (c *client) unique() string { return fmt.Sprintf("%s-%d", c.Name, c.serial.Add(1)) }

// timed makes a call and says how it went.
func (c *client) timed(do func() error) (history.Call, error) {
	call := history.Call{Client: c.Name, Began: now()}
	err := do()
	call.Ended, call.Outcome = now(), outcome(err)
	return call, err
}

// repeat runs step, at random intervals around pause, until ctx ends. Most steps
// have time to outlast a fault, and some are cancelled in mid-flight.
func repeat(ctx context.Context, pause time.Duration, step func(context.Context)) {
	for sleep(ctx, rand.N(2*pause)) {
		patience := 10 * time.Second
		if rand.N(10) == 0 {
			patience = rand.N(5 * time.Millisecond)
		}
		bounded, cancel := context.WithTimeout(ctx, patience)
		step(bounded)
		cancel()
	}
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// outcome takes the SDK at its word: an error that does not say "unknown" changed nothing.
func outcome(err error) history.Outcome {
	switch {
	case err == nil:
		return history.Done
	case errors.Is(err, recipes.ErrOutcomeUnknown):
		return history.Unknown
	}
	return history.Refused
}

// tolerate ends the process on an error that neither a fault nor one of expected explains.
func tolerate(err error, expected ...error) {
	if !isAny(err, append(expected, context.Canceled, context.DeadlineExceeded, recipes.ErrOutcomeUnknown)...) {
		check(err)
	}
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func now() history.Time {
	var t unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_MONOTONIC, &t))
	return history.Time(t.Nano())
}
