package rwlock_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/rwlock"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	index := rwlock.New(c, "/locks/index")
	writing, err := index.Lock(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer writing.Release(ctx)
	_, err = index.TryRLock(ctx)
	fmt.Println("readers may enter while it is rebuilt:", err == nil)

	reading, err := index.Downgrade(ctx, writing)
	if err != nil {
		log.Panic(err)
	}
	defer reading.Release(ctx)
	_, err = index.TryRLock(ctx)
	fmt.Println("and while it is checked:", err == nil)
	// Output:
	// readers may enter while it is rebuilt: false
	// and while it is checked: true
}
