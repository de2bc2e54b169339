package faultproxy

import (
	"bytes"
	"context"
	"net"
	"time"
)

// Relay carries any bytes to one address, as between two servers. It can be
// cut, healed and closed as a [Proxy] can.
type Relay struct {
	gate Proxy // for its cut and its goroutines; it serves nobody
}

// NewRelay listens at from and carries each connection to to. In the first bytes
// that a caller sends, it replaces the address caller with alias, which must be as
// long: a server that is told where to call back would otherwise go around the relays.
func NewRelay(from, to, caller, alias string) (*Relay, error) {
	listener, err := net.Listen("tcp", from)
	if err != nil {
		return nil, err
	}
	r := &Relay{gate: Proxy{listeners: []net.Listener{listener}}}
	r.gate.ctx, r.gate.stop = context.WithCancel(context.Background())
	disguise := func(b []byte) []byte { return bytes.Replace(b, []byte(caller), []byte(alias), 1) }
	r.gate.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.gate.running.Go(func() { r.serve(conn, to, disguise) })
		}
	})
	return r, nil
}

// Cut stalls all traffic, and the news that either end has hung up, until Heal.
func (r *Relay) Cut() { r.gate.Cut() }

// Heal lets stalled traffic through, late.
func (r *Relay) Heal() { r.gate.Heal() }

// Close ends all connections and waits for the relay's goroutines.
func (r *Relay) Close() { r.gate.Close() }

func (r *Relay) serve(caller net.Conn, to string, disguise func([]byte) []byte) {
	ctx, sever := context.WithCancel(r.gate.ctx)
	defer sever()
	context.AfterFunc(ctx, func() { _ = caller.Close() })
	if r.gate.awaitHeal(ctx) {
		return // on a real network this attempt would never have connected
	}
	// A refused caller would try again for a while, but this one believes that it is connected.
	callee, err := net.Dial("tcp", to)
	for tries := 0; err != nil; tries++ {
		if tries == 20 {
			return
		}
		time.Sleep(25 * time.Millisecond)
		callee, err = net.Dial("tcp", to)
	}
	context.AfterFunc(ctx, func() { _ = callee.Close() })
	r.gate.running.Go(func() {
		defer sever()
		r.pump(ctx, callee, caller, nil)
	})
	r.pump(ctx, caller, callee, disguise)
}

func (r *Relay) pump(ctx context.Context, from, to net.Conn, editFirst func([]byte) []byte) {
	for buffer := make([]byte, 32<<10); ; editFirst = nil {
		n, err := from.Read(buffer)
		if r.gate.awaitHeal(ctx); err != nil {
			return
		}
		chunk := buffer[:n]
		if editFirst != nil {
			chunk = editFirst(chunk)
		}
		if _, err := to.Write(chunk); err != nil {
			r.gate.awaitHeal(ctx)
			return
		}
	}
}
