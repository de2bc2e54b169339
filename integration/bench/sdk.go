package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
	"github.com/zookit/zookit/recipes/counter"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/rwlock"
)

// cancellable is a context as programs really pass one, which costs more than Background.
func cancellable(c *closers) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	c.add(cancel)
	return ctx
}

// sdk opens a job on zookit's recipes.
func (l *lab) sdk(c *closers, servers []*apachetest.Server, j job) work {
	ctx := cancellable(c)
	dial := func(int) *recipes.Client {
		return must(recipes.Connect(ctx, apachetest.ConnectString(servers), recipes.WithSessionTimeout(sessionTimeout)))
	}
	clients := makeAll(j.sessions, dial)
	c.add(func() { each(len(clients), func(i int) { check(clients[i].Close()) }) })
	cycle := func(acquire func(context.Context) (*recipes.Lease, error)) func() {
		return func() { check(must(acquire(ctx)).Release(ctx)) }
	}

	switch j.recipe {
	case "lock", "own-lock":
		return steps(j, clients, func(c *recipes.Client, i int) func() { return cycle(lock.New(c, j.lockPath(i)).Lock) })
	case "rwlock":
		return steps(j, clients, func(c *recipes.Client, i int) func() {
			m := rwlock.New(c, j.path)
			return oneInFive(i, cycle(m.Lock), cycle(m.RLock))
		})
	case "semaphore":
		return steps(j, clients, func(c *recipes.Client, _ int) func() { return cycle(lock.NewSemaphore(c, j.path, 4).Acquire) })
	case "election":
		return steps(j, clients, func(c *recipes.Client, _ int) func() {
			return cycle(func(ctx context.Context) (*recipes.Lease, error) { return election.New(c, j.path).Campaign(ctx, "id") })
		})
	case "counter":
		counters := makeAll(len(clients), func(i int) *counter.Counter { return counter.New(clients[i], j.path) })
		return steps(j, counters, func(c *counter.Counter, _ int) func() { return func() { must(c.Add(ctx, 1)) } })
	case "queue":
		return sdkQueue(ctx, c, clients, j)
	case "drain":
		return sdkDrain(ctx, c, clients[0], j)
	case "config":
		return sdkConfig(ctx, clients, j)
	case "registry":
		return sdkRegistry(ctx, c, clients[0], clients[1], j)
	}
	plantTree(c, connect(c, servers, 1)[0], j)
	return work{steps: []func(){func() {
		client := dial(0)
		if n := must(cache.Watch(ctx, client, j.path)).Len(); n != j.size+1 {
			panic(fmt.Sprint("the cache holds ", n))
		}
		check(client.Close())
	}}}
}

func sdkQueue(ctx context.Context, c *closers, clients []*recipes.Client, j job) work {
	q, item := queue.New(clients[0], j.path), []byte(small)
	for left := j.size; left > 0; left -= 1024 {
		check(q.Put(ctx, slices.Repeat([][]byte{item}, min(left, 1024))...))
	}
	c.add(func() {
		for left := j.size; left > 0; {
			items := must(q.TakeBatch(ctx, left))
			check(q.Ack(ctx, items...))
			left -= len(items)
		}
	})
	return steps(j, clients, func(c *recipes.Client, _ int) func() {
		q := queue.New(c, j.path)
		return func() {
			check(q.Put(ctx, item))
			check(must(q.Take(ctx)).Ack(ctx))
		}
	})
}

// sdkDrain takes from a backlog, which it refills if it runs out. In the end it
// takes the rest. All must come in order, and leave only empty containers.
func sdkDrain(ctx context.Context, c *closers, client *recipes.Client, j job) work {
	q, put, taken := queue.New(client, j.path), 0, 0
	refill := func() {
		for end := put + j.size; taken+j.size == end && put < end; {
			var items [][]byte
			for ; put < end && len(items) < 1024; put++ {
				items = append(items, fmt.Appendf(nil, "%0100d", put))
			}
			check(q.Put(ctx, items...))
		}
	}
	finish := func(items ...*queue.Item) {
		for _, item := range items {
			if must(strconv.Atoi(string(item.Data))) != taken {
				panic(fmt.Sprintf("item %s came in place of %d", item.Data, taken))
			}
			taken++
		}
		check(q.Ack(ctx, items...))
	}
	c.add(func() {
		for taken < put {
			finish(must(q.TakeBatch(ctx, 1000))...)
		}
		_, _ = q.TryTake(ctx)
		tree := must(cache.Watch(ctx, client, j.path))
		defer tree.Close()
		const directories = 8 // the queue, its lane, receipts and last buckets
		if tree.Len() > directories {
			panic(fmt.Sprint("the queue left ", tree.Len(), " nodes"))
		}
	})
	refill()
	return work{prepare: refill, steps: []func(){func() { finish(must(q.Take(ctx))) }}}
}

func sdkConfig(ctx context.Context, clients []*recipes.Client, j job) work {
	var arrivals sync.WaitGroup
	check(config.Set(ctx, clients[0], j.path, "0"))
	arrivals.Add(len(clients))
	for _, c := range clients {
		live := must(config.Watch[string](ctx, c, j.path))
		go func() {
			for range live.Changes(ctx) {
				arrivals.Done()
			}
		}()
	}
	arrivals.Wait()
	version := 0
	return work{steps: []func(){func() {
		version++
		arrivals.Add(len(clients))
		check(config.Set(ctx, clients[0], j.path, fmt.Sprint(version)))
		arrivals.Wait()
	}}}
}

func sdkRegistry(ctx context.Context, c *closers, provider, consumer *recipes.Client, j job) work {
	register := func(int) *registry.Registration {
		return must(registry.New(provider, j.path).Register(ctx, registry.Instance{Service: "orders", Address: "192.0.2.1", Port: 8080}))
	}
	makeAll(j.size, register)
	next, stop := iter.Pull(must(registry.New(consumer, j.path).Watch(ctx, "orders")).Changes(ctx))
	c.add(stop)
	await := func(n int) {
		for list, _ := next(); len(list) != n; {
			list, _ = next()
		}
	}
	return work{steps: []func(){func() {
		extra := register(0)
		await(j.size + 1)
		check(extra.Deregister(ctx))
		await(j.size)
	}}}
}
