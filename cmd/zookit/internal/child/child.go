// Package child runs a user's command for no longer than a lease lasts.
//
// The command leads a process group, or on Windows is in a job. The whole group
// is stopped before Run returns, and also if this process is killed or frozen.
// A process that leaves the group is beyond reach: only the fencing token stops it.
package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
)

// Lease is what a command runs under.
type Lease interface {
	Context() context.Context
	ValidUntil() time.Time
}

// Command is a user's command, with this process's standard files and environment.
type Command struct {
	Args  []string
	Env   []string      // added to the environment
	Input []byte        // if not nil, its standard input
	Grace time.Duration // between SIGTERM and SIGKILL
}

// Find fails as a shell would if there is no such program, so that nobody waits for a lock in vain.
func Find(program string) error {
	_, err := exec.LookPath(program)
	return cannotRun(err)
}

func cannotRun(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return exit.NotFound.Errorf("%w", err)
	}
	return exit.CannotExecute.Errorf("%w", err)
}

// Run returns the command's own status as an [exit.Status], or the reason why the
// lease, which may be nil, ended first. Signals are passed on to the group, so
// ctx can only keep the command from starting.
func (c Command) Run(ctx context.Context, lease Lease) error {
	signals := make(chan os.Signal, 8)
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if lease == nil {
		lease = endless{}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if lease.ValidUntil().IsZero() {
		return context.Cause(lease.Context())
	}

	g, err := c.start(lease)
	if err != nil {
		return err
	}
	status := g.supervise(lease, signals)
	lost := lease.ValidUntil().IsZero()
	g.stop()
	if lost {
		return fmt.Errorf("stopped %s: %w", c.Args[0], context.Cause(lease.Context()))
	}
	return status.OrNil()
}

func (c Command) start(lease Lease) (*group, error) {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.Env...), os.Stdin, os.Stdout, os.Stderr
	if c.Input != nil {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		cmd.Stdin = r
		go func() {
			defer w.Close()
			_, _ = w.Write(c.Input) // the command need not read it
		}()
	}
	return startGroup(cmd, lease, c.Grace)
}

// supervise returns when the command or the lease has ended.
func (g *group) supervise(lease Lease, signals <-chan os.Signal) exit.Status {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case status := <-g.exited:
			return status
		case <-lease.Context().Done():
			return exit.LeaseLost
		case s := <-signals:
			g.signal(s)
		case <-ticker.C:
			g.tend(lease)
		}
	}
}

type endless struct{}

func (endless) Context() context.Context { return context.Background() }
func (endless) ValidUntil() time.Time    { return time.Now().AddDate(100, 0, 0) }
