//go:build unix

package workload

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/integration/internal/history"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/rwlock"
)

// Under busyPath all clients take short turns, so faults meet acquisitions and
// releases. Under its own keptPath a client holds on until it loses the lease,
// while its rival waits, so every fault meets a holder too.
const (
	leasesPath = "/leases"
	busyPath   = leasesPath + "/busy"
	ledgerPath = "/ledger" // written only under the busy lock
	permits    = 2
)

func keptPath(keeper string) string { return leasesPath + "/" + keeper }

// line is one way to get a lease.
type line struct {
	path    string
	limit   int
	shared  bool
	acquire func(context.Context) (*recipes.Lease, error)
}

// lines returns the ways to hold alone, or as one of a limited number, and the way to read.
func (c *client) lines(zk *recipes.Client, dir string) (limited []line, reader line) {
	rw, vote := rwlock.New(zk, dir+"/rwlock"), election.New(zk, dir+"/election")
	return []line{
		{path: dir + "/lock", limit: 1, acquire: lock.New(zk, dir+"/lock").Lock},
		{path: dir + "/rwlock", limit: 1, acquire: rw.Lock},
		{path: dir + "/semaphore", limit: permits, acquire: lock.NewSemaphore(zk, dir+"/semaphore", permits).Acquire},
		{path: dir + "/election", limit: 1, acquire: func(ctx context.Context) (*recipes.Lease, error) { return vote.Campaign(ctx, c.Name) }},
	}, line{path: dir + "/rwlock", limit: 1, shared: true, acquire: rw.RLock}
}

func (c *client) contenders() (workers []func(context.Context)) {
	for _, dir := range []string{busyPath, keptPath(c.Rival)} {
		limited, reader := c.lines(c.zk, dir)
		for _, l := range append(limited, reader) {
			workers = append(workers, func(ctx context.Context) { c.takeTurns(ctx, l) })
		}
	}
	kept, _ := c.lines(c.keeper, keptPath(c.Name))
	for _, l := range kept {
		for range l.limit {
			workers = append(workers, func(ctx context.Context) { c.keep(ctx, l) })
		}
	}
	return workers
}

func (c *client) takeTurns(ctx context.Context, l line) {
	repeat(ctx, 100*time.Millisecond, func(ctx context.Context) {
		c.hold(ctx, l, rand.N(40*time.Millisecond))
	})
}

func (c *client) keep(ctx context.Context, l line) {
	for ctx.Err() == nil {
		c.hold(ctx, l, 24*time.Hour)
	}
}

// hold gets a lease and keeps it for up to d. Err never returns to nil, so a nil
// one vouches for all the time from the grant to just before it was asked.
func (c *client) hold(ctx context.Context, l line, d time.Duration) {
	lease, err := l.acquire(ctx)
	if tolerate(err); err != nil {
		return
	}
	hold := history.Hold{Client: c.Name, Path: l.path, Limit: l.limit, Shared: l.shared, Token: lease.Token(), From: now()}
	stillHeld := func() bool {
		asked := now()
		if hold.Lost = lease.Err() != nil; !hold.Lost {
			hold.Until = asked
		}
		return !hold.Lost
	}
	if stillHeld() {
		if l.path == busyPath+"/lock" {
			c.writeFenced(ctx, lease, stillHeld)
		}
		for stillHeld() && now() < hold.From+d && ctx.Err() == nil {
			sleep(ctx, min(d, 50*time.Millisecond))
		}
		c.record(history.History{Holds: []history.Hold{hold}})
	}
	tolerate(lease.Release(ctx))
}

// writeFenced writes to both resources, as a holder does that has just checked its lease.
func (c *client) writeFenced(ctx context.Context, lease *recipes.Lease, stillHeld func() bool) {
	write := history.Fenced{Client: c.Name, Token: lease.Token(), Thawed: c.poise.Swap(false)}
	if write.Thawed {
		c.report(report{Poised: write.Token})
		<-c.resume
		stillHeld() // a nil Err now would overlap the successor's hold
		ctx = context.WithoutCancel(ctx)
	}
	c.report(report{Outside: &write})

	results, err := c.zk.Txn(ctx, recipes.OpCheckLease(lease),
		recipes.OpSet(ledgerPath, strconv.AppendInt(nil, write.Token, 10), recipes.AnyVersion))
	tolerate(err, recipes.ErrLeaseLost)
	if write.Resource, write.Outcome = ledgerPath, outcome(err); err == nil {
		write.Order = results[1].Stat.Mzxid
	}
	c.record(history.History{Fenced: []history.Fenced{write}})
}
