package child

import (
	"fmt"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"github.com/spf13/cobra"
	"golang.org/x/sys/windows"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
)

var passedOn = []os.Signal{os.Interrupt}

// group is a job, whose processes Windows ends when we close it or are killed.
type group struct {
	job    windows.Handle
	exited chan exit.Status
	reaped chan struct{}
}

func startGroup(cmd *exec.Cmd, _ Lease, _ time.Duration) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("make a job for the command: %w", err)
	}
	if err := cmd.Start(); err != nil {
		_ = windows.CloseHandle(job)
		return nil, cannotRun(err)
	}
	g := &group{job, make(chan exit.Status, 1), make(chan struct{})}
	if err = g.enrol(cmd.Process); err != nil {
		_ = cmd.Process.Kill()
	}
	go func() {
		defer close(g.reaped)
		_ = cmd.Wait() // the status says it all
		g.exited <- exit.Status(cmd.ProcessState.ExitCode())
	}()
	if err != nil {
		g.stop()
		return nil, fmt.Errorf("put the command in a job: %w", err)
	}
	return g, nil
}

func (g *group) enrol(process *os.Process) (err error) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	if noHandle := process.WithHandle(func(handle uintptr) {
		err = windows.AssignProcessToJobObject(g.job, windows.Handle(handle))
	}); noHandle != nil {
		return noHandle
	}
	return err
}

// signal has nothing to do: the console sends Ctrl-C to the command as well.
func (g *group) signal(os.Signal) {}

// tend reads the lease's clocks, which ends it promptly after a suspend.
func (g *group) tend(lease Lease) { lease.ValidUntil() }

func (g *group) stop() {
	_ = windows.TerminateJobObject(g.job, uint32(exit.LeaseLost))
	_ = windows.CloseHandle(g.job)
	<-g.reaped
}

// HelperCommands returns the hidden commands that Run starts this program with.
func HelperCommands() []*cobra.Command { return nil }
