package recipes_test

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestLostWriteIsReportedAndNotRepeated(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/q", "")
		l := e.Linked()
		for applied, lose := range []Match{Request(faultproxy.Create), Reply(faultproxy.Create)} {
			l.Lose(lose)
			_, err := l.Client.Create(e.Ctx, "/q/", nil, recipes.Sequential())
			Is(e, err, recipes.ErrOutcomeUnknown)
			Equal(e, errors.Is(err, recipes.ErrDisconnected), false)
			l.Flush()
			Equal(e, len(e.Children("/q")), applied)
		}
	})
}

func TestCallsWaitOutAnOutage(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "one")
		l := e.Linked()
		lost := l.Lose(Reply(faultproxy.Get))
		data, _, err := l.Client.Get(e.Ctx, "/a")
		e.Await("the reply is lost", lost)
		Equal(e, []any{string(data), err}, []any{"one", nil})

		l.Unplug()
		set := Go(e, func() (recipes.Stat, error) { return l.Client.Set(e.Ctx, "/a", []byte("two"), 0) })
		brief, cancel := context.WithTimeout(e.Ctx, 20*time.Millisecond)
		defer cancel()
		err = l.Client.Delete(brief, "/a", recipes.AnyVersion)
		Is(e, err, context.DeadlineExceeded)
		Equal(e, errors.Is(err, recipes.ErrOutcomeUnknown), false)
		l.Heal()
		Equal(e, set.Value().Version, 1)
		Equal(e, e.Data("/a"), "two")
	})
}

func TestCancelledWriteCannotLandBehindALaterCall(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "")
		l := e.Linked()
		held, release := l.Hold(Request(faultproxy.Set))
		ctx, cancel := context.WithCancel(e.Ctx)
		data := []byte("first")
		set := Go(e, func() (recipes.Stat, error) { return l.Client.Set(ctx, "/a", data, 0) })
		e.Await("the write is on its way", held)
		cancel()
		Is(e, set.Err(), recipes.ErrOutcomeUnknown, context.Canceled)
		clear(data)
		release()
		got, _, err := l.Client.Get(e.Ctx, "/a")
		Equal(e, []any{string(got), err}, []any{"first", nil})
	})
}

func TestRetryPolicyCanGiveUp(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(recipes.WithRetryPolicy(func() backoff.BackOff { return backoff.WithMaxRetries(&backoff.ZeroBackOff{}, 2) }))
		l.Unplug()
		Is(e, l.Client.Sync(e.Ctx, "/"), recipes.ErrDisconnected)
		Must(e, e.Ctx.Err())
	})
}

func TestStatesFollowTheSession(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		first := l.Client.State()
		Equal(e, first.SessionTimeout, time.Minute)
		var seen []recipes.Status
		for state := range l.Client.States(e.Ctx) {
			seen = append(seen, state.Status)
			switch len(seen) {
			case 1:
				l.Unplug()
			case 2:
				l.Expire()
				l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict { // lets it learn, but not start afresh
					if f.Op == faultproxy.Sync {
						return faultproxy.Sever
					}
					return faultproxy.Pass
				})
			case 3:
				l.Heal()
			case 4:
				Equal(e, []any{state.SessionID != first.SessionID, state.Resets}, []any{true, 0})
				Must(e, l.Client.Close())
			}
		}
		Equal(e, seen, []recipes.Status{recipes.Connected, recipes.Disconnected, recipes.Expired, recipes.Connected, recipes.Closed})
		Is(e, l.Client.Sync(e.Ctx, "/"), recipes.ErrClosed)
	})
}

func TestReadsCannotGoBackOnAnotherServer(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "")
		l := e.Linked()
		stat, err := l.Client.Set(e.Ctx, "/a", nil, 0)
		Must(e, err)
		l.Forget()
		l.Flap()
		for _, hello := range l.Seen(Request(faultproxy.Handshake)) {
			if zxid := int64(binary.BigEndian.Uint64(hello.Bytes[4:])); zxid < stat.Mzxid {
				e.Errorf("the handshake admits a server at zxid %#x, behind %#x", zxid, stat.Mzxid)
			}
		}

		l.Unplug()
		l.Expire()
		l.Forget()
		read := Start(e, func() error { _, _, err := l.Client.Get(e.Ctx, "/a"); return err })
		l.Heal()
		read.Value()
		Equal(e, l.Seen(Reply(faultproxy.Sync, faultproxy.Get))[0].Op, faultproxy.Sync)
	})
}

func TestOneBadServerIsNotFatal(t *testing.T) {
	Run(t, func(e *Env) {
		mute, err := net.Listen("tcp", "127.0.0.1:0")
		Must(e, err)
		defer mute.Close()
		for range 4 { // the order of the servers is random
			c := e.Connect(mute.Addr().String()+", "+refusingAddr(e)+" ,"+e.Server.Addr, ShortSession())
			Equal(e, strings.Contains(e.Server.Addr, c.State().Server), true)
		}
	})
}

// refusingAddr is a port that this test has just let go.
func refusingAddr(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, l.Close())
	return l.Addr().String()
}

// connectError lets Connect fail until it has logged why.
func connectError(t *testing.T, servers string, opts ...recipes.Option) error {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	logger := slog.New(slog.NewTextHandler(writerFunc(cancel), nil))
	_, err := recipes.Connect(ctx, servers, append(opts, recipes.WithLogger(logger))...)
	return err
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestConnectSaysWhyItFailed(t *testing.T) {
	Is(t, connectError(t, refusingAddr(t)), context.Canceled, syscall.ECONNREFUSED)

	web := httptest.NewUnstartedServer(nil)
	web.Config.ConnState = func(c net.Conn, _ http.ConnState) { _, _ = c.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n")) }
	web.Start()
	defer web.Close()
	if err := connectError(t, web.Listener.Addr().String()); err == nil || !strings.Contains(err.Error(), "not ZooKeeper's") {
		t.Errorf("connecting to a web server: %v", err)
	}
	for _, opt := range []recipes.Option{recipes.WithSessionTimeout(15), recipes.WithDigestAuth("a:b", ""), recipes.WithDefaultACL()} {
		Is(t, connectError(t, refusingAddr(t), opt), recipes.ErrBadArguments)
	}
}

func TestMarginMustFitTheGrantedTimeout(t *testing.T) {
	Run(t, func(e *Env) {
		_, err := recipes.Connect(e.Ctx, e.Server.Addr, recipes.WithSessionTimeout(time.Hour), recipes.WithLeaseMargin(time.Minute))
		Is(e, err, recipes.ErrBadArguments)
	})
}

func TestCloseEndsTheSessionThoughItsConnectionBreaks(t *testing.T) {
	for name, spoil := range map[string]func(*Link){
		"the request is lost": func(l *Link) { l.Lose(Request(faultproxy.Close)) },
		"the reply is lost":   func(l *Link) { l.Lose(Reply(faultproxy.Close)) },
		"just before":         func(l *Link) { l.Drop() },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				e.Put("/dir", "")
				e.Eventually("a node goes with its client", func() bool { // on a busy machine one Close may run out of patience
					l := e.Linked()
					l.Flush()
					node, err := l.Client.Create(e.Ctx, "/dir/", nil, recipes.Ephemeral(), recipes.Sequential())
					Must(e, err)
					spoil(l)
					Must(e, l.Client.Close())
					return !e.Exists(node)
				})
			})
		})
	}
}

func TestCloseWhileCutOffReturns(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		held, _ := l.Hold(Request(faultproxy.Multi, faultproxy.Create))
		create := Go(e, func() (string, error) { return l.Client.Create(e.Ctx, "/a", nil) })
		e.Await("the write is on its way", held)
		Must(e, l.Client.Close())
		Is(e, create.Err(), recipes.ErrOutcomeUnknown)
	})
}
