package barrier_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes/barrier"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	migration := barrier.New(c, "/barriers/migration")
	if err := migration.Set(ctx); err != nil {
		log.Panic(err)
	}
	var migrator sync.WaitGroup
	defer migrator.Wait()
	migrator.Go(func() {
		fmt.Println("migrating")
		if err := migration.Remove(ctx); err != nil {
			log.Panic(err)
		}
	})

	if err := migration.Wait(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println("serving")
	// Output:
	// migrating
	// serving
}

func ExampleDouble() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	step := barrier.NewDouble(c, "/barriers/step", 2)
	var workers sync.WaitGroup
	defer workers.Wait()
	for range 2 {
		workers.Go(func() {
			member, err := step.Enter(ctx)
			if err != nil {
				log.Panic(err)
			}
			fmt.Println("working")
			if err := member.Leave(ctx); err != nil {
				log.Panic(err)
			}
			fmt.Println("all are done")
		})
	}
	// Output:
	// working
	// working
	// all are done
	// all are done
}
