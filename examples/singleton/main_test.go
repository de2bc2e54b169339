package main

import (
	"context"
	"testing"
	"time"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

func TestAnotherReplicaTakesOver(t *testing.T) {
	Run(t, func(e *Env) {
		replica := func(id string) (stop func()) {
			ctx, cancel := context.WithCancel(e.Ctx)
			running := Start(e, func() error { return run(ctx, e.Server.Addr+e.Chroot, id, time.Millisecond) })
			return func() {
				cancel()
				Is(e, running.Err(), context.Canceled)
			}
		}
		stopA := replica("a")
		e.AwaitChildren("/billing/master", 1)
		defer replica("b")()
		e.AwaitChildren("/billing/master", 2)
		e.Eventually("a bills", func() bool { return e.Data("/billing") == "last billed by a" })
		stopA()
		e.Eventually("b bills", func() bool { return e.Data("/billing") == "last billed by b" })
	})
}
