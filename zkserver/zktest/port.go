package zktest

import (
	"net"
	"sync"
	"testing"
)

// port is a listening socket that lasts the whole test and is lent to one
// server after another. If a stopped server gave its port up, any other
// process could take it before the restart.
type port struct {
	listener net.Listener

	mu   sync.Mutex
	loan *loan
}

func newPort(t testing.TB) *port {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("zktest: %v", err)
	}
	p := &port{listener: listener}
	var accepting sync.WaitGroup
	accepting.Go(p.acceptLoop)
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
	})
	return p
}

func (p *port) addr() string { return p.listener.Addr().String() }

func (p *port) acceptLoop() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		l := p.loan
		p.mu.Unlock()
		if l == nil || !l.offer(conn) {
			_ = conn.Close()
		}
	}
}

// lend returns a listener that gets the port's connections until it is closed.
func (p *port) lend() net.Listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loan = &loan{addr: p.listener.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	return p.loan
}

type loan struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *loan) offer(conn net.Conn) (taken bool) {
	select {
	case l.conns <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *loan) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *loan) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *loan) Addr() net.Addr { return l.addr }
