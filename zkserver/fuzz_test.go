package zkserver_test

import (
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

// FuzzAClientsBytes sends a session's requests, and the same bytes in place of a handshake.
func FuzzAClientsBytes(f *testing.F) {
	for _, r := range []wiretest.Request{
		wiretest.CreateWith("/a", []byte("x"), wire.Ephemeral, acl.Of(grant(acl.All, acl.Identity{Scheme: "ip", ID: "127.0.0.0/8"}))),
		wiretest.CreateTTL("/t", wire.TTL, 1), wiretest.Multi(wiretest.SetData("/a", nil, -1), wiretest.Delete("/a", -1)),
		wiretest.Multi(wiretest.Read(wire.OpGetData, "/a", false)).As(wire.OpMultiRead), wiretest.Read(wire.OpExists, "/a", true),
		wiretest.SetWatches(0, []string{"/a"}, nil, nil, []string{"/"}, []string{"/"}), wiretest.About(wire.OpAddWatch, "/", recursive),
		wiretest.About(wire.OpRemoveWatches, "/", anyWatch), wiretest.About(wire.OpCountDescendants, "/zookeeper"),
		wiretest.Auth("digest", credentials), wiretest.About(wire.OpSASL, ""), wiretest.About(wire.OpSASL, `username="a",nc=1`),
	} {
		var frames wire.Encoder
		for _, r := range []wiretest.Request{wiretest.About(wire.OpSASL, ""), r} {
			start := frames.BeginFrame()
			frames.Int32(1)
			frames.Int32(int32(r.Op))
			frames.Raw(r.Body)
			frames.EndFrame(start)
		}
		f.Add([]byte(frames))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		s := start(t, zkserver.Config{InMemory: true, SASLUsers: map[string]string{"a": "b"}, Logger: slog.New(slog.DiscardHandler)})
		bystander := dial(t, s.Addr())
		bare, err := net.Dial("tcp", s.Addr())
		must(t, err)
		defer bare.Close()
		wiretest.Frugally(t, input, func() {
			for _, conn := range []*net.TCPConn{dial(t, s.Addr()).Conn.(*net.TCPConn), bare.(*net.TCPConn)} {
				_, _ = conn.Write(input) // the server may hang up at any point
				_ = conn.CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}
		})
		bystander.do(wiretest.Sync("/"))
		must(t, s.Close())
	})
}
