//go:build unix

package workload

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path"
	"strconv"
	"time"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/cache"
	"github.com/zookit/zookit/registry"
)

// Each path also names its recipe in the history.
const (
	configPath   = "/config"
	registryPath = "/registry"
	cachePath    = "/cache"
	electionPath = busyPath + "/election"

	service = "clients"
)

// watch starts the watchers, which last until the client closes.
func (c *client) watch(ctx context.Context) {
	setting := must(config.Watch[int64](ctx, c.zk, configPath))
	go follow(c, configPath, setting.Changes(ctx), func(n int64) map[string]int64 { return map[string]int64{configPath: n} })

	providers := must(registry.New(c.zk, registryPath).Watch(ctx, service))
	go follow(c, registryPath, providers.Changes(ctx), func(instances []registry.Instance) map[string]int64 {
		view := map[string]int64{}
		for _, in := range instances {
			view[in.ID] = must(strconv.ParseInt(in.Metadata["version"], 10, 64))
		}
		return view
	})

	go follow(c, electionPath, election.New(c.zk, electionPath).Observe(ctx), func(leader election.Leader) map[string]int64 {
		if leader.Token == 0 {
			return nil
		}
		return map[string]int64{"leader": leader.Token}
	})

	tree := must(cache.Watch(ctx, c.zk, cachePath))
	go func() {
		for e := range tree.Events(ctx) {
			c.see(history.Sighting{Recipe: cachePath, Key: e.Node.Path, Version: e.Node.Mzxid, Gone: e.Type == cache.Deleted})
		}
	}()
}

func (c *client) see(s history.Sighting) {
	s.Client = c.Name
	c.record(history.History{Sightings: []history.Sighting{s}})
}

// follow records how each state of a stream differs from the one before.
func follow[T any](c *client, recipe string, states iter.Seq[T], versions func(T) map[string]int64) {
	var before map[string]int64
	for state := range states {
		view := versions(state)
		for key, version := range view {
			if old, ok := before[key]; !ok || old != version {
				c.see(history.Sighting{Recipe: recipe, Key: key, Version: version})
			}
			delete(before, key)
		}
		for key := range before {
			c.see(history.Sighting{Recipe: recipe, Key: key, Gone: true})
		}
		before = maps.Clone(view)
	}
}

func (c *client) configure(ctx context.Context) {
	repeat(ctx, 300*time.Millisecond, func(ctx context.Context) {
		_, err := config.Update(ctx, c.zk, configPath, func(n int64) (int64, error) { return n + 1, nil })
		tolerate(err)
	})
}

// advertise keeps the client registered, with a version that rises. The last one
// given is the truth, even if its Update gave up waiting.
func (c *client) advertise(ctx context.Context) {
	instance := func(version int64) registry.Instance {
		return registry.Instance{Service: service, ID: c.Name, Address: "127.0.0.1", Metadata: map[string]string{"version": fmt.Sprint(version)}}
	}
	var version int64
	registration := must(registry.New(c.zk, registryPath).Register(ctx, instance(version)))
	repeat(ctx, 300*time.Millisecond, func(ctx context.Context) {
		version++
		tolerate(registration.Update(ctx, instance(version)))
	})
	last := must(strconv.ParseInt(registration.Instance().Metadata["version"], 10, 64))
	c.record(history.History{Truth: []history.Sighting{{Recipe: registryPath, Key: c.Name, Version: last}}})
}

// garden grows, changes and prunes the cached tree.
func (c *client) garden(ctx context.Context) {
	repeat(ctx, 200*time.Millisecond, func(ctx context.Context) {
		leaf := fmt.Sprintf("%s/%d/%d", cachePath, rand.N(2), rand.N(3))
		var err error
		switch rand.N(8) {
		case 0:
			err = c.zk.DeleteAll(ctx, path.Dir(leaf))
		case 1:
			err = c.zk.Delete(ctx, leaf, recipes.AnyVersion)
		case 2, 3, 4:
			_, err = c.zk.Create(ctx, leaf, []byte(c.unique()), recipes.WithParents())
		default:
			_, err = c.zk.Set(ctx, leaf, []byte(c.unique()), recipes.AnyVersion)
		}
		tolerate(err, recipes.ErrNoNode, recipes.ErrNodeExists, recipes.ErrNotEmpty)
	})
}
