package wiretest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// patience is how long a client waits for the server.
const patience = 30 * time.Second

// ErrExpired is the server's answer to a session that it does not know.
var ErrExpired = errors.New("the session has expired")

// Session is what a client asks for, and what it is granted.
type Session struct {
	ID       int64
	Password []byte
	Timeout  time.Duration
	LastZxid int64
}

// Reply is a reply or a watch event.
type Reply struct {
	Xid  int32
	Zxid int64
	Code wire.Code
	Body []byte
}

// Event is a watch event.
type Event struct {
	Type wire.EventType
	Path string
}

// Event returns the event that r is, if it is one.
func (r Reply) Event() (_ Event, ok bool) {
	if r.Xid != -1 {
		return Event{}, false
	}
	d := wire.NewDecoder(r.Body)
	event := wire.EventType(d.Int32())
	d.Int32()
	return Event{event, d.Text()}, true
}

// Client is one connection. One goroutine may send while another receives.
type Client struct {
	net.Conn
	Session Session
	Events  []Event // those that Do has passed over

	frames *wire.FrameReader
	out    wire.Encoder
	xid    int32
}

// Dial connects and asks for a session, which is a new one if its ID is 0.
func Dial(addr string, asked Session) (*Client, error) {
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		return nil, err
	}
	return Connect(conn, asked)
}

// Connect asks for a session over a connection, which it closes if it fails.
func Connect(conn net.Conn, asked Session) (*Client, error) {
	c := &Client{Conn: conn, frames: wire.NewFrameReader(patient{conn}, 1<<30)}
	if err := c.handshake(asked); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

type patient struct{ net.Conn }

func (p patient) Read(b []byte) (int, error) {
	if err := p.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return p.Conn.Read(b)
}

func (c *Client) handshake(asked Session) error {
	start := c.out.BeginFrame()
	c.out.Int32(0)
	c.out.Int64(asked.LastZxid)
	c.out.Int32(int32(asked.Timeout.Milliseconds()))
	c.out.Int64(asked.ID)
	c.out.Text(string(asked.Password))
	c.out.Bool(false)
	c.out.EndFrame(start)
	if err := c.Flush(); err != nil {
		return err
	}
	frame, err := c.frames.Read()
	if err != nil {
		return err
	}
	d := wire.NewDecoder(frame)
	d.Int32()
	c.Session = Session{Timeout: time.Duration(d.Int32()) * time.Millisecond, ID: d.Int64(), Password: bytes.Clone(d.Bytes())}
	if c.Session.Timeout == 0 {
		return ErrExpired
	}
	return d.Err()
}

// Queue adds a request to those that Flush sends, and returns its xid.
func (c *Client) Queue(r Request) (xid int32) {
	switch r.Op {
	case wire.OpPing:
		xid = -2
	case wire.OpAuth:
		xid = -4
	case wire.OpSetWatches, wire.OpSetWatches2:
		xid = -8
	default:
		c.xid++
		xid = c.xid
	}
	start := c.out.BeginFrame()
	c.out.Int32(xid)
	c.out.Int32(int32(r.Op))
	c.out.Raw(r.Body)
	c.out.EndFrame(start)
	return xid
}

// Flush sends the queued requests.
func (c *Client) Flush() error {
	_, err := c.Write(c.out)
	c.out.Truncate(0)
	return err
}

// Receive returns the next frame. Its body is valid until the next call.
func (c *Client) Receive() (Reply, error) {
	frame, err := c.frames.Read()
	if err != nil {
		return Reply{}, err
	}
	d := wire.NewDecoder(frame)
	r := Reply{Xid: d.Int32(), Zxid: d.Int64(), Code: wire.Code(d.Int32())}
	r.Body = d.Rest()
	return r, d.Err()
}

// Do sends a request and returns its reply.
func (c *Client) Do(r Request) (Reply, error) {
	xid := c.Queue(r)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	for {
		reply, err := c.Receive()
		if event, isEvent := reply.Event(); isEvent {
			c.Events = append(c.Events, event)
			continue
		}
		if err == nil && reply.Xid != xid {
			err = fmt.Errorf("got the reply to request %d, want %d", reply.Xid, xid)
		}
		reply.Body = bytes.Clone(reply.Body)
		return reply, err
	}
}

// Word sends a four-letter word and returns the answer.
func Word(addr, word string) (string, error) {
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(patient{conn})
	return string(answer), err
}
