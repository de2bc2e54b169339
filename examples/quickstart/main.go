// Quickstart embeds a server and shows four recipes at work on it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/zkserver"
)

func main() {
	slog.SetLogLoggerLevel(slog.LevelError) // the fault below is ours, so its warnings are noise
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// The short tick allows the short session in replaceLeader.
	server, err := zkserver.Start(ctx, zkserver.Config{DataDir: dir, TickTime: 500 * time.Millisecond})
	if err != nil {
		return err
	}
	defer server.Close()

	c, err := recipes.Connect(ctx, server.Addr())
	if err != nil {
		return err
	}
	defer c.Close()

	return errors.Join(
		takeTurns(ctx, server.Addr()),
		replaceLeader(ctx, c, server.Addr()),
		changeConfig(ctx, c),
		discoverService(ctx, c, server.Addr()),
	)
}

// takeTurns has three workers, each with a client of its own, share a lock.
func takeTurns(ctx context.Context, addr string) error {
	fmt.Println("Lock")
	work := func(name string) error {
		c, err := recipes.Connect(ctx, addr)
		if err != nil {
			return err
		}
		defer c.Close()
		return lock.New(c, "/locks/ledger").Do(ctx, func(_ context.Context, lease *recipes.Lease) error {
			fmt.Printf("  %s has the lock, with fencing token %d\n", name, lease.Token())
			time.Sleep(50 * time.Millisecond)
			fmt.Printf("  %s is done\n", name)
			return nil
		})
	}
	var workers sync.WaitGroup
	errs := make([]error, 3)
	for i := range errs {
		workers.Go(func() { errs[i] = work(fmt.Sprint("worker-", i+1)) })
	}
	workers.Wait()
	return errors.Join(errs...)
}

// replaceLeader cuts the leader's network. It steps down by its own clock,
// before the server lets the next candidate in.
func replaceLeader(ctx context.Context, c *recipes.Client, addr string) error {
	fmt.Println("Election")
	wire, err := newCable(addr)
	if err != nil {
		return err
	}
	defer wire.cut()
	remote, err := recipes.Connect(ctx, wire.addr(), recipes.WithSessionTimeout(2*time.Second))
	if err != nil {
		return err
	}
	defer remote.Close()

	first, err := election.New(remote, "/elections/scheduler").Campaign(ctx, "replica-1")
	if err != nil {
		return err
	}
	fmt.Println("  replica-1 leads; cutting its network")
	wire.cut()

	return election.New(c, "/elections/scheduler").Run(ctx, "replica-2", func(context.Context, *recipes.Lease) error {
		fmt.Println("  replica-2 leads")
		fmt.Println("  replica-1 had stepped down by then:", first.Context().Err() != nil)
		return nil
	})
}

type limits struct {
	PerSecond int `json:"perSecond"`
}

func changeConfig(ctx context.Context, c *recipes.Client) error {
	fmt.Println("Config")
	live, err := config.Watch(ctx, c, "/config/limits", config.WithDefault(limits{PerSecond: 10}))
	if err != nil {
		return err
	}
	defer live.Close()
	for now := range live.Changes(ctx) {
		fmt.Printf("  the limit is %d a second\n", now.PerSecond)
		if now.PerSecond == 50 {
			break
		}
		if err := config.Set(ctx, c, "/config/limits", limits{PerSecond: 50}); err != nil {
			return err
		}
	}
	return nil
}

// discoverService watches a provider come, and go with its client.
func discoverService(ctx context.Context, c *recipes.Client, addr string) error {
	fmt.Println("Registry")
	orders, err := registry.New(c, "/services").Watch(ctx, "orders")
	if err != nil {
		return err
	}
	defer orders.Close()

	provider, err := recipes.Connect(ctx, addr)
	if err != nil {
		return err
	}
	defer provider.Close()
	_, err = registry.New(provider, "/services").Register(ctx, registry.Instance{Service: "orders", Address: "192.0.2.7", Port: 8080})
	if err != nil {
		return err
	}

	for instances := range orders.Changes(ctx) {
		if len(instances) > 0 {
			fmt.Println("  orders is up at", instances[0].HostPort())
			break
		}
	}
	if err := provider.Close(); err != nil {
		return err
	}
	for instances := range orders.Changes(ctx) {
		if len(instances) == 0 {
			fmt.Println("  orders has left")
			break
		}
	}
	return nil
}
