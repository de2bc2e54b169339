//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
)

// apache is three Apache processes, as an ensemble.
type apache struct {
	*apachetest.Relayed
	t *testing.T
}

func startApache(t *testing.T) apache {
	return apache{apachetest.RelayedEnsemble(t, 3, apachetest.Options{
		Config: append([]string{"preAllocSize=1024"}, timing...),
		JVM: []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.fastleader.maxNotificationInterval=1000",
			"-Dznode.container.checkIntervalMs=200", "-Dznode.container.maxPerMinute=10000000"},
	}), t}
}

func (a apache) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a apache) Addrs() []string { return strings.Split(apachetest.ConnectString(a.Servers), ",") }

func (a apache) Start(i int) { a.must(a.Servers[i].Launch()) }

func (a apache) Kill(members ...int) {
	for _, i := range members {
		a.must(a.Servers[i].Signal(os.Kill))
	}
	for _, i := range members {
		a.Servers[i].Kill()
	}
}

func (a apache) Stop(i int) {
	_, _ = a.Servers[i].Terminate() // Java has a status of its own for SIGTERM
}

func (a apache) StartEmpty(i int) {
	a.must(os.RemoveAll(filepath.Join(a.Servers[i].DataDir(), "version-2")))
	a.Start(i)
}

func (a apache) SetPaused(i int, paused bool) {
	signal := syscall.SIGCONT
	if paused {
		signal = syscall.SIGSTOP
	}
	a.must(a.Servers[i].Signal(signal))
}
