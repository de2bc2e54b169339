package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// shellRows time both shells on one Apache server, from their start to their exit.
func shellRows(l *lab) []row {
	script := func(name string, lines int) row {
		return beside("shell: "+name, milliseconds, func(_ *closers, kind string) trial {
			program := []string{"/usr/share/zookeeper/bin/zkCli.sh"}
			if kind == zkserver {
				program = []string{l.zookit()[0], "cli"}
			}
			program = append(program, "-server", l.warmed(apache, 1)[0].Addr())
			return work{steps: []func(){func() {
				cmd := exec.Command(program[0], program[1:]...)
				cmd.Stdin = strings.NewReader(strings.Repeat("stat /zookeeper\n", l.size(lines)))
				if answers := strings.Count(string(must(cmd.Output())), "numChildren"); answers != l.size(lines) {
					panic(fmt.Sprint(program[0], " gave ", answers, " answers"))
				}
			}}}.trial
		})
	}
	return []row{script("one command", 1), script("a script of 10,000 commands", 10_000)}
}
