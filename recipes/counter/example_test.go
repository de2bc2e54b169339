package counter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes/counter"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	visits := counter.New(c, "/counters/visits")
	for range 2 {
		total, err := visits.Add(ctx, 5)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(total)
	}
	// Output:
	// 5
	// 10
}

func ExampleIDs() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	here, there := counter.NewIDs(c, "/ids/orders", 100), counter.NewIDs(c, "/ids/orders", 100)
	for _, ids := range []*counter.IDs{here, there, here} {
		id, err := ids.Next(ctx)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(id)
	}
	// Output:
	// 1
	// 101
	// 2
}
