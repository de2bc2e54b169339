package group_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes/group"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	workers := group.New(c, "/groups/workers")
	me, err := workers.Join(ctx, "worker-1", []byte("eu-west"))
	if err != nil {
		log.Panic(err)
	}
	defer me.Leave(ctx)

	view, err := workers.Watch(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer view.Close()
	for event := range view.Events(ctx) {
		fmt.Printf("%s %s from %s\n", event.Member.ID, event.Type, event.Member.Data)
		break
	}
	// Output: worker-1 joined from eu-west
}
