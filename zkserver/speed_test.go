package zkserver_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

// load is a number of connections, each of which sends a batch of requests and
// then reads all the replies.
type load struct {
	name         string
	conns, batch int
	requests     func(path string) []wiretest.Request // sent in rotation
}

var (
	payload = make([]byte, 100)
	loads   = []load{
		{"writes", 8, 128, writes},
		{"one-write", 1, 1, writes},
		{"reads", 8, 128, reads},
		{"create-delete", 8, 128, func(path string) []wiretest.Request {
			return []wiretest.Request{wiretest.Create(path+"/child", payload, wire.Ephemeral), wiretest.Delete(path+"/child", -1)}
		}},
		{"mixed-100-clients", 100, 1, func(path string) []wiretest.Request {
			read := reads(path)[0]
			return append(writes(path), read, read, read, read)
		}},
	}
)

func writes(path string) []wiretest.Request {
	return []wiretest.Request{wiretest.SetData(path, payload, -1)}
}

func reads(path string) []wiretest.Request {
	return []wiretest.Request{wiretest.Read(wire.OpGetData, path, false)}
}

// BenchmarkEmbedded runs the loads in this process, for -cpuprofile. To compare
// servers, use integration/bench.
func BenchmarkEmbedded(b *testing.B) {
	for _, n := range []int{1, 3} {
		b.Run(fmt.Sprintf("nodes=%d", n), func(b *testing.B) { timeLoads(b, zktest.Ensemble(b, n).Addr()) })
	}
}

func timeLoads(b *testing.B, addrs string) {
	for _, l := range loads {
		b.Run(l.name, func(b *testing.B) {
			b.ReportMetric(float64(b.N)/l.run(b, addrs, b.N).Seconds(), "requests/s")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// run sends about n requests, spread over the servers, and returns how long they took.
func (l load) run(b *testing.B, addrs string, n int) time.Duration {
	servers := strings.Split(addrs, ",")
	var left atomic.Int64
	left.Store(int64(n))
	senders := make([]func(), l.conns)
	for i := range senders {
		c := dialWith(b, servers[i%len(servers)], wiretest.Session{Timeout: 40 * time.Second})
		defer c.end()
		requests := l.requests(c.create("/load-", payload, wire.PersistentSequential))
		senders[i] = func() {
			if err := l.send(c.Client, requests, &left); err != nil {
				b.Error(err)
			}
		}
	}
	b.ResetTimer()
	defer b.StopTimer()
	start := time.Now()
	var all sync.WaitGroup
	for _, send := range senders {
		all.Go(send)
	}
	all.Wait()
	return time.Since(start)
}

func (l load) send(c *wiretest.Client, requests []wiretest.Request, left *atomic.Int64) error {
	for sent := 0; left.Add(-int64(l.batch)) > -int64(l.batch); {
		for range l.batch {
			c.Queue(requests[sent%len(requests)])
			sent++
		}
		if err := c.Flush(); err != nil {
			return err
		}
		for range l.batch {
			if reply, err := c.Receive(); err != nil || reply.Code != wire.OK {
				return fmt.Errorf("code %d, error %w", reply.Code, err)
			}
		}
	}
	return nil
}
