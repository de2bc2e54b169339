package registry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/registry"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()
	services := registry.New(c, "/services")

	// The provider.
	registration, err := services.Register(ctx, registry.Instance{Service: "orders", Address: "192.0.2.7", Port: 8080})
	if err != nil {
		log.Panic(err)
	}
	defer registration.Deregister(ctx)

	// A consumer.
	orders, err := services.Watch(ctx, "orders")
	if err != nil {
		log.Panic(err)
	}
	defer orders.Close()
	for _, instance := range orders.Instances() {
		fmt.Println(instance.HostPort())
	}
	// Output: 192.0.2.7:8080
}
