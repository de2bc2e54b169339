//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
)

// program is the test binary, which runs main in every process that the tests
// start, so that the race detector covers those too.
var program, _ = os.Executable()

func TestMain(m *testing.M) {
	const asProgram = "RUN_AS_ZOOKIT"
	if os.Getenv(asProgram) != "" {
		main()
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ZOO") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv(asProgram, "1")
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1 exitcode=99")
	Main(m)
}

// user runs the program in a directory of their own.
type user struct {
	*testing.T
	dir   string
	env   []string
	stdin io.Reader
}

func newUser(t *testing.T, env ...string) user {
	dir := t.TempDir()
	return user{T: t, dir: dir, env: append(env, "HOME="+dir, "ZOOKIT="+program, "TZ=UTC")}
}

// client is a user of the test's server, under its chroot.
func client(e *Env) user {
	_, err := e.Connect(e.Server.Addr).Create(e.Ctx, e.Chroot, nil)
	Must(e, err)
	return newUser(e.T, "ZOOKIT_SERVER="+e.Server.Addr+e.Chroot)
}

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

func (u user) typing(input string) user {
	u.stdin = strings.NewReader(input)
	return u
}

func (u user) read(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

func (u user) path(name string) string { return filepath.Join(u.dir, name) }

func (u user) write(name, text string) {
	u.Helper()
	Must(u, os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	Must(u, os.WriteFile(u.path(name), []byte(text), 0o600))
}

// configure writes conf/zoo.cfg for a server on a free port, and returns its address.
func (u user) configure(lines ...string) string {
	port := apachetest.FreePort()
	u.write("conf/zoo.cfg", fmt.Sprintf("dataDir=data\nclientPortAddress=127.0.0.1\nclientPort=%d\n%s", port, strings.Join(lines, "\n")))
	return fmt.Sprintf("127.0.0.1:%d", port)
}

func (u user) eventually(what string, condition func() bool) {
	u.Helper()
	for giveUp := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			u.Fatalf("gave up waiting until %s", what)
		}
	}
}

// process is one run of the program.
type process struct {
	user
	cmd            *exec.Cmd
	stdout, stderr Transcript
	done           chan struct{}
}

func (u user) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(u.Context(), Patience)
	u.Cleanup(cancel)
	p := &process{user: u, cmd: exec.CommandContext(ctx, program, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.WaitDelay = u.dir, append(os.Environ(), u.env...), 5*time.Second
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = u.stdin, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
	return p
}

func (p *process) launch() *process {
	p.Helper()
	Must(p, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	p.Cleanup(func() { <-p.done })
	return p
}

func (u user) start(args ...string) *process { return u.command(args...).launch() }

// ok runs the program, which must succeed, and returns its standard output.
func (u user) ok(args ...string) string {
	u.Helper()
	return u.start(args...).exits(0).stdout.String()
}

func (p *process) exits(status int) *process {
	p.Helper()
	if <-p.done; p.cmd.ProcessState.ExitCode() != status {
		p.Fatalf("%q ended with %v, want %d:\n%s", p.cmd.Args[1:], p.cmd.ProcessState, status, p.output())
	}
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// says waits for output that matches pattern, and returns the last group of the match.
func (p *process) says(pattern string) string {
	p.Helper()
	var match []string
	p.eventually(fmt.Sprintf("%q says %q", p.cmd.Args[1:], pattern), func() bool {
		ended := !p.running()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.output())
		return match != nil || ended
	})
	if match == nil {
		p.Fatalf("%q ended without saying %q:\n%s", p.cmd.Args[1:], pattern, p.output())
	}
	return match[len(match)-1]
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) signal(s os.Signal) *process {
	p.Helper()
	Must(p, p.cmd.Process.Signal(s))
	return p
}
