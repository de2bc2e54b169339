package grpcresolver_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/registry/grpcresolver"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()
	services := registry.New(c, "/services")

	// The provider.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err)
	}
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	port := listener.Addr().(*net.TCPAddr).Port
	if _, err := services.Register(ctx, registry.Instance{Service: "orders", Address: "127.0.0.1", Port: port}); err != nil {
		log.Panic(err)
	}

	// The consumer.
	conn, err := grpc.NewClient("zookit:///orders",
		grpc.WithResolvers(grpcresolver.New(services)), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	fmt.Println(reply.GetStatus(), err)
	// Output: SERVING <nil>
}
