// Package faultproxy stands between ZooKeeper clients and any servers, on
// loopback, and makes the network between them misbehave. It reads the frames,
// so it cannot carry TLS.
package faultproxy

import (
	"context"
	"net"
	"strings"
	"sync"
)

// Proxy has one port for each server. Its faults apply to all of them.
type Proxy struct {
	listeners []net.Listener
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu       sync.Mutex
	targets  []string
	healed   chan struct{} // nil unless cut
	hook     Hook
	pipes    map[*pipe]struct{}
	sessions map[int64][]byte // the handshake that resumes each
	// handshakes is held to keep clients from resuming while Expire is at work.
	handshakes sync.RWMutex
}

// New starts a proxy for a comma-separated list of servers.
func New(servers string) (*Proxy, error) {
	p := &Proxy{targets: strings.Split(servers, ","), pipes: map[*pipe]struct{}{}, sessions: map[int64][]byte{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	for i := range p.targets {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.Close()
			return nil, err
		}
		p.listeners = append(p.listeners, listener)
		p.running.Go(func() { p.accept(listener, i) })
	}
	return p, nil
}

// Addr is what clients connect to in place of the servers.
func (p *Proxy) Addr() string {
	addrs := make([]string, len(p.listeners))
	for i, l := range p.listeners {
		addrs[i] = l.Addr().String()
	}
	return strings.Join(addrs, ",")
}

// Cut stalls all traffic, and the news that either end has hung up, until Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed == nil {
		p.healed = make(chan struct{})
	}
}

// Heal lets stalled traffic through, late.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed != nil {
		close(p.healed)
		p.healed = nil
	}
}

// Drop closes the open connections. Clients may connect again.
func (p *Proxy) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for pipe := range p.pipes {
		pipe.sever()
	}
}

// Retarget sends new connections to other servers.
func (p *Proxy) Retarget(servers string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.targets = strings.Split(servers, ",")
}

// SetHook shows every later frame to hook.
func (p *Proxy) SetHook(hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}

// Close ends all connections and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.stop()
	for _, l := range p.listeners {
		_ = l.Close()
	}
	p.running.Wait()
}

func (p *Proxy) accept(listener net.Listener, server int) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client, server) })
	}
}

// awaitHeal reports whether it had to wait.
func (p *Proxy) awaitHeal(ctx context.Context) bool {
	p.mu.Lock()
	healed := p.healed
	p.mu.Unlock()
	if healed == nil {
		return false
	}
	select {
	case <-healed:
	case <-ctx.Done():
	}
	return true
}
