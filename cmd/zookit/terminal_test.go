//go:build unix

package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	. "github.com/zookit/zookit/internal/testenv"
)

// screen is a process on a terminal of its own.
type screen struct {
	*process
	keyboard *os.File
}

func (p *process) onTerminal() screen {
	keyboard, tty, err := pty.Open()
	Must(p, err)
	defer tty.Close()
	Must(p, pty.Setsize(tty, &pty.Winsize{Rows: 40, Cols: 200}))
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = tty, tty, tty
	p.cmd.Env, p.cmd.SysProcAttr.Setctty = append(p.cmd.Env, "TERM=xterm"), true
	Must(p, p.cmd.Start())
	go func() {
		defer close(p.done)
		defer keyboard.Close()
		_, _ = io.Copy(&p.stdout, keyboard) // it fails once the last process has left the terminal
		_ = p.cmd.Wait()
	}()
	p.Cleanup(func() { <-p.done })
	return screen{p, keyboard}
}

// after waits for pattern, and then types keys.
func (s screen) after(pattern, keys string) {
	s.Helper()
	s.says(pattern)
	_, err := s.keyboard.WriteString(keys)
	Must(s, err)
}

func TestTheShellOnATerminal(t *testing.T) {
	u, server := alone(t)
	u.typing("create /apple\ncreate '/apple/red core' seeds").ok("cli")
	s := u.command("cli").onTerminal()
	s.after(`\[zk: `+server.Addr()+`\(CONNECTED\) 0\] `, "crea\t/apt größe\r")
	s.after(`(?s)Created /apt.* 1\] `, "get /app\t")
	s.after(`get /apple`, "\t\r")
	s.after(`(?s)seeds.* 2\] `, "addauth digest me:hunter2\r")
	s.after(` 3\] `, "addauth digest\r")
	s.after(`not shown\): `, "you:swordfish\r")
	s.after(` 4\] `, "deleteall /apple")
	s.after(`deleteall /apple`, "\x03")
	s.after(`(?s)\^C.* 4\] `, "\x04")
	Equal(t, strings.Contains(s.exits(0).output(), "swordfish"), false)

	Equal(t, u.read(".zookit_history"), "create /apt größe\nget \"/apple/red core\"\n")
	info, err := os.Stat(u.path(".zookit_history"))
	Must(t, err)
	Equal(t, info.Mode().Perm(), 0o600)

	again := u.command("cli").onTerminal()
	again.after(` 0\] `, "\x1b[A\r")
	again.after(`(?s)seeds.* 1\] `, "close\r")
	again.after(`\(CLOSED\) 2\] `, "quit\r")
	again.exits(0)
}

func TestControlCharactersReachAPipeButNotATerminal(t *testing.T) {
	const data = "\x1b]0;title\a\r\u009b2J"
	u, _ := alone(t)
	u.ok("cli", "create", "/a", data)
	u.ok("queue", "put", "/q", data)
	Equal(t, u.ok("cli", "get", "/a"), data+"\n")
	for _, args := range [][]string{{"cli", "get", "/a"}, {"cli", "tree"}, {"config", "get", "/a"}, {"queue", "take", "/q"}} {
		if shown := u.command(args...).onTerminal().exits(0).output(); !strings.Contains(shown, `\x1b]0;title\x07\r\u009b2J`) {
			t.Errorf("%v showed %q", args, shown)
		}
	}
}

func TestACommandUnderALockCanUseTheTerminalAndGivesItBack(t *testing.T) {
	u, _ := alone(t)
	p := u.command()
	p.cmd.Path, p.cmd.Args = "/bin/sh", []string{"sh", "-c",
		`"$ZOOKIT" lock /l -- sh -c 'echo first; read a; echo "got $a"; read b; echo "got $b"'; echo then; read c; echo "got $c"`}
	s := p.onTerminal()
	s.after("first", "one\r")
	s.after("got one", "\x1a")
	s.after("not suspending", "two\r")
	s.after("(?s)got two.*then", "three\r")
	s.exits(0).says("got three")
}

func TestCtrlCReachesACommandUnderALock(t *testing.T) {
	u, _ := alone(t)
	s := u.command(under(`trap 'exit 9' INT; echo ready; `+idle, "lock", "/l")...).onTerminal()
	s.after("ready", "\x03")
	s.exits(9)
}
