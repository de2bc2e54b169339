package election_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/recipes"
)

func Example() {
	ctx := context.Background()
	c, stop := demo.Connect(ctx) // in your program: recipes.Connect
	defer stop()

	scheduler := election.New(c, "/elections/scheduler")
	err := scheduler.Run(ctx, "replica-1", func(ctx context.Context, _ *recipes.Lease) error {
		// Lead until ctx ends, or return to resign.
		leader, err := scheduler.Leader(ctx)
		fmt.Println(leader.ID, "leads")
		return err
	})
	if err != nil {
		log.Panic(err)
	}
	if _, err := scheduler.Leader(ctx); errors.Is(err, election.ErrNoLeader) {
		fmt.Println("nobody leads")
	}
	// Output:
	// replica-1 leads
	// nobody leads
}
