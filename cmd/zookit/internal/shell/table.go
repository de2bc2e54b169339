package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// command is one of the shell's commands.
type command struct {
	name     string
	synopsis string
	summary  string
	flags    string // letters; a colon follows one that takes a value
	min, max int    // arguments
	offline  bool   // it needs no session
	run      func(*shell, context.Context, call) (result, error)
}

func commands() []command {
	return []command{
		{"ls", "[-s] [-w] [-R] path", "list children; -s stat, -w watch, -R all below", "swR", 1, 1, false, (*shell).ls},
		{"tree", "[-d depth] [path]", "draw the nodes below, with their data", "d:", 0, 1, false, (*shell).tree},
		{"get", "[-s] [-w] [-b] [-x] path", "print data; -b in base64, -x in hex", "swbx", 1, 1, false, (*shell).get},
		{"stat", "[-w] path", "print metadata", "w", 1, 1, false, (*shell).stat},
		{"create", "[-s] [-e] [-c] [-t ttl] path [data] [acl]", "sequential, ephemeral, container, TTL in ms", "sect:", 1, 3, false, (*shell).create},
		{"set", "[-s] [-v version] [-b] path data", "replace data; -b from base64", "sv:b", 2, 2, false, (*shell).set},
		{"delete", "[-v version] path", "delete a node without children", "v:", 1, 1, false, (*shell).delete},
		{"deleteall", "path", "delete a node and all below it", "b:", 1, 1, false, (*shell).deleteAll},
		{"getAcl", "[-s] path", "print the access list", "s", 1, 1, false, (*shell).getACL},
		{"setAcl", "[-s] [-v version] [-R] path acl", "replace it with scheme:id:cdrwa,...", "sv:R", 2, 2, false, (*shell).setACL},
		{"addauth", "scheme [auth]", "log in, as with: digest user:password", "", 1, 2, false, (*shell).addAuth},
		{"sync", "path", "wait until this server has caught up", "", 1, 1, false, (*shell).sync},
		{"getAllChildrenNumber", "path", "count the nodes below", "", 1, 1, false, (*shell).countBelow},
		{"getEphemerals", "[path]", "list this session's ephemeral nodes", "", 0, 1, false, (*shell).ephemerals},
		{"removewatches", "path [-c|-d|-a]", "drop child, data or all watches", "cdal", 1, 1, false, (*shell).removeWatches},
		{"printwatches", "[on|off]", "show or hide events", "", 0, 1, true, (*shell).printWatches},
		{"connect", "[host:port]", "open a new session", "", 0, 1, true, (*shell).connect},
		{"close", "", "end the session", "", 0, 0, true, (*shell).close},
		{"history", "", "list the last commands", "", 0, 0, true, (*shell).listHistory},
		{"redo", "cmdno", "repeat one of them", "", 1, 1, true, (*shell).redo},
		{"help", "", "list the commands", "", 0, 1, true, (*shell).help},
		{"quit", "", "leave; so do exit and Ctrl-D", "", 0, 0, true, (*shell).quit},
	}
}

// absent names the commands of zkCli.sh that this shell lacks, with what to do instead.
var absent = map[string]string{
	"addWatch": "use get -w or ls -w, or 'zookit config watch'",
	"config":   "use get /zookeeper/config",
	"version":  "use 'zookit --version'",
	"rmr":      "use deleteall",
	"ls2":      "use ls -s",
	"whoami":   useZkCli, "reconfig": useZkCli, "setquota": useZkCli, "listquota": useZkCli, "delquota": useZkCli,
}

const useZkCli = "use zkCli.sh for it"

func findCommand(name string) (command, error) {
	all := commands()
	if name == "exit" {
		name = "quit"
	}
	if i := slices.IndexFunc(all, func(c command) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
		return all[i], nil
	}
	advice, known := absent[name]
	if !known {
		advice = "type help for a list"
	}
	return command{}, fmt.Errorf("%w %.40s; %s", errNoCommand, name, advice)
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.synopsis) }

func commandNames(prefix string) (names []string) {
	for _, c := range commands() {
		if strings.HasPrefix(c.name, prefix) {
			names = append(names, c.name)
		}
	}
	return names
}

func helpText() string {
	const column = 32
	text := "Commands:\n"
	var lines []string
	for _, c := range commands() {
		usage := c.usage()
		if len(usage) >= column {
			lines, usage = append(lines, "  "+usage), ""
		}
		lines = append(lines, fmt.Sprintf("  %-*s%s", column, usage, c.summary))
	}
	return text + strings.Join(lines, "\n") + "\n"
}
