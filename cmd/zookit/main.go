// Command zookit runs a ZooKeeper server, looks inside one, and offers the
// recipes to shell scripts. docs/cli.md is its manual.
package main

import (
	"os"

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
	}
	addGroup(root, "Run a server:", servercmd.Commands()...)
	addGroup(root, "Look inside:", shell.Command(), recipecmd.InspectCommand())
	addGroup(root, "Use the recipes:", recipecmd.Commands()...)
	root.AddCommand(child.HelperCommands()...)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
