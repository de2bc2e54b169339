package queue_test

import (
	"context"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/queue"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	mail := queue.New(c, "/queues/mail")
	if err := mail.Put(ctx, []byte("welcome"), []byte("invoice")); err != nil {
		log.Panic(err)
	}

	item, err := mail.Take(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer item.Nack(ctx) // puts it back unless we get to the Ack
	fmt.Printf("sending %s, attempt %d\n", item.Data, item.Attempt)
	if err := item.Ack(ctx); err != nil {
		log.Panic(err)
	}

	left, _ := mail.Len(ctx)
	fmt.Println(left, "left")
	// Output:
	// sending welcome, attempt 1
	// 1 left
}
