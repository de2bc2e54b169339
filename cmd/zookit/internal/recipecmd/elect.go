package recipecmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/recipes"
)

func electCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "elect [flags] PATH -- command [argument...]",
		Short: "Run a command while this process is the leader",
		Long: `Stand in the election at PATH, and run the command once elected, with its
fencing token in $ZOOKIT_FENCING_TOKEN. When the command ends, resign and exit
with its status.

If leadership is lost, the command is stopped as under 'zookit lock', and runs
anew when this process is next elected.`,
		Example: "  zookit elect /leaders/scheduler -- ./scheduler\n  zookit elect --id node-2 --once /leaders/db -- ./promote.sh",
	}
	id := cmd.Flags().String("id", "", "the `name` to stand under (default: host and process ID)")
	once := cmd.Flags().Bool("once", false, "exit with status 76 on losing leadership, rather than stand again")
	return workCommand(cmd, 1, true, func(ctx context.Context, w work) error {
		if *id == "" {
			*id = thisProcess()
		}
		if err := w.open(ctx); err != nil {
			return err
		}
		for e := election.New(w.client, w.args[0]); ; {
			w.note("standing as %q", *id)
			lease, err := e.Campaign(ctx, *id)
			if err != nil {
				return err
			}
			w.note("leading, with fencing token %d", lease.Token())
			if err = w.under(ctx, lease); *once || !errors.Is(err, recipes.ErrLeaseLost) {
				return err
			}
			fmt.Fprintf(w.ErrOrStderr(), "zookit: %s; standing again\n", exit.Message(err))
		}
	})
}
