package front

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"time"

	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

const passwordSize = 16

// errRefused ends a connection without a word, which sends a client to another server.
var errRefused = errors.New("refused")

type connectRequest struct {
	lastZxid int64
	timeout  int32
	session  int64
	password []byte
	readOnly bool // whether the request had the field, which old clients lack
}

func decodeConnect(frame []byte) (connectRequest, error) {
	d := wire.NewDecoder(frame)
	d.Int32() // the protocol's version, which has always been 0
	r := connectRequest{lastZxid: d.Int64(), timeout: d.Int32(), session: d.Int64(), password: bytes.Clone(d.Bytes())}
	r.readOnly = d.More()
	return r, d.Err()
}

// handshake opens or resumes a session, or answers a four-letter word.
func (c *conn) handshake() (*wire.FrameReader, error) {
	if err := c.socket.SetDeadline(time.Now().Add(c.front.cfg.HandshakeTimeout)); err != nil {
		return nil, err
	}
	if secure, ok := c.stream.(*tls.Conn); ok {
		if err := secure.Handshake(); err != nil {
			if !errors.Is(err, io.EOF) { // a probe of the port
				c.logClosing(err)
			}
			return nil, err
		}
	}
	first := make([]byte, 4)
	if _, err := io.ReadFull(c.stream, first); err != nil {
		return nil, err
	}
	if answer, isWord := c.front.answerWord(string(first)); isWord {
		return nil, c.sendWord(answer)
	}
	frames := wire.NewFrameReader(io.MultiReader(bytes.NewReader(first), c.stream), c.front.cfg.MaxRequest)
	frame, err := frames.Read()
	if err != nil {
		return nil, err
	}
	if c.hello, err = decodeConnect(frame); err != nil {
		return nil, err
	}
	if err := errors.Join(c.identify(), c.socket.SetDeadline(time.Time{})); err != nil {
		return nil, err
	}
	return frames, c.connect()
}

func (c *conn) connect() error {
	f, hello := c.front, &c.hello
	if c.term = f.admit(c); c.term == 0 {
		return errRefused
	}
	f.tree.RLock()
	zxid := f.tree.Zxid()
	f.tree.RUnlock()
	if hello.lastZxid > zxid {
		f.cfg.Logger.Info("refusing a client that has seen a later zxid than this server",
			"client", c.socket.RemoteAddr().String(), "its", hello.lastZxid, "ours", zxid)
		return errRefused
	}
	asked := time.Duration(hello.timeout) * time.Millisecond
	hello.timeout = int32(min(max(asked, f.cfg.MinSessionTimeout), f.cfg.MaxSessionTimeout).Milliseconds())
	if hello.session == 0 {
		hello.password = make([]byte, passwordSize)
		_, _ = rand.Read(hello.password) // it never fails
	}
	body := tree.ConnectBody(hello.timeout, tree.SecretOf(hello.password))
	f.backend.Submit(c.term, []tree.Request{{Session: hello.session, Op: wire.OpConnect, Body: body}}, c)
	if !c.await(func() bool { return c.sent > 0 && !c.closing }) {
		return errRefused
	}
	return nil
}

// answerConnect grants the session, or says with zeros that it has expired.
func (c *conn) answerConnect(zxid int64, code wire.Code, body []byte) {
	granted := connectRequest{password: make([]byte, passwordSize)}
	if code == wire.OK {
		d := wire.NewDecoder(body)
		granted = c.hello
		granted.session = d.Int64()
		c.front.attach(c, granted.session, zxid)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	start := c.out.BeginFrame()
	c.out.Int32(0)
	c.out.Int32(granted.timeout)
	c.out.Int64(granted.session)
	c.out.Bytes(granted.password)
	if c.hello.readOnly {
		c.out.Bool(false)
	}
	c.taken++
	c.endReply(start, &request{op: wire.OpConnect}, zxid)
	if code != wire.OK {
		c.closeSoon()
	}
	c.wakeLater()
}
