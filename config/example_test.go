package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/internal/demo"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	type Limits struct {
		PerSecond int `json:"perSecond"`
	}
	limits, err := config.Watch(ctx, c, "/config/limits", config.WithDefault(Limits{PerSecond: 10}))
	if err != nil {
		log.Panic(err)
	}
	defer limits.Close()
	fmt.Println(limits.Load().PerSecond)

	if err := config.Set(ctx, c, "/config/limits", Limits{PerSecond: 50}); err != nil {
		log.Panic(err)
	}
	for now := range limits.Changes(ctx) {
		if now.PerSecond != 10 {
			fmt.Println(now.PerSecond)
			break
		}
	}
	// Output:
	// 10
	// 50
}
