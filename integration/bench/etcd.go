package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	recipe "go.etcd.io/etcd/client/v3/experimental/recipes"

	"github.com/zookit/zookit/internal/apachetest"
)

func (l *lab) startEtcd() string {
	url := func() string { return fmt.Sprint("http://127.0.0.1:", apachetest.FreePort()) }
	clients, peers := url(), url()
	check(l.command("etcd", "--data-dir", filepath.Join(l.dir, "etcd"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers).Start())
	return clients
}

// onEtcd opens a job on etcd's own recipes, with a connection for each session.
func (l *lab) onEtcd(c *closers, j job) trial {
	ctx, endpoint := cancellable(c), l.etcd()
	sessions := makeAll(j.sessions, func(int) *concurrency.Session {
		client := must(etcd.New(etcd.Config{Endpoints: []string{endpoint}, DialTimeout: time.Minute}))
		return must(concurrency.NewSession(client, concurrency.WithTTL(int(sessionTimeout.Seconds()))))
	})
	c.add(func() {
		must(sessions[0].Client().Delete(ctx, j.path+"/", etcd.WithPrefix()))
		each(len(sessions), func(i int) {
			check(sessions[i].Close())
			_ = sessions[i].Client().Close()
		})
	})
	switch j.recipe {
	case "config":
		return etcdConfig(ctx, sessions, j).trial
	case "queue":
		makeAll(j.size, func(int) bool {
			check(recipe.NewQueue(sessions[0].Client(), j.path).Enqueue(small))
			return true
		})
	}
	return steps(j, sessions, func(s *concurrency.Session, i int) func() {
		switch j.recipe {
		case "rwlock":
			m := recipe.NewRWMutex(s, j.path)
			return oneInFive(i, func() { check(m.Lock()); check(m.Unlock()) }, func() { check(m.RLock()); check(m.RUnlock()) })
		case "election":
			e := concurrency.NewElection(s, j.path)
			return func() { check(e.Campaign(ctx, "id")); check(e.Resign(ctx)) }
		case "queue":
			q := recipe.NewQueue(s.Client(), j.path)
			return func() { check(q.Enqueue(small)); must(q.Dequeue()) }
		}
		m := concurrency.NewMutex(s, j.lockPath(i))
		return func() { check(m.Lock(ctx)); check(m.Unlock(ctx)) }
	}).trial
}

func etcdConfig(ctx context.Context, sessions []*concurrency.Session, j job) work {
	var arrivals sync.WaitGroup
	arrivals.Add(len(sessions))
	for _, s := range sessions {
		go func() {
			for response := range s.Client().Watch(ctx, j.path, etcd.WithCreatedNotify()) {
				if response.Created || len(response.Events) > 0 {
					arrivals.Done()
				}
			}
		}()
	}
	arrivals.Wait()
	return work{steps: []func(){func() {
		arrivals.Add(len(sessions))
		must(sessions[0].Client().Put(ctx, j.path, small))
		arrivals.Wait()
	}}}
}
