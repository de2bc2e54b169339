// Package testenv runs one suite of tests on every kind of server, with clients
// whose network can be made to fail.
package testenv

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/zookit/zookit/recipes"
)

const (
	// Short is the session timeout of a client that a test waits to see expire.
	Short = 2 * time.Second
	// Patience bounds every wait, so that a fault fails its test and does not hang it.
	Patience = 3 * time.Minute
)

// Main runs a package's tests, and fails if they leave a goroutine behind.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the tests mostly wait; the command line still overrides this
	code := m.Run()
	stopSharedApache()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Env is one test on one kind of server.
type Env struct {
	*testing.T
	Ctx    context.Context
	Kind   string
	Server Server
	Chroot string // the test's own, which does not exist at first
	// Admin is connected straight to the server, for arranging and looking.
	Admin *recipes.Client

	kind kind
	log  Transcript
}

// Run runs test on each kind of server, in parallel.
func Run(t *testing.T, test func(*Env)) { run(t, kinds, false, test) }

// RunOwn is Run on servers that the test may restart.
func RunOwn(t *testing.T, test func(*Env)) { run(t, kinds, true, test) }

// RunRestarted is Run, and also runs test on an ensemble whose leader is
// restarted again and again. It is for tests that count no frames.
func RunRestarted(t *testing.T, test func(*Env)) {
	run(t, append(slices.Clone(kinds), kind{name: Restarted, own: restarted}), false, test)
}

// RunOn is Run on one kind of server.
func RunOn(t *testing.T, name string, test func(*Env)) {
	run(t, slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.name != name }), false, test)
}

func run(t *testing.T, kinds []kind, own bool, test func(*Env)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), Patience)
			defer cancel()
			e := &Env{T: t, Ctx: ctx, Kind: k.name, Chroot: "/" + uuid.NewString(), kind: k}
			t.Cleanup(func() {
				if t.Failed() {
					t.Log("the clients logged:\n" + e.log.String())
				}
			})
			if own || k.shared == nil {
				e.Server = k.own(t)
			} else {
				e.Server.Addr = k.shared(t)
			}
			e.Admin = e.Client()
			test(e)
		})
	}
}

// AnotherServer starts an empty server of the same kind.
func (e *Env) AnotherServer() Server { return e.kind.own(e.T) }

// Client connects straight to the server.
func (e *Env) Client(opts ...recipes.Option) *recipes.Client {
	e.Helper()
	return e.Connect(e.Server.Addr+e.Chroot, opts...)
}

// Connect returns a client that is closed with the test. Unless told otherwise
// its session is long enough never to expire by accident.
func (e *Env) Connect(servers string, opts ...recipes.Option) *recipes.Client {
	e.Helper()
	defaults := []recipes.Option{
		recipes.WithSessionTimeout(time.Minute),
		recipes.WithLogger(slog.New(slog.NewTextHandler(&e.log, nil))),
	}
	c, err := recipes.Connect(e.Ctx, servers, append(defaults, opts...)...)
	Must(e, err)
	e.Cleanup(func() { _ = c.Close() })
	return c
}

// ShortSession is the option for a client that a test waits to see expire.
func ShortSession() recipes.Option { return recipes.WithSessionTimeout(Short) }

// Put writes a node from outside, making it if need be.
func (e *Env) Put(path, data string) {
	e.Helper()
	for {
		_, err := e.Admin.Set(e.Ctx, path, []byte(data), recipes.AnyVersion)
		if errors.Is(err, recipes.ErrNoNode) {
			_, err = e.Admin.Create(e.Ctx, path, []byte(data), recipes.WithParents())
		}
		if !errors.Is(err, recipes.ErrOutcomeUnknown) {
			Must(e, err)
			return
		}
	}
}

// Data reads the present data of a node.
func (e *Env) Data(path string) string {
	e.Helper()
	Must(e, e.Admin.Sync(e.Ctx, "/"))
	data, _, err := e.Admin.Get(e.Ctx, path)
	Must(e, err)
	return string(data)
}

// Exists reports whether a node exists at present.
func (e *Env) Exists(path string) bool {
	e.Helper()
	Must(e, e.Admin.Sync(e.Ctx, "/"))
	exists, _, err := e.Admin.Exists(e.Ctx, path)
	Must(e, err)
	return exists
}

// Children lists the present children of a node, which need not exist.
func (e *Env) Children(path string) []string {
	e.Helper()
	Must(e, e.Admin.Sync(e.Ctx, "/"))
	names, _, err := e.Admin.Children(e.Ctx, path)
	if !errors.Is(err, recipes.ErrNoNode) {
		Must(e, err)
	}
	return names
}

// AwaitChildren waits until a node has n children.
func (e *Env) AwaitChildren(path string, n int) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s has %d children", path, n), func() bool { return len(e.Children(path)) == n })
}

// AwaitLog waits until a client has logged text.
func (e *Env) AwaitLog(text string) {
	e.Helper()
	e.Eventually("the log says "+text, func() bool { return strings.Contains(e.log.String(), text) })
}

// AwaitStatus waits until c has the given status.
func (e *Env) AwaitStatus(c *recipes.Client, status recipes.Status) {
	e.Helper()
	e.Eventually("the client is "+string(status), func() bool { return c.State().Status == status })
}

// Eventually waits until condition holds.
func (e *Env) Eventually(what string, condition func() bool) {
	e.Helper()
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 20*time.Millisecond) {
		if deadline, _ := e.Ctx.Deadline(); time.Until(deadline) < time.Second {
			e.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Await waits until done closes.
func (e *Env) Await(what string, done <-chan struct{}) {
	e.Helper()
	select {
	case <-done:
	case <-e.Ctx.Done():
		e.Fatalf("gave up waiting until %s", what)
	}
}
