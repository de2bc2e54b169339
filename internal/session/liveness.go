package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// liveness works out until when the leader cannot have expired the session.
//
// The leader expires a session one timeout T after it last heard of it. An
// answer does not show that it heard: a server cut off from the quorum goes on
// answering pings and reads. Nor does a committed write alone, because
// followers report activity apart from writes, twice a tick. But T is at least
// two ticks. So if a request was answered, and a write sent T/4 later on the
// same connection commits, then the leader has been told of that request, and
// the session lasts until T after the request was sent. A handshake reaches the
// leader itself, so any later write proves it.
type liveness struct {
	timeout atomic.Int64 // the shortest that a server has granted
	probing atomic.Bool

	mu      sync.Mutex
	heard   time.Time // the leader is proven to have heard of us at or after this
	samples []sample  // of this connection, oldest first; only the first may be ripe
}

// sample is an answered request, which a write sent from ripe on can prove.
type sample struct{ sent, ripe time.Time }

func (l *liveness) connected(helloSent time.Time, timeout time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.timeout.Load(); known == 0 || int64(timeout) < known {
		l.timeout.Store(int64(timeout))
	}
	l.samples = append(l.samples[:0], sample{helloSent, helloSent})
}

func (l *liveness) answered(r request, committed bool, now time.Time) {
	timeout := time.Duration(l.timeout.Load())
	l.mu.Lock()
	defer l.mu.Unlock()
	if committed && r.vouches.After(l.heard) {
		l.heard = r.vouches
	}
	// A few samples for each timeout are enough, however busy the session is.
	if r.sent.Sub(l.samples[len(l.samples)-1].sent) >= timeout/32 {
		l.samples = append(l.samples, sample{r.sent, now.Add(timeout / 4)})
	}
}

// provable is the time that a write sent now would prove.
func (l *liveness) provable(now time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.samples) > 1 && !l.samples[1].ripe.After(now) {
		l.samples = l.samples[1:]
	}
	if len(l.samples) == 0 {
		return time.Time{}
	}
	return l.samples[0].sent
}

func (l *liveness) lastHeard() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.heard
}

// Timeout is the session timeout that the server granted.
func (s *Session) Timeout() time.Duration {
	if granted := s.liveness.timeout.Load(); granted != 0 {
		return time.Duration(granted)
	}
	return s.cfg.Timeout
}

// AliveUntil is the earliest time at which the server can expire the session.
func (s *Session) AliveUntil() time.Time { return s.liveness.lastHeard().Add(s.Timeout()) }

// TimeLeft is the time to AliveUntil.
func (s *Session) TimeLeft() time.Duration {
	now := time.Now()
	return timeLeft(s.AliveUntil(), now, now.Round(0))
}

// timeLeft believes the more pessimistic clock: the monotonic one stands still
// while the machine is suspended, and the wall clock can be set back.
func timeLeft(deadline, now, wallNow time.Time) time.Duration {
	return min(deadline.Sub(now), deadline.Sub(wallNow))
}

// Barrier returns once every earlier write of the session has been applied or
// never will be, and shows in reads. Sync promises less on Apache, where it
// asks no quorum.
func (s *Session) Barrier(ctx context.Context) error {
	err := s.Probe(ctx, "/")
	if _, refused := errors.AsType[*OpError](err); refused {
		return nil // a refusal passes through the quorum too
	}
	return err
}

// Probe commits a transaction that changes nothing, which moves AliveUntil.
// It needs READ on path.
func (s *Session) Probe(ctx context.Context, path string) error {
	_, err := s.Multi(ctx, Op{Kind: OpCheck, Path: path, Version: AnyVersion})
	return err
}

// Prolong starts a probe of path, through spawn, once half the timeout is used
// up and a probe would gain something. It returns when to call it again.
// However many call it, one probe is in flight.
func (s *Session) Prolong(path string, spawn func(func())) time.Duration {
	l, now, timeout := &s.liveness, time.Now(), s.Timeout()
	heard := l.lastHeard()
	if wait := heard.Add(timeout / 2).Sub(now); wait > 0 {
		return wait
	}
	if s.Link().Up && l.provable(now).After(heard) && l.probing.CompareAndSwap(false, true) {
		spawn(func() {
			defer l.probing.Store(false)
			_ = s.Probe(context.Background(), path) // a failure shows as time running out
		})
	}
	return timeout / 64
}
