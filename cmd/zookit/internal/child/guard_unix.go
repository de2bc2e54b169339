//go:build unix

package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

// guard is a second process of this program, in a group of its own. If we are
// killed or frozen, our session expires and the lease passes on, so the guard
// stops the command when our orders end, or stop coming.
type guard struct {
	process *exec.Cmd
	orders  *os.File
	grace   time.Duration
}

// order lets a group run until a reading of the monotonic clock. Group 0 dismisses the guard.
type order struct {
	group    int
	deadline time.Duration
}

const guardName = "guard-command"

// monotonic is the same in every process, so an order is right however late it is read.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every system has this clock
	return time.Duration(now.Nano())
}

func startGuard(grace time.Duration) (*guard, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd := exec.Command(program, guardName, fmt.Sprint("--grace=", grace), fmt.Sprint("--home=", unix.Getpgrp()))
	cmd.Stdin, cmd.SysProcAttr = r, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = w.Close()
		return nil, err
	}
	return &guard{cmd, w, grace}, nil
}

func (g *guard) allow(group int, lease Lease) {
	now := monotonic() // read first, so that a pause here brings the deadline nearer
	left := max(time.Until(lease.ValidUntil()), 0)
	g.give(order{group, now + left + g.grace})
}

// give never blocks for long: without its guard the command still has us.
func (g *guard) give(o order) {
	_ = g.orders.SetWriteDeadline(time.Now().Add(time.Second / 50))
	fmt.Fprintln(g.orders, o.group, int64(o.deadline))
}

// dismiss ends the guard. Taking the terminal back means ignoring SIGTTOU, which
// our later commands would inherit, so that is left to the guard.
func (g *guard) dismiss(lentTerminal bool) {
	g.give(order{})
	if _ = g.orders.Close(); !lentTerminal {
		_ = g.process.Process.Kill()
	}
	_ = g.process.Wait()
}

// HelperCommands returns the hidden commands that Run starts this program with.
func HelperCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: guardName, Hidden: true, Args: cobra.NoArgs}
	grace := cmd.Flags().Duration("grace", 0, "")
	home := cmd.Flags().Int("home", 0, "the group to which the terminal goes back")
	cmd.Run = func(cmd *cobra.Command, _ []string) {
		signal.Ignore(append(passedOn, unix.SIGTTOU)...)
		if group := stand(readOrders(cmd.InOrStdin()), *grace); group != 0 {
			passTerminal(group, *home)
		}
	}
	return []*cobra.Command{cmd}
}

func readOrders(input io.Reader) <-chan order {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for lines := bufio.NewReader(input); ; {
			var o order
			if _, err := fmt.Fscanln(lines, &o.group, &o.deadline); err != nil {
				return
			}
			orders <- o
		}
	}()
	return orders
}

// stand returns the group that it has guarded, or 0.
func stand(orders <-chan order, grace time.Duration) (group int) {
	var current order
	var overdue <-chan time.Time
	for {
		select {
		case next, alive := <-orders:
			if !alive && current.group > 1 {
				stopGroup(current.group, min(grace, current.deadline-monotonic()))
			}
			if next.group <= 1 {
				return current.group
			}
			// If the guard itself was held up, a later order is right behind this one.
			current, overdue = next, time.After(max(next.deadline-monotonic(), grace/8))
		case <-overdue:
			send(current.group, unix.SIGKILL)
			return current.group
		}
	}
}
