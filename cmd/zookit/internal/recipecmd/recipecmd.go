// Package recipecmd holds the commands that bring the SDK's recipes to shell scripts.
package recipecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/connect"
	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

// Commands returns the commands, in the order of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{lockCommand(), electCommand(), registerCommand(), servicesCommand(), configCommand(), queueCommand()}
}

// invocation is one run of a command.
type invocation struct {
	*cobra.Command
	flags   connect.Flags
	args    []string // before any --
	program []string // after it
	client  *recipes.Client
}

// clientCommand gives cmd the connection flags, and has it call run with a context that a signal ends.
func clientCommand(cmd *cobra.Command, run func(context.Context, *invocation) error) *cobra.Command {
	in := &invocation{Command: cmd}
	in.flags.AddTo(cmd.Flags())
	cmd.Flags().SortFlags, cmd.DisableFlagsInUseLine = false, true
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return in.flags.CompletePath(cmd.Context(), typed)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, release := exit.OnSignal(cmd.Context())
		defer release()
		in.args = args
		err := exit.Interrupted(ctx, run(ctx, in))
		if in.client != nil {
			_ = in.client.Close() // it fails only for work under Do or Run
		}
		if _, own := errors.AsType[exit.Status](err); len(in.program) > 0 && !own {
			if status, _ := exit.Judge(err); status == exit.Failed {
				return exit.NotRun.Errorf("%w", err)
			}
		}
		return err
	}
	return cmd
}

// dial is for a command that sits out outages, and dialBriefly for one that should end instead.
func (in *invocation) dial(ctx context.Context, opts ...recipes.Option) (err error) {
	in.client, err = in.flags.Dial(ctx, in.ErrOrStderr(), opts...)
	return err
}

func (in *invocation) dialBriefly(ctx context.Context) error {
	return in.dial(ctx, in.flags.Impatient())
}

// note tells the user of progress, but not a log that cron would mail.
func (in *invocation) note(format string, args ...any) {
	if w := in.ErrOrStderr(); display.IsTerminal(w) {
		fmt.Fprintf(w, "zookit: "+format+"\n", args...)
	}
}

// printData gives a pipe the exact bytes, and on a terminal ends the line.
func (in *invocation) printData(data []byte) error {
	w := in.OutOrStdout()
	if display.IsTerminal(w) && len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(slices.Clip(data), '\n')
	}
	_, err := w.Write(data)
	return err
}

// readInput refuses what no request could hold, without reading all of it.
func (in *invocation) readInput() ([]byte, error) {
	const limit = 1 << 20
	data, err := io.ReadAll(io.LimitReader(in.InOrStdin(), limit+1))
	if len(data) > limit {
		return nil, fmt.Errorf("standard input: %w", recipes.ErrTooLarge)
	}
	return data, err
}

// patience is the flag --timeout.
type patience struct {
	limit time.Duration
	given bool
}

func (p *patience) Type() string { return "duration" }

func (p *patience) String() string {
	if !p.given {
		return ""
	}
	return p.limit.String()
}

func (p *patience) Set(text string) (err error) {
	if p.limit, err = time.ParseDuration(text); err != nil || p.limit < 0 {
		return errors.New("want a time with its unit, such as 30s or 5m")
	}
	p.given = true
	return nil
}

// waitFor calls wait within the limit or, if that is zero, try. It ends with the
// status TimedOut if the time runs out or try fails with busy.
func waitFor[T any](ctx context.Context, p patience, wait, try func(context.Context) (T, error), busy error, complaint string) (T, error) {
	if !p.given {
		return wait(ctx)
	}
	const oneTry = 10 * time.Second
	if p.limit == 0 {
		wait = try
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(p.limit, oneTry))
	defer cancel()
	got, err := wait(ctx)
	switch {
	case errors.Is(err, busy):
		err = exit.TimedOut.Errorf("%s", complaint)
	case !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, recipes.ErrDisconnected):
	case p.limit == 0:
		err = fmt.Errorf("%w: no answer came in %v", recipes.ErrDisconnected, oneTry)
	default:
		err = exit.TimedOut.Errorf("%s after %v", complaint, p.limit)
	}
	return got, err
}

// parent is a command that only holds others.
func parent(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
		return exit.Usage
	}
	cmd.AddCommand(commands...)
	return cmd
}
