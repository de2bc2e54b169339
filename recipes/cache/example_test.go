package cache_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	routes, err := cache.Watch(ctx, c, "/routes")
	if err != nil {
		log.Panic(err)
	}
	defer routes.Close()

	if _, err := c.Create(ctx, "/routes/eu", []byte("shard 3"), recipes.WithParents()); err != nil {
		log.Panic(err)
	}
	for event := range routes.Events(ctx) {
		if fmt.Println(event.Type, event.Node.Path); event.Node.Path == "/routes/eu" {
			break
		}
	}
	node, _ := routes.Get("/routes/eu") // no network
	fmt.Printf("%s\n", node.Data)
	// Output:
	// created /routes
	// created /routes/eu
	// shard 3
}
