package testenv

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zookit/zookit/internal/faultproxy"
	"github.com/zookit/zookit/recipes"
)

// Link is a client together with the network between it and the server.
type Link struct {
	*faultproxy.Proxy
	Client *recipes.Client

	env    *Env
	mu     sync.Mutex
	hook   faultproxy.Hook
	frames []faultproxy.Frame
}

// Linked connects a client through a proxy of its own.
func (e *Env) Linked(opts ...recipes.Option) *Link {
	e.Helper()
	proxy, err := faultproxy.New(e.Server.Addr)
	Must(e, err)
	e.Cleanup(proxy.Close)
	l := &Link{Proxy: proxy, env: e}
	proxy.SetHook(l.record)
	l.Client = e.Connect(proxy.Addr()+e.Chroot, opts...)
	e.Cleanup(l.Heal) // so that the client closes quickly
	return l
}

func (l *Link) record(f *faultproxy.Frame) faultproxy.Verdict {
	f.Path = strings.TrimPrefix(f.Path, l.env.Chroot)
	l.mu.Lock()
	l.frames = append(l.frames, *f)
	hook := l.hook
	l.mu.Unlock()
	if hook == nil {
		return faultproxy.Pass
	}
	return hook(f)
}

// SetHook shows later frames to hook, with paths as the client knows them.
func (l *Link) SetHook(hook faultproxy.Hook) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hook = hook
}

// Heal ends a cut and removes the hook.
func (l *Link) Heal() {
	l.SetHook(nil)
	l.Proxy.Heal()
}

// Unplug breaks the connection and keeps it broken until Heal. Unlike after a
// Cut, the client knows at once.
func (l *Link) Unplug() {
	l.env.Helper()
	l.SetHook(func(*faultproxy.Frame) faultproxy.Verdict { return faultproxy.Sever })
	l.Drop()
	l.env.Eventually("the client notices", func() bool { return l.Client.State().Status != recipes.Connected })
}

// Flap breaks the connection and waits until the client has a new one.
func (l *Link) Flap() {
	l.env.Helper()
	l.Unplug()
	l.Heal()
	l.env.AwaitStatus(l.Client, recipes.Connected)
}

// Isolate imitates a server that has lost its quorum and does not know it yet:
// pings are answered, and nothing reaches the ensemble.
func (l *Link) Isolate() {
	l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
		if f.Op == faultproxy.Ping && !f.FromServer {
			return faultproxy.Answer
		}
		return faultproxy.Swallow
	})
}

// Expire ends the client's session on the server.
func (l *Link) Expire() {
	l.env.Helper()
	Must(l.env, l.Proxy.Expire(l.env.Ctx))
}

// Renew expires the client's session and waits until it has a new one.
func (l *Link) Renew() {
	l.env.Helper()
	old := l.Client.State().SessionID
	l.Expire()
	l.env.Eventually("the client has a new session", func() bool { return l.Client.State().SessionID != old })
}

// Match picks frames.
type Match func(*faultproxy.Frame) bool

// Request matches requests of any of the given kinds, or of any kind at all.
func Request(ops ...faultproxy.Op) Match {
	return func(f *faultproxy.Frame) bool {
		return !f.FromServer && (slices.Contains(ops, f.Op) || (len(ops) == 0 && f.Op != faultproxy.Ping))
	}
}

// Reply matches replies to any of the given kinds of request.
func Reply(ops ...faultproxy.Op) Match {
	return func(f *faultproxy.Frame) bool { return f.FromServer && slices.Contains(ops, f.Op) }
}

// Under narrows m to paths that start with prefix.
func (m Match) Under(prefix string) Match {
	return func(f *faultproxy.Frame) bool { return m(f) && strings.HasPrefix(f.Path, prefix) }
}

// After narrows m to the frames that come after the first n of them.
func (m Match) After(n int) Match {
	var seen atomic.Int64
	return func(f *faultproxy.Frame) bool { return m(f) && seen.Add(1) > int64(n) }
}

// Once applies hook to the next frame that matches, and closes the channel when that frame comes.
func (l *Link) Once(match Match, hook faultproxy.Hook) <-chan struct{} {
	hit := make(chan struct{})
	var spent atomic.Bool
	l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
		if !match(f) || spent.Swap(true) {
			return faultproxy.Pass
		}
		close(hit)
		return hook(f)
	})
	return hit
}

// Lose breaks the connection at the next frame that matches, which is lost.
func (l *Link) Lose(match Match) <-chan struct{} {
	return l.Once(match, func(*faultproxy.Frame) faultproxy.Verdict { return faultproxy.Sever })
}

// Hold keeps back the next frame that matches, and those behind it, until release.
func (l *Link) Hold(match Match) (held <-chan struct{}, release func()) {
	released := make(chan struct{})
	held = l.Once(match, func(f *faultproxy.Frame) faultproxy.Verdict {
		select {
		case <-released:
		case <-f.Severed:
		}
		return faultproxy.Pass
	})
	release = sync.OnceFunc(func() { close(released) })
	l.env.Cleanup(release)
	return held, release
}

// Seen returns the frames that match, of those since the last Forget.
func (l *Link) Seen(match Match) []faultproxy.Frame {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.frames), func(f faultproxy.Frame) bool { return !match(&f) })
}

// AwaitSeen waits until n frames that match have been seen.
func (l *Link) AwaitSeen(n int, match Match) {
	l.env.Helper()
	l.env.Eventually("the frames have passed", func() bool { return len(l.Seen(match)) >= n })
}

// Forget clears the record of frames.
func (l *Link) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frames = nil
}

// Flush returns once the client has received the events of every change so far.
func (l *Link) Flush() {
	l.env.Helper()
	Must(l.env, l.Client.Sync(l.env.Ctx, "/"))
}

// Arms reports whether a read asks for a watch.
func Arms(f *faultproxy.Frame) bool {
	return Request(faultproxy.Get, faultproxy.Exists, faultproxy.Children)(f) && f.Bytes[len(f.Bytes)-1] == 1
}
