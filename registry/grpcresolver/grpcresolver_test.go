package grpcresolver_test

import (
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/registry/grpcresolver"
)

func serve(e *Env) (port int, _ *registry.Registration) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(e, err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	e.Cleanup(server.Stop)
	port = listener.Addr().(*net.TCPAddr).Port
	registration, err := registry.New(e.Admin, "/services").Register(e.Ctx, registry.Instance{Service: "orders", Address: "127.0.0.1", Port: port})
	Must(e, err)
	return port, registration
}

// dial returns a call that tells which port answered it.
func dial(e *Env, l *Link, target string) func() (port int, err error) {
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithResolvers(grpcresolver.New(registry.New(l.Client, "/services"))))
	Must(e, err)
	e.Cleanup(func() { _ = conn.Close() })
	return func() (int, error) {
		var server peer.Peer
		if _, err := grpc_health_v1.NewHealthClient(conn).Check(e.Ctx, &grpc_health_v1.HealthCheckRequest{}, grpc.Peer(&server)); err != nil {
			return 0, err
		}
		return server.Addr.(*net.TCPAddr).Port, nil
	}
}

func TestCallsFollowServersThatComeAndGo(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		call := dial(e, l, "zookit:///orders")
		answeredBy := func(ports ...int) {
			e.Helper()
			slices.Sort(ports)
			e.Eventually("just those servers answer", func() bool {
				answered := map[int]bool{}
				for range 6 {
					port, _ := call()
					answered[port] = true
				}
				return slices.Equal(slices.Sorted(maps.Keys(answered)), ports)
			})
		}
		_, err := call()
		Equal(e, status.Code(err), codes.Unavailable)

		a, first := serve(e)
		answeredBy(a)
		b, _ := serve(e)
		answeredBy(a, b)
		l.Unplug()
		Must(e, first.Deregister(e.Ctx))
		answeredBy(a, b)
		l.Expire()
		l.Heal()
		answeredBy(b)
	})
}

func TestABadTargetSaysWhatIsExpected(t *testing.T) {
	Run(t, func(e *Env) {
		_, err := dial(e, e.Linked(), "zookit://orders")()
		Equal(e, strings.Contains(err.Error(), "not of the form zookit:///service"), true)
	})
}
