package recipes_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/zkserver"
)

func Example() {
	ctx := context.Background()
	server, err := zkserver.Start(ctx, zkserver.Config{InMemory: true})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	c, err := recipes.Connect(ctx, server.Addr()+"/shop")
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	if _, err := c.Create(ctx, "/stock/pears", []byte("12"), recipes.WithParents()); err != nil {
		log.Panic(err)
	}
	data, stat, err := c.Get(ctx, "/stock/pears")
	fmt.Println(string(data), err)

	_, err = c.Set(ctx, "/stock/pears", []byte("11"), stat.Version)
	fmt.Println(err)
	_, err = c.Set(ctx, "/stock/pears", []byte("10"), stat.Version)
	fmt.Println(errors.Is(err, recipes.ErrBadVersion), err)
	// Output:
	// 12 <nil>
	// <nil>
	// true zookit: Set "/stock/pears": node has another version
}

func ExampleClient_ExistsW() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	_, _, watch, err := c.ExistsW(ctx, "/ready")
	if err != nil {
		log.Panic(err)
	}
	if _, err := c.Create(ctx, "/ready", nil); err != nil {
		log.Panic(err)
	}
	fmt.Println(watch.Wait(ctx))
	// Output: {NodeCreated /ready} <nil>
}
