package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// announcer reports each link, and holds it until it fails.
type announcer chan *Link

func (a announcer) Run(link *Link, frames *wire.FrameReader) error {
	a <- link
	return frames.Wait()
}

func TestNamesAreResolvedAtEachDial(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	var lookups atomic.Int32
	cfg := Config{
		Members: map[int64]string{1: "first.test:" + port, 2: "second.test:2888"}, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
		// The first member's name is unknown at first, then stale, and then right.
		Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "first.test" {
				switch lookups.Add(1) {
				case 1:
					return nil, errors.New("no such host")
				case 2:
					return []netip.Addr{netip.IPv6Loopback()}, nil
				}
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
	}
	links := make(announcer, 2)
	mesh := func(self int64) *Mesh {
		cfg.Self = self
		return NewMesh(cfg, links)
	}
	first, second := mesh(1), mesh(2)

	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	var all sync.WaitGroup
	defer all.Wait()
	defer listener.Close()
	defer stop()
	all.Go(func() { second.Dial(ctx) })
	all.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			first.Serve(ctx, conn)
		}
	})
	for range 2 {
		select {
		case <-links:
		case <-ctx.Done():
			t.Fatalf("no link after %d look-ups", lookups.Load())
		}
	}
}
