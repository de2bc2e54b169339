package main

import (
	"context"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/queue"
)

func TestMain(m *testing.M) { Main(m) }

func TestGoodJobsAreDoneAndABadOneIsSetAside(t *testing.T) {
	Run(t, func(e *Env) {
		servers := e.Server.Addr + e.Chroot
		Must(e, run(e.Ctx, servers, []string{"12", "bad", "13"}))
		ctx, stop := context.WithCancel(e.Ctx)
		pool := Start(e, func() error { return run(ctx, servers, nil) })

		jobs := queue.New(e.Admin, "/queues/primes")
		dead, err := jobs.DeadLetters().Take(e.Ctx)
		Must(e, err)
		Equal(e, string(dead.Data), "bad")
		e.Eventually("the rest are done", func() bool {
			left, err := jobs.Len(e.Ctx)
			return err == nil && left == 0
		})
		stop()
		Is(e, pool.Err(), context.Canceled)
	})
}
