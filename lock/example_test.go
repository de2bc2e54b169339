package lock_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	ledger := lock.New(c, "/locks/ledger")
	err := ledger.Do(ctx, func(ctx context.Context, lease *recipes.Lease) error {
		// ctx ends if the lock is lost. The server refuses this write once it is.
		_, err := c.Txn(ctx, recipes.OpCheckLease(lease), recipes.OpCreate("/balance", []byte("100")))
		return err
	})
	fmt.Println("written under the lock:", err == nil)
	// Output: written under the lock: true
}

func ExampleMutex_TryLock() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	report := lock.New(c, "/locks/report")
	lease, err := report.TryLock(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer lease.Release(ctx)

	if _, err := report.TryLock(ctx); errors.Is(err, lock.ErrHeld) {
		fmt.Println("someone is at it already")
	}
	// Output: someone is at it already
}

func ExampleNewMulti() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	// A transfer in the other direction at the same time cannot deadlock with this one.
	both := lock.NewMulti(c, []string{"/accounts/savings", "/accounts/current"})
	err := both.Do(ctx, func(context.Context, *recipes.Lease) error {
		fmt.Println("both accounts are locked")
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: both accounts are locked
}

func ExampleSemaphore() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	licences := lock.NewSemaphore(c, "/semaphores/licences", 2)
	for range 3 {
		lease, err := licences.TryAcquire(ctx)
		if errors.Is(err, lock.ErrHeld) {
			fmt.Println("none is free")
			return
		} else if err != nil {
			log.Panic(err)
		}
		defer lease.Release(ctx)
		fmt.Println("got one")
	}
	// Output:
	// got one
	// got one
	// none is free
}
