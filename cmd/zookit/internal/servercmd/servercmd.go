// Package servercmd holds the commands that run a server and look after it, in
// the manner of zkServer.sh.
package servercmd

import "github.com/spf13/cobra"

// Commands returns the commands, in the order of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		devCommand(), serveCommand(), startCommand(), stopCommand(), restartCommand(), statusCommand(), backupCommand(), restoreCommand(),
	}
}
