package zkserver_test

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

// patience is how long a test waits for what should happen.
const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// mentions fails unless err names each of the parts.
func mentions(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one that mentions %q", err, part)
		}
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

// client is a connection whose failures fail the test.
type client struct {
	*wiretest.Client
	t testing.TB
}

func dial(t testing.TB, addr string) client {
	t.Helper()
	return dialWith(t, addr, wiretest.Session{Timeout: time.Minute})
}

// dialWith tries until the server serves.
func dialWith(t testing.TB, addr string, session wiretest.Session) client {
	t.Helper()
	var c *wiretest.Client
	var err error
	eventually(t, "a session on "+addr, func() bool {
		c, err = wiretest.Dial(addr, session)
		return err == nil || errors.Is(err, wiretest.ErrExpired)
	})
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return client{c, t}
}

// expect sends a request and requires an outcome.
func (c client) expect(code wire.Code, r wiretest.Request) wiretest.Reply {
	c.t.Helper()
	reply, err := c.Do(r)
	must(c.t, err)
	equal(c.t, "the reply's code", reply.Code, code)
	return reply
}

// do sends a request that must succeed, and returns the reply's body.
func (c client) do(r wiretest.Request) *wire.Decoder {
	c.t.Helper()
	return new(wire.NewDecoder(c.expect(wire.OK, r).Body))
}

func (c client) create(path string, data []byte, mode wire.CreateMode) string {
	c.t.Helper()
	return c.do(wiretest.Create(path, data, mode)).Text()
}

func (c client) get(path string) (string, wire.Stat) {
	c.t.Helper()
	d := c.do(wiretest.Read(wire.OpGetData, path, false))
	return d.Text(), wiretest.DecodeStat(d)
}

func (c client) stat(path string) wire.Stat {
	c.t.Helper()
	return wiretest.DecodeStat(c.do(wiretest.Read(wire.OpExists, path, false)))
}

func (c client) exists(path string) bool {
	c.t.Helper()
	reply, err := c.Do(wiretest.Read(wire.OpExists, path, false))
	must(c.t, err)
	return reply.Code == wire.OK
}

func (c client) children(path string) []string {
	c.t.Helper()
	return wiretest.DecodeNames(c.do(wiretest.Read(wire.OpGetChildren, path, false)))
}

// events returns the watch events since the last call, for all changes made so far.
func (c client) events() []wiretest.Event {
	c.t.Helper()
	c.do(wiretest.Sync("/"))
	events := c.Events
	c.Events = nil
	return events
}

// end closes the session.
func (c client) end() {
	c.t.Helper()
	c.do(wiretest.CloseSession())
	must(c.t, c.Close())
}

// awaitHangUp requires the server to close the connection with nothing more to say.
func (c client) awaitHangUp() {
	c.t.Helper()
	if reply, err := c.Receive(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("got %+v and %v, want the connection closed", reply, err)
	}
}
