package recipecmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/child"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

// work is the user's command after --.
type work struct {
	*invocation
	grace time.Duration
}

// workCommand is clientCommand for one that takes n arguments and then a command of the user's.
func workCommand(cmd *cobra.Command, n int, required bool, run func(context.Context, work) error) *cobra.Command {
	grace := cmd.Flags().Duration("grace", 0, "the time from SIGTERM to SIGKILL when the command must stop (default 7.5% of the session timeout)")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if (dash == n && len(args) > n) || (dash < 0 && len(args) == n && !required) {
			return nil
		}
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (a command and its flags go after --)", err)
	})
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		if most := in.flags.SessionTimeout / 4; *grace < 0 || *grace > most {
			return exit.Usage.Errorf("--grace must be from 0 to %v, a quarter of --session-timeout, or the command could outlive its lease", most)
		}
		if in.args, in.program = in.args[:n], in.args[n:]; len(in.program) > 0 {
			if err := child.Find(in.program[0]); err != nil {
				return err
			}
		}
		return run(ctx, work{in, *grace})
	})
}

// A lease ends a margin before another can be granted: a tenth of the session
// timeout, unless more is asked for. The grace is three quarters of that, which
// leaves the rest for SIGKILL.

func (w work) open(ctx context.Context) error {
	return w.dial(ctx, recipes.WithLeaseMargin(w.grace/3*4))
}

func (w work) command(env ...string) child.Command {
	grace := w.grace
	if grace == 0 {
		grace = w.client.State().SessionTimeout / 10 * 3 / 4
	}
	return child.Command{Args: w.program, Env: env, Grace: grace}
}

// under runs the command, and releases the lease only when all its processes have gone.
func (w work) under(ctx context.Context, lease *recipes.Lease) error {
	err := w.command("ZOOKIT_PATH="+w.args[0], fmt.Sprint("ZOOKIT_FENCING_TOKEN=", lease.Token())).Run(ctx, lease)
	ctx, cancel := w.windUp(ctx)
	defer cancel()
	_ = lease.Release(ctx) // the end of the session removes the node in any case
	return err
}

// windUp bounds a call that follows the command, and that a signal must not cut short.
func (w work) windUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), w.client.State().SessionTimeout)
}
