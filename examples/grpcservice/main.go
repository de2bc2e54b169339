// Grpcservice is a gRPC service that clients find through the registry, and
// that follows its configuration while it runs.
//
//	go run ./cmd/zookit serve
//	go run ./examples/grpcservice         # as often as you like
//	go run ./examples/grpcservice -call
//	go run ./cmd/zookit config set /config/orders '{"maintenance": true}'
//
// It serves gRPC's stock health check, so that it needs no generated code.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/registry/grpcresolver"
)

func main() {
	servers := flag.String("server", "127.0.0.1:2181", "the ZooKeeper servers")
	calling := flag.Bool("call", false, "be a client")
	flag.Parse()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx, *servers, *calling); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, servers string, calling bool) error {
	c, err := recipes.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()
	if calling {
		return call(ctx, c)
	}
	return serve(ctx, c)
}

type settings struct {
	Maintenance bool `json:"maintenance"`
}

type orders struct {
	health.UnimplementedHealthServer
	settings *config.Value[settings]
}

func (o orders) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	if o.settings.Load().Maintenance { // no lock and no network
		return &health.HealthCheckResponse{Status: health.HealthCheckResponse_NOT_SERVING}, nil
	}
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

func serve(ctx context.Context, c *recipes.Client) error {
	live, err := config.Watch(ctx, c, "/config/orders", config.WithDefault(settings{}))
	if err != nil {
		return err
	}
	defer live.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	server := grpc.NewServer()
	health.RegisterHealthServer(server, orders{settings: live})

	addr := listener.Addr().(*net.TCPAddr)
	listed, err := registry.New(c, "/services").Register(ctx, registry.Instance{Service: "orders", Address: addr.IP.String(), Port: addr.Port})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { // leave the list first, and then finish the calls under way
		grace, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = listed.Deregister(grace)
		server.GracefulStop()
	})
	log.Print("serving at ", addr)
	return server.Serve(listener)
}

func dial(c *recipes.Client) (*grpc.ClientConn, error) {
	return grpc.NewClient("zookit:///orders",
		grpc.WithResolvers(grpcresolver.New(registry.New(c, "/services"))),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
}

func call(ctx context.Context, c *recipes.Client) error {
	conn, err := dial(c)
	if err != nil {
		return err
	}
	defer conn.Close()
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		var server peer.Peer
		if reply, err := health.NewHealthClient(conn).Check(ctx, &health.HealthCheckRequest{}, grpc.Peer(&server)); err != nil {
			log.Print(err)
		} else {
			log.Print(server.Addr, " says ", reply.Status)
		}
	}
	return nil
}
