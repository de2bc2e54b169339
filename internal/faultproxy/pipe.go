package faultproxy

import (
	"bufio"
	"context"
	"net"
	"sync"
)

// pipe is one client's connection and its counterpart to a server.
type pipe struct {
	proxy          *Proxy
	client, server net.Conn
	ctx            context.Context
	sever          context.CancelFunc
	asked          sync.Map // xid -> Frame, without its bytes
}

func (p *Proxy) serve(client net.Conn, server int) {
	c := &pipe{proxy: p, client: client}
	c.ctx, c.sever = context.WithCancel(p.ctx)
	defer c.sever()
	context.AfterFunc(c.ctx, func() { _ = client.Close() })
	p.mu.Lock()
	p.pipes[c] = struct{}{}
	target := p.targets[server%len(p.targets)]
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.pipes, c)
	}()

	if p.awaitHeal(c.ctx) {
		return // on a real network this attempt would never have connected
	}
	var err error
	p.handshakes.RLock()
	c.server, err = new(net.Dialer).DialContext(c.ctx, "tcp", target)
	p.handshakes.RUnlock()
	if err != nil {
		return
	}
	context.AfterFunc(c.ctx, func() { _ = c.server.Close() })
	p.running.Go(func() { c.pump(c.server, c.client, true) })
	c.pump(c.client, c.server, false)
}

func (c *pipe) pump(from, to net.Conn, fromServer bool) {
	defer c.sever()
	in := bufio.NewReader(from)
	for first := true; ; first = false {
		b, err := readFrame(in)
		if c.proxy.awaitHeal(c.ctx); err != nil || c.ctx.Err() != nil {
			return
		}
		f := c.describe(b, fromServer, first)
		verdict := c.proxy.judge(f)
		if c.ctx.Err() != nil { // severed while the hook held the frame
			return
		}
		switch verdict {
		case Pass:
			err = writeFrame(to, f.Bytes)
		case Answer:
			reply := make([]byte, replyHeaderSize)
			copy(reply, b[:4])
			err = writeFrame(c.client, reply)
		case Sever:
			return
		case Swallow:
		}
		if err != nil {
			c.proxy.awaitHeal(c.ctx)
			return
		}
	}
}

func (c *pipe) describe(b []byte, fromServer, first bool) *Frame {
	f := &Frame{FromServer: fromServer, Bytes: b, Severed: c.ctx.Done()}
	switch xid := int32At(b, 0); {
	case first:
		f.Op = Handshake
		if fromServer {
			c.proxy.noteSession(b)
		}
	case !fromServer:
		f.Op, f.Path = describeRequest(b)
		c.asked.Store(xid, Frame{Op: f.Op, Path: f.Path})
	case xid == eventXid:
		f.Op, f.Path = Event, stringAt(b, replyHeaderSize+8)
	default:
		if request, ok := c.asked.LoadAndDelete(xid); ok {
			f.Op, f.Path = request.(Frame).Op, request.(Frame).Path
		}
	}
	return f
}

func (p *Proxy) judge(f *Frame) Verdict {
	p.mu.Lock()
	hook := p.hook
	p.mu.Unlock()
	if hook == nil {
		return Pass
	}
	return hook(f)
}
