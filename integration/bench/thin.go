package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

const sessionTimeout = 40 * time.Second

// thin is a client that does as little as it can, so that the server is what
// gets measured. One goroutine uses it.
type thin struct {
	net.Conn
	in     *bufio.Reader
	out    []byte
	xid    uint32
	events int // that have come and not been awaited
	spoke  atomic.Bool
	closed atomic.Bool
}

// request is an operation's code and body.
type request []byte

var be = binary.BigEndian

func (r request) int(n int) request       { return be.AppendUint32(r, uint32(n)) }
func (r request) text(s string) request   { return append(r.int(len(s)), s...) }
func (r request) flag(on bool) request    { return append(r, map[bool]byte{true: 1}[on]) }
func op(code int) request                 { return request{}.int(code) }
func set(path, data string) request       { return op(5).text(path).text(data).int(-1) }
func get(path string, watch bool) request { return op(4).text(path).flag(watch) }
func children(path string) request        { return op(8).text(path).flag(false) }
func remove(path string) request          { return op(2).text(path).int(-1) }

func create(path, data string) request {
	const allPermissions, persistent = 31, 0
	return op(1).text(path).text(data).int(1).int(allPermissions).text("world").text("anyone").int(persistent)
}

func multi(parts ...request) request {
	r := op(14)
	for _, part := range parts {
		r = append(append(r, part[:4]...).flag(false).int(-1), part[4:]...)
	}
	return r.int(-1).flag(true).int(-1)
}

func dial(addr string) (*thin, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return open(conn, time.Minute)
}

// open starts a session on conn.
func open(conn net.Conn, patience time.Duration) (*thin, error) {
	c := &thin{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10)}
	hello := op(0).int(0).int(0).int(int(sessionTimeout.Milliseconds())).int(0).int(0).text(string(make([]byte, 16)))
	_ = c.SetDeadline(time.Now().Add(patience))
	_, err := c.Write(append(op(len(hello)), hello...))
	if err == nil {
		_, _, err = c.frame()
	}
	if _ = c.SetDeadline(time.Time{}); err != nil {
		_ = c.Close()
		return nil, err
	}
	c.pingWhenIdle()
	return c, nil
}

// pingWhenIdle keeps the session as real clients do, so that the server has that work too.
func (c *thin) pingWhenIdle() {
	time.AfterFunc(sessionTimeout/4, func() {
		if c.closed.Load() {
			return
		}
		if !c.spoke.Swap(false) {
			_, _ = c.Write(op(8).int(-2).int(11))
		}
		c.pingWhenIdle()
	})
}

// end closes the session, if the server is still there.
func (c *thin) end() {
	c.closed.Store(true)
	_ = c.try(op(-11))
	_ = c.Close()
}

func (c *thin) frame() (xid, code int32, err error) {
	head, err := c.in.Peek(20)
	if err != nil {
		return 0, 0, err
	}
	xid, code = int32(be.Uint32(head[4:])), int32(be.Uint32(head[16:]))
	_, err = c.in.Discard(4 + int(be.Uint32(head)))
	if xid == -1 {
		c.events++
	}
	return xid, code, err
}

// try sends requests all at once, and reads their replies.
func (c *thin) try(requests ...request) error {
	c.out = c.out[:0]
	for _, r := range requests {
		c.xid = c.xid%(1<<30) + 1
		c.out = append(be.AppendUint32(be.AppendUint32(c.out, uint32(4+len(r))), c.xid), r...)
	}
	c.spoke.Store(true)
	if _, err := c.Write(c.out); err != nil {
		return err
	}
	for left := len(requests); left > 0; {
		xid, code, err := c.frame()
		switch {
		case err != nil:
			return err
		case code != 0:
			return fmt.Errorf("the server answered with error %d", code)
		case xid > 0:
			left--
		}
	}
	return nil
}

func (c *thin) do(requests ...request) { check(c.try(requests...)) }

// doAll is do for more requests than should be in flight at once.
func (c *thin) doAll(n int, nth func(i int) request) {
	var batch []request
	for i := range n {
		if batch = append(batch, nth(i)); len(batch) == 500 || i == n-1 {
			c.do(batch...)
			batch = batch[:0]
		}
	}
}

func (c *thin) awaitEvent() {
	for c.events == 0 {
		_, _, err := c.frame()
		check(err)
	}
	c.events--
}
