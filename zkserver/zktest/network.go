package zktest

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

// network is the paths between members, which a partition silences.
type network struct {
	mu     sync.Mutex
	island []int
	paths  map[*peerConn]struct{}
}

func (n *network) open(from, to int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.together(from, to)
}

func (n *network) together(from, to int) bool {
	return slices.Contains(n.island, from) == slices.Contains(n.island, to)
}

func (n *network) partition(island []int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.island = slices.Clone(island)
	for c := range n.paths {
		if !n.together(c.from, c.to) {
			c.silenced.Store(true)
		} else if c.silenced.Load() {
			// It has lost bytes, so it cannot carry on.
			_ = c.Conn.Close()
		}
	}
}

func (n *network) dial(ctx context.Context, from, to int, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.together(from, to) {
		return nil, errors.Join(errors.New("zktest: partitioned"), conn.Close())
	}
	if n.paths == nil {
		n.paths = map[*peerConn]struct{}{}
	}
	c := &peerConn{Conn: conn, network: n, from: from, to: to}
	n.paths[c] = struct{}{}
	return c, nil
}

// peerConn is the dialling end of a connection between members. Once silenced,
// it drops what passes in either direction.
type peerConn struct {
	net.Conn
	network  *network
	from, to int
	silenced atomic.Bool
}

func (c *peerConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if !c.silenced.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *peerConn) Write(p []byte) (int, error) {
	if c.silenced.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *peerConn) Close() error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	delete(c.network.paths, c)
	return c.Conn.Close()
}
