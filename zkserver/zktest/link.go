package zktest

import (
	"context"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
)

// Link is the network between some clients and their servers. Give a client the
// link's Addr, and it alone suffers the link's faults. A link cannot carry TLS.
type Link struct {
	t     testing.TB
	proxy *faultproxy.Proxy
}

// Link returns a new link to the cluster's members.
func (c *Cluster) Link() *Link {
	c.t.Helper()
	return NewLink(c.t, c.Addr())
}

// NewLink returns a link to any ZooKeeper servers, given as a comma-separated list.
func NewLink(t testing.TB, servers string) *Link {
	t.Helper()
	proxy, err := faultproxy.New(servers)
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	t.Cleanup(proxy.Close)
	return &Link{t, proxy}
}

// Addr returns the connect string for clients that use the link.
func (l *Link) Addr() string { return l.proxy.Addr() }

// Cut stalls all traffic until Heal, without a word to either end.
func (l *Link) Cut() { l.proxy.Cut() }

// Heal ends a cut.
func (l *Link) Heal() { l.proxy.Heal() }

// Drop closes the link's connections. Clients may reconnect at once.
func (l *Link) Drop() { l.proxy.Drop() }

// Expire ends the sessions of the link's clients, and returns when the servers
// have removed their ephemeral nodes. During a cut, clients learn of it after Heal.
func (l *Link) Expire() {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := l.proxy.Expire(ctx); err != nil {
		l.t.Fatalf("zktest: %v", err)
	}
}
