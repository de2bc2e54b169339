package fleet

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestMain(m *testing.M) { Main(m) }

// peer is another library's client. Its link shows what it waits for.
type peer struct {
	*Env
	link *Link
	call func(verb, kind, path string) (string, error)
}

// start runs a peer's program, with the servers as its last argument.
func start(e *Env, program ...string) *peer {
	e.Put("/tally", "0") // the peers need the chroot to exist
	l := e.Linked()
	cmd := exec.CommandContext(e.Ctx, program[0], append(program[1:], l.Addr()+e.Chroot)...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	Must(e, err)
	out, err := cmd.StdoutPipe()
	Must(e, err)
	Must(e, cmd.Start())
	e.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it by then
	answers := bufio.NewScanner(out)
	return &peer{e, l, func(verb, kind, path string) (string, error) {
		if fmt.Fprintln(in, verb, kind, path); !answers.Scan() {
			return "", fmt.Errorf("%s ended at %s %s %s", program[0], verb, kind, path)
		}
		return answers.Text(), nil
	}}
}

func (p *peer) do(verb, kind, path string) string {
	p.Helper()
	answer, err := p.call(verb, kind, path)
	Must(p, err)
	return answer
}

// blocked starts a call, and returns once the peer has set a watch under path.
func (p *peer) blocked(verb, kind, path string) *Future[string] {
	p.Helper()
	p.link.Forget()
	call := Go(p.Env, func() (string, error) { return p.call(verb, kind, path) })
	p.Eventually("the peer waits", func() bool {
		call.StillWaiting()
		return len(p.link.Seen(Match(Arms).Under(path))) > 0
	})
	return call
}

// ours is one way for zookit to take a lease.
type ours func(c *recipes.Client, path string) func(context.Context) (*recipes.Lease, error)

// excludes checks that each waits for the other.
func (p *peer) excludes(kind, path string, acquire ours) {
	p.Helper()
	lease, err := acquire(p.Admin, path)(p.Ctx)
	Must(p, err)
	theirs := p.blocked("acquire", kind, path)
	Must(p, lease.Release(p.Ctx))
	theirs.Value()
	p.holdsOff(kind, path, acquire)
}

// holdsOff checks that we wait until the peer releases what it holds.
func (p *peer) holdsOff(kind, path string, acquire ours) {
	p.Helper()
	l := p.Linked()
	waiter := Go(p.Env, func() (*recipes.Lease, error) { return acquire(l.Client, path)(p.Ctx) })
	p.Eventually("we wait", func() bool {
		waiter.StillWaiting()
		return len(l.Seen(Arms)) > 1 // our own node, and then what blocks it
	})
	l.Flush()
	waiter.StillWaiting()
	p.do("release", kind, path)
	Must(p, waiter.Value().Release(p.Ctx))
}

// admits checks that each enters beside the other.
func (p *peer) admits(kind, path string, acquire ours) {
	p.Helper()
	before, err := acquire(p.Admin, path)(p.Ctx)
	Must(p, err)
	p.do("acquire", kind, path)
	after, err := acquire(p.Admin, path)(p.Ctx)
	Must(p, err)
	p.do("release", kind, path)
	Must(p, before.Release(p.Ctx))
	Must(p, after.Release(p.Ctx))
}

// contends has the peer and a long line of ours raise one number, which only the lock guards.
func (p *peer) contends(kind, path string, acquire ours) {
	p.Helper()
	const workers, turns = 40, 4
	p.Put("/tally", "0")
	var ourTurns []*Future[struct{}]
	for range workers {
		ourTurns = append(ourTurns, Start(p.Env, func() (err error) {
			for i := 0; i < turns && err == nil; i++ {
				err = p.raise(acquire(p.Admin, path))
			}
			return err
		}))
	}
	for range 2 * turns {
		p.do("raise", kind, path)
	}
	for _, f := range ourTurns {
		f.Value()
	}
	Equal(p, p.Data("/tally"), strconv.Itoa((workers+2)*turns))
}

func (p *peer) raise(acquire func(context.Context) (*recipes.Lease, error)) error {
	lease, err := acquire(p.Ctx)
	if err != nil {
		return err
	}
	defer lease.Release(p.Ctx)
	data, _, err := p.Admin.Get(p.Ctx, "/tally")
	if n, _ := strconv.Atoi(string(data)); err == nil {
		_, err = p.Admin.Set(p.Ctx, "/tally", []byte(strconv.Itoa(n+1)), recipes.AnyVersion)
	}
	return err
}
