//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/counter"
)

const (
	registersPath = "/registers"
	counterPath   = "/counter"
	queuePath     = "/queue"

	// The search for an order grows steeply with a node's history, so all move on to a new node this often.
	registerLife = 4 * time.Second
)

func (c *client) readRegisters(ctx context.Context) {
	repeat(ctx, 40*time.Millisecond, func(ctx context.Context) { _, _ = c.access(ctx, c.reader, history.Access{Verb: history.Read}) })
}

func (c *client) writeRegisters(ctx context.Context) {
	version := int32(history.Missing)
	repeat(ctx, 25*time.Millisecond, func(ctx context.Context) {
		a := history.Access{Verb: history.Set, Value: c.unique()}
		if version == history.Missing {
			a.Verb, version = history.Create, 0
		} else if rand.N(2) == 0 {
			a.Verb, a.Expect = history.Swap, version+rand.Int32N(3)
		}
		switch a, err := c.access(ctx, c.zk, a); {
		case err == nil:
			version = a.Version
		case errors.Is(err, recipes.ErrNoNode):
			version = history.Missing
		}
	})
}

// access does a to the node of the moment, and records it unless it can have had no bearing.
func (c *client) access(ctx context.Context, zk *recipes.Client, a history.Access) (history.Access, error) {
	a.Key = fmt.Sprintf("%s/%d", registersPath, int64(now()/registerLife))
	var err error
	a.Call, err = c.timed(func() error { return perform(ctx, zk, &a) })
	refusals := []error{recipes.ErrNoNode, recipes.ErrNodeExists, recipes.ErrBadVersion}
	tolerate(err, refusals...)
	if err == nil || a.Verb != history.Read && (a.Outcome == history.Unknown || isAny(err, refusals...)) {
		c.record(history.History{Accesses: []history.Access{a}})
	}
	return a, err
}

func perform(ctx context.Context, zk *recipes.Client, a *history.Access) (err error) {
	var stat recipes.Stat
	switch a.Verb {
	case history.Create:
		_, err = zk.Create(ctx, a.Key, []byte(a.Value))
	case history.Set:
		stat, err = zk.Set(ctx, a.Key, []byte(a.Value), recipes.AnyVersion)
	case history.Swap:
		stat, err = zk.Set(ctx, a.Key, []byte(a.Value), a.Expect)
	case history.Read:
		if err := zk.Sync(ctx, a.Key); err != nil {
			return err
		}
		var data []byte
		if data, stat, err = zk.Get(ctx, a.Key); errors.Is(err, recipes.ErrNoNode) {
			stat.Version, err = history.Missing, nil
		}
		a.Value = string(data)
	}
	a.Version = stat.Version
	return err
}

func (c *client) count(ctx context.Context) {
	total := counter.New(c.zk, counterPath)
	repeat(ctx, 100*time.Millisecond, func(ctx context.Context) {
		var add history.Add
		var err error
		add.Call, err = c.timed(func() (err error) {
			add.Sum, err = total.Add(ctx, 1)
			return err
		})
		tolerate(err)
		c.record(history.History{Adds: []history.Add{add}})
	})
}

func (c *client) produce(ctx context.Context) {
	jobs := queue.New(c.zk, queuePath)
	repeat(ctx, 200*time.Millisecond, func(ctx context.Context) {
		var put history.Put
		var items [][]byte
		for range 1 + rand.N(3) {
			item := c.unique()
			put.Items, items = append(put.Items, item), append(items, []byte(item))
		}
		var err error
		put.Call, err = c.timed(func() error { return jobs.PutPriority(ctx, rand.N[queue.Priority](2), items...) })
		tolerate(err)
		c.record(history.History{Puts: []history.Put{put}})
	})
}

func (c *client) consume(ctx context.Context) {
	jobs := queue.New(c.zk, queuePath)
	repeat(ctx, 20*time.Millisecond, func(ctx context.Context) {
		call := history.Call{Client: c.Name, Began: now(), Outcome: history.Refused}
		items, err := jobs.TakeBatch(ctx, 1+rand.N(3))
		if tolerate(err); err != nil {
			return
		}
		sleep(ctx, rand.N(60*time.Millisecond))
		if rand.N(8) > 0 {
			err := jobs.Ack(ctx, items...)
			tolerate(err, recipes.ErrLeaseLost)
			call.Outcome = outcome(err)
		}
		call.Ended = now()
		for _, item := range items {
			c.record(history.History{Deliveries: []history.Delivery{{Call: call, Item: string(item.Data), ID: item.ID}}})
			tolerate(item.Nack(ctx))
		}
	})
}
