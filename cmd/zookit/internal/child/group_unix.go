//go:build unix

package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
)

var passedOn = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGTSTP}

// group is a command's process group.
type group struct {
	id     int
	grace  time.Duration
	exited chan exit.Status
	guard  *guard

	wantsTerminal atomic.Bool
	lentTerminal  bool
}

func startGroup(cmd *exec.Cmd, lease Lease, grace time.Duration) (*group, error) {
	guard, err := startGuard(grace)
	if err != nil {
		return nil, fmt.Errorf("start the process that guards the command: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		guard.dismiss(false)
		return nil, cannotRun(err)
	}
	g := &group{id: cmd.Process.Pid, grace: grace, exited: make(chan exit.Status, 1), guard: guard}
	g.tend(lease)
	_ = cmd.Process.Release() // its Wait would not report a stop
	go g.reap()
	return g, nil
}

func (g *group) reap() {
	for {
		var status unix.WaitStatus
		switch _, err := unix.Wait4(g.id, &status, unix.WUNTRACED, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			g.exited <- exit.NotRun
			return
		case status.Exited():
			g.exited <- exit.Status(status.ExitStatus())
			return
		case status.Signaled():
			g.exited <- exit.Signalled + exit.Status(status.Signal())
			return
		case status.StopSignal() == unix.SIGTSTP:
			g.signal(unix.SIGTSTP)
		case status.StopSignal() == unix.SIGTTIN || status.StopSignal() == unix.SIGTTOU:
			g.wantsTerminal.Store(true)
		}
	}
}

func (g *group) signal(s os.Signal) {
	if s == unix.SIGTSTP {
		fmt.Fprintln(os.Stderr, "zookit: not suspending the command, since others may be waiting for it; Ctrl-C ends it")
		s = unix.SIGCONT
	}
	send(g.id, s.(syscall.Signal))
}

// tend puts off the guard's deadline. It also lends the terminal, but only to a
// command that has tried to use it, so that a pager behind a pipe keeps it.
func (g *group) tend(lease Lease) {
	g.guard.allow(g.id, lease)
	if g.wantsTerminal.Load() && passTerminal(unix.Getpgrp(), g.id) {
		g.wantsTerminal.Store(false)
		g.lentTerminal = true
		send(g.id, unix.SIGCONT)
	}
}

func (g *group) stop() {
	stopGroup(g.id, g.grace)
	g.guard.dismiss(g.lentTerminal)
}

// send also wakes the group, since a stopped process handles no signal.
func send(group int, s syscall.Signal) {
	_ = unix.Kill(-group, s) // it fails once the group is gone
	_ = unix.Kill(-group, unix.SIGCONT)
}

// stopGroup returns when the group is empty, or has been killed.
func stopGroup(group int, grace time.Duration) {
	if send(group, unix.SIGTERM); !emptiesWithin(group, grace) {
		send(group, unix.SIGKILL)
		emptiesWithin(group, grace/4) // zombies that nobody reaps would keep it for ever
	}
}

func emptiesWithin(group int, limit time.Duration) bool {
	for giveUp := time.Now().Add(limit); !errors.Is(unix.Kill(-group, 0), unix.ESRCH); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

// passTerminal makes to the foreground group, if from is that now.
func passTerminal(from, to int) bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	foreground, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	return err == nil && foreground == from && unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, to) == nil
}
