//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	Must(t, err)
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Hidden || cmd.Name() == "version" {
			return
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(string(manual), cmd.CommandPath()) {
			t.Errorf("%s lacks an example, or is not in the manual", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !regexp.MustCompile(`--`+flag.Name+`[^-\w]`).Match(manual) {
				t.Errorf("%s --%s is not in the manual", cmd.CommandPath(), flag.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}

func TestHelpVersionAndMistakes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start().exits(0).says("(?s)Examples:.*Run a server:.*Use the recipes:")
	u.start("cli", "-h").exits(0).says(`(?s)deleteall path.*"localhost:2181"`)
	u.start("--version").exits(0).says(`^zookit version \S+ go1\S+ \w+/\w+\n$`)
	Equal(t, u.ok("version"), u.ok("--version"))
	u.start("lokc").exits(64).says("(?s)Did you mean.*lock")
	u.start("queue").exits(64).says("take")
	u.start("queue", "pop").exits(64).says("zookit queue --help")
	u.start("cli", "-port", "1").exits(64).says("zookit cli --help")
	u.start("status", "--server", "").exits(64)
	u.start("serve", "none.cfg").exits(1).says("there is no file none.cfg")
}

func TestCompletion(t *testing.T) {
	u, server := alone(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		u.start("completion", shell).exits(0).says("__complete")
	}
	u.ok("config", "set", "/locks/nightly", "x")
	u.start("__complete", "ins").exits(0).says("^inspect\t")
	u.start("__complete", "inspect", "/locks/n").exits(0).says("^/locks/nightly\n:")
	u.start("__complete", "cli", "delete").exits(0).says("^delete\ndeleteall\n:")
	u.with("ZOOKIT_SERVER=,").start("__complete", "cli", "-server", server.Addr(), "get", "/l").exits(0).says("^/locks\n:")
}
