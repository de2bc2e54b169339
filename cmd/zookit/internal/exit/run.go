package exit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
)

// Run executes the command line, reports any error, and returns the exit status.
func Run(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(display.Guard(os.Stdout))
	root.SetErr(display.Guard(os.Stderr))
	understood := false
	beforeEach(root, func() { understood = true })

	cmd, err := root.ExecuteC()
	if err != nil && !understood {
		err = Usage.Errorf("%w", err)
	}
	status, advice := Judge(err)
	if err == nil || errors.Is(err, status) {
		return int(status)
	}
	if status == Usage {
		advice = fmt.Sprintf("Run '%s --help' for examples.", cmd.CommandPath())
	}
	fmt.Fprintln(root.ErrOrStderr(), strings.TrimSpace("zookit: "+Message(err)+"\n"+advice))
	return int(status)
}

// Message is the text of err, without the name that the SDK puts before its own.
func Message(err error) string {
	return strings.TrimSpace(strings.ReplaceAll(err.Error(), "zookit: ", ""))
}

// beforeEach calls note when cobra has accepted a command's flags and arguments.
func beforeEach(cmd *cobra.Command, note func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			note()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		beforeEach(sub, note)
	}
}

// OnSignal returns a context that Ctrl-C and SIGTERM end, with the [Status] that
// a shell would report as its cause. A second signal has its usual effect.
func OnSignal(parent context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(Signalled + Status(s.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Interrupted returns the cause of ctx in place of an err that only says that ctx has ended.
func Interrupted(ctx context.Context, err error) error {
	if status, _ := Judge(err); ctx.Err() != nil && errors.Is(err, ctx.Err()) && status != OutcomeUnknown {
		return context.Cause(ctx)
	}
	return err
}

// UnlessEnded abandons a read that nothing can interrupt, such as one of standard
// input, when ctx ends. The program must end soon after.
func UnlessEnded[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
