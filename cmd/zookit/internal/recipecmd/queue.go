package recipecmd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/connect"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
)

func queueCommand() *cobra.Command {
	cmd := parent("queue", "Put items in a queue, and take them", queuePutCommand(), queueTakeCommand(), queueLenCommand())
	cmd.Example = "  zookit queue put /jobs a.png b.png\n  zookit queue take /jobs -- xargs ./resize"
	return cmd
}

func queuePutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put [flags] PATH [ITEM...]",
		Short: "Add items, all or none",
		Long: `Add each ITEM, or else standard input as one item. All are added or none, so
together they must fit in a request, about 1 MiB.`,
		Example: "  zookit queue put /jobs a.png b.png\n  ls *.png | zookit queue put --lines /jobs",
		Args:    cobra.MinimumNArgs(1),
	}
	lines := cmd.Flags().Bool("lines", false, "make an item of each line that is not empty")
	priority := cmd.Flags().Uint8("priority", 0, "from 0 to 255; the higher is taken first")
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		items, err := in.values(ctx)
		if err != nil {
			return err
		}
		if *lines {
			if items, err = splitLines(bytes.Join(items, []byte("\n"))); err != nil {
				return err
			}
		}
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		return queue.New(in.client, in.args[0]).PutPriority(ctx, queue.Priority(*priority), items...)
	})
}

func splitLines(text []byte) (items [][]byte, _ error) {
	lines := bufio.NewScanner(connect.Text(bytes.NewReader(text)))
	for lines.Buffer(nil, 2*len(text)+1); lines.Scan(); {
		if len(lines.Bytes()) > 0 {
			items = append(items, bytes.Clone(lines.Bytes()))
		}
	}
	return items, lines.Err()
}

func queueTakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "take [flags] PATH [-- command [argument...]]",
		Short: "Wait for an item, and print it or hand it to a command",
		Long: `Wait for an item. With a command, give it the item on standard input, with
$ZOOKIT_ITEM_ID and $ZOOKIT_ITEM_ATTEMPT, and exit with its status: the item is
removed if that is 0, and otherwise goes back. The command is stopped if the
claim is lost, as under 'zookit lock'.

Without a command, print the item and then remove it.`,
		Example: "  while :; do zookit queue take --max-attempts 3 /jobs -- xargs ./resize; done\n  item=$(zookit queue take --timeout 0 /jobs)",
	}
	var timeout patience
	cmd.Flags().Var(&timeout, "timeout", "exit with status 75 if no item comes in this time; 0 tries once (default: wait)")
	attempts := cmd.Flags().Uint16("max-attempts", 0, "move an item that has failed this often to the queue PATH/dead (default: no limit)")
	return workCommand(cmd, 1, false, func(ctx context.Context, w work) error {
		if err := w.open(ctx); err != nil {
			return err
		}
		q := queue.New(w.client, w.args[0], queue.WithMaxAttempts(int(*attempts)))
		item, err := waitFor(ctx, timeout, q.Take, q.TryTake, queue.ErrEmpty, "the queue "+w.args[0]+" has no item ready")
		if err != nil {
			return err
		}
		return w.settle(ctx, item, w.consume(ctx, item))
	})
}

func (w work) consume(ctx context.Context, item *queue.Item) error {
	if len(w.program) == 0 {
		return w.printData(item.Data)
	}
	command := w.command("ZOOKIT_PATH="+w.args[0], "ZOOKIT_ITEM_ID="+item.ID, fmt.Sprint("ZOOKIT_ITEM_ATTEMPT=", item.Attempt))
	command.Input = append([]byte{}, item.Data...)
	return command.Run(ctx, item)
}

// settle removes the item if it was handled, and otherwise puts it back.
func (w work) settle(ctx context.Context, item *queue.Item, failure error) error {
	ctx, cancel := w.windUp(ctx)
	defer cancel()
	if failure != nil {
		_ = item.Nack(ctx) // the end of the session would do it too
		return failure
	}
	err := item.Ack(ctx)
	if err != nil && !errors.Is(err, recipes.ErrOutcomeUnknown) {
		return fmt.Errorf("the item was handled, but will be delivered again: %w", err)
	}
	return err
}

func queueLenCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "len [flags] PATH",
		Short:   "Count the items, including those being worked on",
		Example: "  zookit queue len /jobs",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, in *invocation) error {
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		n, err := queue.New(in.client, in.args[0]).Len(ctx)
		if err == nil {
			_, err = fmt.Fprintln(in.OutOrStdout(), n)
		}
		return err
	})
}
