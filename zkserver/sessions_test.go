package zkserver_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func requireExpired(t *testing.T, addr string, session wiretest.Session) {
	t.Helper()
	if _, err := wiretest.Dial(addr, session); !errors.Is(err, wiretest.ErrExpired) {
		t.Fatalf("got %v, want to be told that the session has expired", err)
	}
}

func TestTheTimeoutIsHeldWithinTheServersLimits(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		for asked, want := range map[time.Duration]time.Duration{0: 100 * time.Millisecond, 7 * time.Second: 7 * time.Second, time.Hour: time.Minute} {
			equal(t, "the timeout", dialWith(t, s.addr, wiretest.Session{Timeout: asked}).Session.Timeout, want)
		}
	})
}

func TestASessionIsResumedAndClosedFromASecondConnection(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		path := s.create(s.root+"/owned", nil, wire.Ephemeral)
		second := dialWith(t, s.addr, s.Session)
		equal(t, "the session", second.Session, s.Session)
		s.awaitHangUp()
		equal(t, "the owner", second.stat(path).EphemeralOwner, s.Session.ID)
		second.do(wiretest.CloseSession())
		second.awaitHangUp()
		equal(t, "children", dial(t, s.addr).children(s.root), nil)
		requireExpired(t, s.addr, s.Session)
	})
}

func TestAWrongPasswordNeitherGetsNorHarmsASession(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		stolen := s.Session
		stolen.Password = make([]byte, 16)
		requireExpired(t, s.addr, stolen)
		equal(t, "the session", dialWith(t, s.addr, s.Session).Session.ID, s.Session.ID)
	})
}

func TestASilentSessionExpiresButNotEarly(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		silent := dialWith(t, s.addr, wiretest.Session{Timeout: 2 * time.Second})
		lastHeard := time.Now()
		path := silent.create(s.root+"/owned", nil, wire.Ephemeral)
		eventually(t, "the node to go", func() bool { return !s.exists(path) })
		if lasted := time.Since(lastHeard); lasted < silent.Session.Timeout {
			t.Fatalf("the session lasted only %v", lasted)
		}
		silent.awaitHangUp()
		requireExpired(t, s.addr, silent.Session)
	})
}

func TestPingsKeepASessionAlive(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		session := wiretest.Session{Timeout: 2 * time.Second}
		pinging := dialWith(t, s.addr, session)
		pinging.create(s.root+"/pinging", nil, wire.Ephemeral)
		silent := dialWith(t, s.addr, session).create(s.root+"/silent", nil, wire.Ephemeral)
		eventually(t, "a younger session to expire", func() bool {
			pinging.do(wiretest.Ping())
			return !s.exists(silent)
		})
		equal(t, "children", s.children(s.root), []string{"pinging"})
	})
}

func TestAClientThatIsAheadIsHungUpOn(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		if _, err := wiretest.Dial(s.addr, wiretest.Session{Timeout: time.Minute, LastZxid: 1 << 50}); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v, want the connection closed", err)
		}
	})
}

func TestMalformedRequestsHarmOnlyTheirSender(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	for _, r := range []wiretest.Request{
		wiretest.Create("/new", []byte("data"), wire.Persistent), wiretest.SetData(s.root, nil, -1), wiretest.Read(wire.OpGetData, s.root, true),
		wiretest.Multi(wiretest.Create("/new", nil, wire.Persistent), wiretest.Check("/", -1)), wiretest.SetWatches(0, nil, []string{"/x"}, nil),
		wiretest.SetWatches(0, nil, nil, nil, nil, []string{"/x"}), wiretest.CreateTTL("/new", wire.TTL, 1<<30),
		wiretest.Multi(wiretest.Read(wire.OpGetData, "/", false)).As(wire.OpMultiRead), wiretest.About(wire.OpGetEphemerals, "/"),
		wiretest.About(wire.OpAddWatch, "/", recursive), wiretest.About(wire.OpRemoveWatches, "/", anyWatch),
	} {
		for n := range r.Body {
			s.expect(wire.MarshallingError, wiretest.Request{Op: r.Op, Body: r.Body[:n]})
		}
	}
	for _, garbage := range []string{"\x00\x00\x00\x01?", "\xff\xff\xff\xff", "GET / HTTP/1.1\r\n\r\n"} {
		c := dial(t, s.addr)
		_, err := io.WriteString(c, garbage)
		must(t, err)
		c.awaitHangUp()
	}
	equal(t, "whether half a request was applied", s.exists("/new"), false)
}

func TestAClientThatDoesNotReadIsHeldBackWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	const reads, size = 200, 500_000
	s.do(wiretest.SetData(s.root, make([]byte, size), -1))
	lazy := dial(t, s.addr)
	for range reads {
		lazy.Queue(wiretest.Read(wire.OpGetData, s.root, false))
	}
	lazy.Queue(wiretest.Create("/behind", nil, wire.Persistent))
	must(t, lazy.Flush())
	for range 50 {
		s.do(wiretest.Sync("/"))
		equal(t, "whether the server ran 100 MB ahead of its client", s.exists("/behind"), false)
	}
	for range reads + 1 {
		reply, err := lazy.Receive()
		must(t, err)
		equal(t, "the code", reply.Code, wire.OK)
	}
	equal(t, "whether the last request was served", s.exists("/behind"), true)
}

func TestConnectionsFromOneAddressAreLimited(t *testing.T) {
	t.Parallel()
	addr := start(t, zkserver.Config{InMemory: true, MaxConnsPerAddress: 2}).Addr()
	first := dial(t, addr)
	dial(t, addr)
	if _, err := wiretest.Dial(addr, wiretest.Session{}); err == nil {
		t.Fatal("a third connection was served")
	}
	first.end()
	dial(t, addr).do(wiretest.Ping())
}

func TestCloseDoesNotWaitForIdleConnections(t *testing.T) {
	t.Parallel()
	s := start(t, zkserver.Config{InMemory: true})
	if !strings.HasPrefix(s.Addr(), "127.0.0.1:") {
		t.Fatalf("by default the server listens on %s", s.Addr())
	}
	mute, err := net.Dial("tcp", s.Addr())
	must(t, err)
	defer mute.Close()
	c := dial(t, s.Addr())
	must(t, s.Close())
	c.awaitHangUp()
	<-s.Done()
	must(t, errors.Join(s.Err(), s.Close()))
	mentions(t, s.WaitReady(t.Context()), "closed")
}

func TestAClientThatSlowlyTakesItsRepliesKeepsItsSession(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	s.do(wiretest.SetData(s.root, make([]byte, 500_000), -1))
	session := wiretest.Session{Timeout: 2 * time.Second}
	slow := dialWith(t, s.addr, session)
	for range 60 {
		slow.Queue(wiretest.Read(wire.OpGetData, s.root, false))
	}
	must(t, slow.Flush())
	for range 60 {
		time.Sleep(session.Timeout / 30) // the client's pace: twice its timeout in all
		_, err := slow.Receive()
		must(t, err)
	}
	slow.do(wiretest.Sync("/"))
}
