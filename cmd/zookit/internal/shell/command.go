// Package shell is zookit cli, which has the commands, flags and output of
// Apache ZooKeeper's zkCli.sh.
package shell

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
)

// Command returns zookit cli.
func Command() *cobra.Command {
	s := &shell{}
	cmd := &cobra.Command{
		Use:                   "cli [-server host:port] [flags] [command]",
		DisableFlagsInUseLine: true,
		Short:                 "Look at nodes and change them, as with zkCli.sh",
		Long: `Run one command, or a script from standard input, or, on a terminal, a shell
with history and completion. As in zkCli.sh, flags may have a single dash, and
-timeout is the session timeout in milliseconds.

` + strings.TrimSpace(helpText()),
		Example: `  zookit cli
  zookit cli -server zk1:2181 tree /app
  zookit cli --json get /app/config | jq .stat.version
  zookit cli --fail-fast < setup.zk`,
		DisableFlagParsing: true,
		ValidArgsFunction:  s.completeArguments,
		RunE:               s.main,
	}
	s.flags.AddTo(cmd.Flags())
	cmd.Flags().BoolVar(&s.json, "json", false, "print one line of JSON for each command and event")
	cmd.Flags().BoolVar(&s.failFast, "fail-fast", false, "end a script at its first failure")
	cmd.Flags().Bool("waitforconnection", true, "")
	cmd.Flags().Lookup("waitforconnection").Hidden = true
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (s *shell) main(cmd *cobra.Command, args []string) error {
	args, err := parseOwnFlags(cmd, args)
	if help, _ := cmd.Flags().GetBool("help"); help {
		return cmd.Help()
	} else if err != nil {
		return exit.Usage.Errorf("%w", err)
	}
	s.out, s.log = cmd.OutOrStdout(), cmd.ErrOrStderr()
	s.watches = newWatches(s.announce)
	defer s.disconnect()
	if len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())) && display.IsTerminal(s.out) {
		return s.interact(cmd.Context())
	}

	ctx, release := exit.OnSignal(cmd.Context())
	defer release()
	if len(args) == 0 {
		return s.runScript(ctx, cmd.InOrStdin())
	}
	words := make([]word, len(args))
	for i, arg := range args {
		words[i].text = arg
	}
	return s.run(ctx, words).OrNil()
}

// parseOwnFlags takes the flags before the command, and returns the command.
func parseOwnFlags(cmd *cobra.Command, args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if args[i] == "-timeout" && i+1 < len(args) {
			name, args[i] = "session-timeout", "--session-timeout"
			if _, err := strconv.Atoi(args[i+1]); err == nil {
				args[i+1] += "ms"
			}
		}
		if len(name) > 1 {
			args[i] = "--" + strings.TrimLeft(args[i], "-")
		}
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++
		}
	}
	err := cmd.Flags().Parse(args)
	return cmd.Flags().Args(), err
}

func (s *shell) completeArguments(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch args, err := parseOwnFlags(cmd, args); {
	case err != nil || strings.HasPrefix(typed, "-"):
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) == 0:
		return commandNames(typed), cobra.ShellCompDirectiveNoFileComp
	}
	return s.flags.CompletePath(cmd.Context(), typed)
}
