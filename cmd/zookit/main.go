// Command zookit runs a ZooKeeper server.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:           "zookit",
		Short:         "A ZooKeeper server in one program",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand())
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "zookit:", err)
		os.Exit(1)
	}
}
