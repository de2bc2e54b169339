// Singleton runs a periodic job on exactly one of any number of replicas.
//
//	go run ./cmd/zookit serve
//	go run ./examples/singleton -id a    # and -id b, -id c; then kill the one that bills
//
// It replaces the race in which every replica tries to create one ephemeral
// /master node and watches it on losing. That race wakes all replicas at each
// change, leaves a replica whose reply was lost unsure whether it won, and lets
// a master that is cut off go on beside its successor. Here each replica waits
// behind one other, the job's context ends before a successor can start, and the
// server refuses the writes of a master that was frozen meanwhile.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/recipes"
)

func main() {
	servers := flag.String("server", "127.0.0.1:2181", "the ZooKeeper servers")
	id := flag.String("id", fmt.Sprint("replica-", os.Getpid()), "this replica's name")
	flag.Parse()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx, *servers, *id, time.Second); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, servers, id string, period time.Duration) error {
	c, err := recipes.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()

	// Run stands again whenever the leadership is lost.
	return election.New(c, "/billing/master").Run(ctx, id, func(ctx context.Context, lease *recipes.Lease) error {
		log.Printf("%s is the master, with token %d", id, lease.Token())
		for ticks := time.Tick(period); ; {
			if err := bill(ctx, c, lease, id); err != nil {
				log.Print(err)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
}

// bill records a run, if we are still the master when the write arrives. To
// fence a database instead, store lease.Token() there and refuse lower ones.
func bill(ctx context.Context, c *recipes.Client, lease *recipes.Lease, id string) error {
	_, err := c.Txn(ctx, recipes.OpCheckLease(lease), recipes.OpSet("/billing", []byte("last billed by "+id), recipes.AnyVersion))
	return err
}
