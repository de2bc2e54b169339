//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/counter"
)

// Churn makes many large writes, to leave a member that is down far behind.
func (r *Run) Churn(writes, size int) {
	r.visit(r.servers, func(ctx context.Context, zk *recipes.Client) {
		var writers errgroup.Group
		writers.SetLimit(max(1, (1<<20)/size))
		for range writes {
			writers.Go(func() error {
				err := recipes.ErrOutcomeUnknown
				for errors.Is(err, recipes.ErrOutcomeUnknown) {
					_, err = zk.Set(ctx, registersPath, make([]byte, size), recipes.AnyVersion)
				}
				return err
			})
		}
		r.must(writers.Wait())
	})
}

// Finish ends the work on a healed ensemble, and completes the history with the
// final state. What should settle gets time to, and the checkers say if it has not.
func (r *Run) Finish() *history.History {
	for _, p := range r.clients {
		r.order(p, orderRest)
	}
	for _, p := range r.clients {
		r.awaitRecord(p.Name+" rests", func() bool { return p.rested })
	}
	var h history.History
	r.visit(r.servers, func(ctx context.Context, zk *recipes.Client) {
		ending := r.drain(ctx, zk)
		// The clients' sessions are still open, so expiry cannot hide what a recipe forgot.
		r.eventually(func() bool {
			h.Leftovers = leftovers(r.dump(ctx, zk), registryPath)
			return len(h.Leftovers) == 0
		})
		ending.Append(r.readFinal(ctx, zk))
		var err error
		h.Count, err = counter.New(zk, counterPath).Get(ctx)
		r.must(err)
		r.eventually(func() bool {
			h = history.History{Count: h.Count, Leftovers: h.Leftovers}
			r.mu.Lock()
			h.Append(r.history)
			r.mu.Unlock()
			h.Append(ending)
			return history.EndsAtTruth(&h) == nil
		})
	})
	for _, p := range r.clients {
		r.must(p.orders.Close())
	}
	for _, p := range r.clients {
		<-p.exited
		r.checkExit(p)
	}
	r.inspectReplicas(&h)
	return &h
}

func (r *Run) drain(ctx context.Context, zk *recipes.Client) (h history.History) {
	jobs := queue.New(zk, queuePath)
	for {
		r.must(zk.Sync(ctx, queuePath))
		n, err := jobs.Len(ctx)
		if r.must(err); n == 0 {
			return h
		}
		call := history.Call{Client: "test", Began: now()}
		// The count may include an item whose Ack is still on its way.
		brief, cancel := context.WithTimeout(ctx, 5*time.Second)
		items, err := jobs.TakeBatch(brief, n)
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			continue
		}
		r.must(err)
		call.Outcome, call.Ended = outcome(jobs.Ack(ctx, items...)), now()
		for _, item := range items {
			h.Deliveries = append(h.Deliveries, history.Delivery{Call: call, Item: string(item.Data), ID: item.ID})
			r.must(item.Nack(ctx))
		}
	}
}

func (r *Run) readFinal(ctx context.Context, zk *recipes.Client) (h history.History) {
	began := now()
	for at, n := range r.dump(ctx, zk) {
		switch {
		case path.Dir(at) == registersPath:
			call := history.Call{Client: "test", Began: began, Ended: now(), Outcome: history.Done}
			h.Accesses = append(h.Accesses, history.Access{Call: call, Verb: history.Final, Key: at, Value: string(n.data), Version: n.Version})
		case within(at, cachePath):
			h.Truth = append(h.Truth, history.Sighting{Recipe: cachePath, Key: at, Version: n.Mzxid})
		case at == configPath:
			version, err := strconv.ParseInt(strings.TrimSpace(string(n.data)), 10, 64)
			r.must(err)
			h.Truth = append(h.Truth, history.Sighting{Recipe: configPath, Key: at, Version: version})
		}
	}
	return h
}

// inspectReplicas reads each server's tree, again while emptied containers are still being removed.
func (r *Run) inspectReplicas(h *history.History) {
	var left []string
	r.eventually(func() bool {
		h.Replicas = nil
		for server := range strings.SplitSeq(r.servers, ",") {
			r.visit(server, func(ctx context.Context, zk *recipes.Client) {
				tree, replica := r.dump(ctx, zk), history.Replica{}
				for at, n := range tree {
					replica[at] = fmt.Sprintf("%08x %+v", crc32.ChecksumIEEE(n.data), n.Stat)
				}
				h.Replicas, left = append(h.Replicas, replica), leftovers(tree)
			})
		}
		return history.IdenticalReplicas(h) == nil && len(left) <= len(h.Leftovers)
	})
	h.Leftovers = append(h.Leftovers, left...)
}

type node struct {
	recipes.Stat
	data []byte
}

// dump reads all nodes but the server's own.
func (r *Run) dump(ctx context.Context, zk *recipes.Client) map[string]node {
	r.must(zk.Sync(ctx, "/"))
	tree := map[string]node{}
	for pending := []string{"/"}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		data, stat, err := zk.Get(ctx, at)
		var children []string
		if err == nil && stat.NumChildren > 0 {
			children, _, err = zk.Children(ctx, at)
		}
		if errors.Is(err, recipes.ErrNoNode) || at == "/zookeeper" {
			continue
		}
		r.must(err)
		tree[at] = node{stat, data}
		for _, child := range children {
			pending = append(pending, path.Join(at, child))
		}
	}
	return tree
}

// leftovers lists the childless nodes that are neither data nor under one of inUse.
func leftovers(tree map[string]node, inUse ...string) (paths []string) {
	inUse = append(inUse, registersPath, cachePath)
	for at, n := range tree {
		isData := at == ledgerPath || at == configPath || at == counterPath || strings.HasSuffix(at, "/semaphore/limit")
		if n.NumChildren == 0 && !isData && !slices.ContainsFunc(inUse, func(dir string) bool { return within(at, dir) }) {
			paths = append(paths, at)
		}
	}
	return paths
}

func within(at, dir string) bool { return strings.HasPrefix(at+"/", dir+"/") }
