package main

import (
	"context"
	"io"
	"net"
)

// cable carries connections to a server until it is cut. In a test, use zktest's Link.
type cable struct {
	listener net.Listener
	cut      context.CancelFunc
}

func newCable(server string) (*cable, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	intact, cut := context.WithCancel(context.Background())
	context.AfterFunc(intact, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go carry(intact, client, server)
		}
	}()
	return &cable{listener, cut}, nil
}

func (c *cable) addr() string { return c.listener.Addr().String() }

func carry(intact context.Context, client net.Conn, server string) {
	defer client.Close()
	upstream, err := new(net.Dialer).DialContext(intact, "tcp", server)
	if err != nil {
		return
	}
	defer upstream.Close()
	go func() { _, _ = io.Copy(upstream, client) }()
	go func() { _, _ = io.Copy(client, upstream) }()
	<-intact.Done()
}
