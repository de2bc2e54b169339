// Command zookit runs a ZooKeeper server, looks inside one, and offers the
// recipes to shell scripts. docs/cli.md is its manual.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/child"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/cmd/zookit/internal/recipecmd"
	"github.com/zookit/zookit/cmd/zookit/internal/servercmd"
	"github.com/zookit/zookit/cmd/zookit/internal/shell"
)

func main() { os.Exit(exit.Run(rootCommand())) }

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "zookit",
		Short: "A ZooKeeper server, its shell and its recipes in one program",
		Long: `zookit is a ZooKeeper server, its shell and its recipes in one program. The
client commands work on Apache ZooKeeper too. They use localhost:2181, or what
--server or $ZOOKIT_SERVER names.

Exit status: 0 done, 1 failed, 64 bad usage, 66 no such node, 69 no server,
74 a write's outcome is unknown, 75 --timeout passed, 76 lease lost, 77 denied.
A command that runs one of yours exits with that one's status.`,
		Example: `  zookit dev --nodes 3                         # an ensemble to try things on
  zookit lock /locks/nightly -- ./report.sh    # one at a time, on any machine
  zookit inspect /locks/nightly                # who holds it, and who waits
  zookit cli tree /`,
		Version: version(),
	}
	addGroup(root, "Run a server:", servercmd.Commands()...)
	addGroup(root, "Look inside:", shell.Command(), recipecmd.InspectCommand())
	addGroup(root, "Use the recipes:", recipecmd.Commands()...)
	root.AddCommand(child.HelperCommands()...)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "zookit version", root.Version) },
	})
	return root
}

// version is the one that the go command has stamped: a tag, or one made from the commit.
func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return fmt.Sprintf("%s %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
