package session

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/zktest"
)

func TestNamesAreResolvedAtEachDial(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	link := zktest.Server(t).Link()
	host, port, _ := net.SplitHostPort(link.Addr())
	// The name at first leads to a loopback address where nothing listens.
	var lookups atomic.Int64
	s, err := Open(ctx, Config{
		Servers: []string{"gone.invalid:1", "moved.invalid:" + port},
		Timeout: time.Minute, MaxRequestSize: 1 << 10, Logger: slog.New(slog.DiscardHandler),
		LookupHost: func(_ context.Context, name string) ([]string, error) {
			switch {
			case name == "gone.invalid":
				return nil, errors.New("no such host")
			case lookups.Add(1) == 1:
				return []string{"::1"}, nil
			}
			return []string{host}, nil
		},
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	before, first := lookups.Load(), s.Link().Number
	link.Drop()
	for now, changed := s.NextLink(); !now.Up || now.Number == first; now, changed = s.NextLink() {
		select {
		case <-changed:
		case <-ctx.Done():
			t.Fatal("the session did not reconnect")
		}
	}
	if after := lookups.Load(); before < 2 || after <= before {
		t.Errorf("%d look-ups to connect and %d after reconnecting", before, after)
	}
}
