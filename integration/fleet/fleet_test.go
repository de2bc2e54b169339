package fleet

import (
	"context"
	"io"
	"log"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/election"
	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/barrier"
	"github.com/zookit/zookit/recipes/counter"
	"github.com/zookit/zookit/registry"
	"github.com/zookit/zookit/rwlock"
)

type acquirer = func(context.Context) (*recipes.Lease, error)

func mutex(opts ...lock.Option) ours {
	return func(c *recipes.Client, path string) acquirer { return lock.New(c, path, opts...).Lock }
}

func writer(opts ...rwlock.Option) ours {
	return func(c *recipes.Client, path string) acquirer { return rwlock.New(c, path, opts...).Lock }
}

func reader(opts ...rwlock.Option) ours {
	return func(c *recipes.Client, path string) acquirer { return rwlock.New(c, path, opts...).RLock }
}

func downgraded(opts ...rwlock.Option) ours {
	return func(c *recipes.Client, path string) acquirer {
		return func(ctx context.Context) (*recipes.Lease, error) {
			m := rwlock.New(c, path, opts...)
			lease, err := m.Lock(ctx)
			if err != nil {
				return nil, err
			}
			return m.Downgrade(ctx, lease)
		}
	}
}

func permit(c *recipes.Client, path string) acquirer { return lock.NewSemaphore(c, path, 1).Acquire }

func candidate(c *recipes.Client, path string) acquirer {
	return func(ctx context.Context) (*recipes.Lease, error) { return election.New(c, path).Campaign(ctx, "go") }
}

// sharesReadWrite checks every pair of a reader and a writer.
func (p *peer) sharesReadWrite(read, write, path string, opts ...rwlock.Option) {
	p.Helper()
	p.excludes(write, path, writer(opts...))
	p.excludes(write, path, reader(opts...))
	p.excludes(write, path, downgraded(opts...))
	p.excludes(read, path, writer(opts...))
	p.admits(read, path, reader(opts...))
	p.contends(write, path, writer(opts...))
}

func (p *peer) waitsAtOurBarrier() {
	p.Helper()
	b := barrier.New(p.Admin, "/barrier")
	Must(p, b.Set(p.Ctx))
	p.do("sync", "-", "/")
	waiting := p.blocked("wait", "barrier", "/barrier")
	Must(p, b.Remove(p.Ctx))
	waiting.Value()
}

func TestCuratorLocks(t *testing.T) {
	java := apachetest.Curator(t, "Peer", "testdata/Peer.java", "testdata/ZookeeperInstance.java")
	Run(t, func(e *Env) {
		p := start(e, java...)
		p.excludes("mutex", "/lock", mutex())
		p.contends("mutex", "/lock", mutex())
		p.excludes("mutex", "/paired", mutex(lock.Paired()))
		p.excludes("permit", "/semaphore", permit)
		p.contends("permit", "/semaphore", permit)
		p.sharesReadWrite("read", "write", "/rw")
		p.sharesReadWrite("read", "write", "/paired-rw", rwlock.Paired())

		p.do("acquire", "write", "/rw")
		p.do("acquire", "read", "/rw")
		p.do("release", "write", "/rw")
		p.holdsOff("read", "/rw", writer())
	})
}

func TestCuratorRecipes(t *testing.T) {
	java := apachetest.Curator(t, "Peer", "testdata/Peer.java", "testdata/ZookeeperInstance.java")
	Run(t, func(e *Env) {
		p := start(e, java...)
		sharesAnElection(p)
		sharesACounter(p)
		sharesARegistry(p)
		p.waitsAtOurBarrier()
	})
}

func sharesAnElection(p *peer) {
	p.excludes("latch", "/election", candidate)
	p.do("acquire", "latch", "/election")
	leader, err := election.New(p.Admin, "/election").Leader(p.Ctx)
	Must(p, err)
	Equal(p, leader.ID, "java")
	p.do("release", "latch", "/election")
	_, err = candidate(p.Admin, "/election")(p.Ctx)
	Must(p, err)
	p.do("sync", "-", "/")
	Equal(p, p.do("leader", "latch", "/election"), "go")
}

func sharesACounter(p *peer) {
	c := counter.New(p.Admin, "/counter")
	Equal(p, p.do("add", "-5000000000", "/counter"), "-5000000000")
	adding := Start(p.Env, func() (err error) {
		for i := 0; i < 100 && err == nil; i++ {
			_, err = c.Add(p.Ctx, 100_000_000)
		}
		return err
	})
	for range 50 {
		p.do("add", "1", "/counter")
	}
	adding.Value()
	p.do("sync", "-", "/")
	Equal(p, p.do("add", "0", "/counter"), "5000000050")
	sum, err := c.Get(p.Ctx)
	Must(p, err)
	Equal(p, sum, 5000000050)
}

func sharesARegistry(p *peer) {
	services := registry.New(p.Admin, "/services")
	orders, err := services.Watch(p.Ctx, "orders")
	Must(p, err)
	p.do("acquire", "plain", "/services")
	p.do("acquire", "spring", "/services")
	p.Eventually("we list both", func() bool { return len(orders.Instances()) == 2 })
	plain, spring := orders.Instances()[0], orders.Instances()[1]
	Equal(p, []any{plain.ID, plain.HostPort(), len(plain.Metadata), spring.Metadata["zone"]}, []any{"plain", "192.0.2.1:8080", 0, "eu"})
	p.do("release", "plain", "/services")
	p.Eventually("we list one", func() bool { return len(orders.Instances()) == 1 })

	for _, in := range []registry.Instance{
		{Service: "billing", ID: "a", Address: "192.0.2.2", Port: 80},
		{Service: "billing", ID: "b", Address: "192.0.2.3", Port: 81, Metadata: map[string]string{"zone": "us"}},
	} {
		_, err := services.Register(p.Ctx, in)
		Must(p, err)
	}
	p.do("sync", "-", "/")
	Equal(p, p.do("discover", "billing", "/services"), "a http://192.0.2.2:80 null; b http://192.0.2.3:81 {zone=us}")
}

func TestKazoo(t *testing.T) {
	const python = "/usr/bin/python3" // Debian's own, which sees Debian's packages
	apachetest.Need(t, "kazoo", exec.Command(python, "-c", "import kazoo").Run())
	Run(t, func(e *Env) {
		p := start(e, python, "testdata/peer.py")
		for _, dir := range []string{"/lock", "/rw"} {
			e.Put(dir, "") // kazoo fails if a container is reaped under it
		}
		p.excludes("mutex", "/lock", mutex())
		p.contends("mutex", "/lock", mutex())
		p.sharesReadWrite("read", "write", "/rw")

		p.excludes("plain-mutex", "/paired", mutex(lock.Paired()))
		p.contends("plain-mutex", "/paired", mutex(lock.Paired()))
		p.sharesReadWrite("plain-read", "plain-write", "/paired-rw", rwlock.Paired())
		p.waitsAtOurBarrier()

		// Neither set up: we still wait for kazoo, and report that it would not wait for us.
		p.do("acquire", "plain-mutex", "/blind")
		p.holdsOff("plain-mutex", "/blind", mutex())
		e.AwaitLog(`could enter beside them" path=/blind`)
	})
}

func TestGoZookeeper(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/tally", "0")
		l := e.Linked()
		conn, _, err := zk.Connect(strings.Split(l.Addr(), ","), time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
		Must(e, err)
		defer conn.Close()
		var held *zk.Lock
		p := &peer{e, l, func(verb, _, path string) (string, error) {
			if verb == "release" {
				return "", held.Unlock()
			}
			held = zk.NewLock(conn, e.Chroot+path, zk.WorldACL(zk.PermAll))
			return "", held.Lock()
		}}
		p.excludes("mutex", "/lock", mutex())
		p.excludes("mutex", "/paired", mutex(lock.Paired()))
	})
}
