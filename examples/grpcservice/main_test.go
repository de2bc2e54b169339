package main

import (
	"context"
	"testing"

	health "google.golang.org/grpc/health/grpc_health_v1"

	. "github.com/zookit/zookit/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

func TestTheServiceIsFoundAndFollowsItsConfig(t *testing.T) {
	Run(t, func(e *Env) {
		ctx, stop := context.WithCancel(e.Ctx)
		serving := Start(e, func() error { return run(ctx, e.Server.Addr+e.Chroot, false) })
		conn, err := dial(e.Admin)
		Must(e, err)
		defer conn.Close()
		answers := func(want health.HealthCheckResponse_ServingStatus) {
			e.Eventually("it answers "+want.String(), func() bool {
				reply, _ := health.NewHealthClient(conn).Check(e.Ctx, &health.HealthCheckRequest{})
				return reply.GetStatus() == want
			})
		}
		answers(health.HealthCheckResponse_SERVING)
		e.Put("/config/orders", `{"maintenance": true}`)
		answers(health.HealthCheckResponse_NOT_SERVING)
		stop()
		serving.Value()
		Equal(e, len(e.Children("/services/orders")), 0)
	})
}
