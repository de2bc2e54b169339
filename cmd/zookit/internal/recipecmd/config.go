package recipecmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/config"
)

func configCommand() *cobra.Command {
	cmd := parent("config", "Read, publish or follow a value", configGetCommand(), configSetCommand(), configWatchCommand())
	cmd.Example = "  zookit config set /app/limit 50\n  zookit config watch /app/limit"
	return cmd
}

func configGetCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "get [flags] PATH",
		Short:   "Print a value, byte for byte",
		Long:    "Print the value at PATH, byte for byte. The status is 66 if there is none.",
		Example: "  zookit config get /app/settings > settings.json",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, in *invocation) error {
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		value, err := config.Watch[[]byte](ctx, in.client, in.args[0])
		if err != nil {
			return err
		}
		defer value.Close()
		return in.printData(value.Load())
	})
}

func configSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set [flags] PATH [VALUE]",
		Short: "Publish a value",
		Long: `Publish VALUE, or else standard input, making the node and its parents if need
be. Empty input is refused, since it is how a failed pipeline looks; give '' for
an empty value. Put -- before a value that starts with a dash.`,
		Example: "  zookit config set /app/limit 50\n  zookit config set --check-json /app/settings < settings.json",
		Args:    cobra.RangeArgs(1, 2),
	}
	checkJSON := cmd.Flags().Bool("check-json", false, "refuse a value that is not JSON")
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		values, err := in.values(ctx)
		if err != nil {
			return err
		}
		value := values[0]
		if *checkJSON { // the SDK's readers pass over a byte-order mark too
			if err := json.Unmarshal(bytes.TrimPrefix(value, []byte("\ufeff")), new(json.RawMessage)); err != nil {
				return fmt.Errorf("the value is not JSON: %w", err)
			}
		}
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		return config.Set(ctx, in.client, in.args[0], value)
	})
}

// values returns the arguments after the path or, if there are none, standard input.
func (in *invocation) values(ctx context.Context) (values [][]byte, _ error) {
	for _, arg := range in.args[1:] {
		if arg == "-" && in.ArgsLenAtDash() < 0 {
			return nil, exit.Usage.Errorf("to read standard input, give no value; to store a dash, put -- before it")
		}
		values = append(values, []byte(arg))
	}
	if len(values) > 0 {
		return values, nil
	}
	data, err := exit.UnlessEnded(ctx, in.readInput)
	if err == nil && len(data) == 0 {
		err = exit.Usage.Errorf("standard input is empty, and no value is given")
	}
	return [][]byte{data}, err
}

func configWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [flags] PATH",
		Short: "Print a value, and again at each change",
		Long: `Print the value at PATH and then each later one, each followed by a newline,
until SIGTERM or Ctrl-C. Quick changes may be merged. It outlasts outages.`,
		Example: "  zookit config watch /app/limit | while read -r limit; do ./apply \"$limit\"; done",
		Args:    cobra.ExactArgs(1),
	}
	fallback := cmd.Flags().String("default", "", "the `value` to start with if the node does not exist yet")
	asJSON := cmd.Flags().Bool("json", false, `print each value on one line, as {"data": ...}`)
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		var opts []config.Option[[]byte]
		if cmd.Flags().Changed("default") {
			opts = append(opts, config.WithDefault([]byte(*fallback)))
		}
		if err := in.dial(ctx); err != nil {
			return err
		}
		value, err := config.Watch(ctx, in.client, in.args[0], opts...)
		if err != nil {
			return err
		}
		defer value.Close()
		for data := range value.Changes(ctx) {
			if *asJSON {
				err = display.JSON(in.OutOrStdout(), display.DataOf(data))
			} else {
				_, err = fmt.Fprintf(in.OutOrStdout(), "%s\n", bytes.TrimSuffix(data, []byte("\n")))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
