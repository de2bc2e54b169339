package session

import (
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// traffic is what a session knows of its requests on their way through go-zookeeper.
type traffic struct {
	// unsent counts the calls that have not reached the socket. It is a hint:
	// go-zookeeper drops some requests and adds others.
	unsent atomic.Int32

	mu      sync.Mutex
	awaited map[string]chan<- struct{} // by the path that a request starts with
}

// passing notes a request that has reached the socket, and reports whether more are about to.
func (t *traffic) passing(frame []byte) (more bool) {
	t.mu.Lock()
	if len(t.awaited) > 0 {
		ring(t.awaited[string(firstPath(frame))])
	}
	t.mu.Unlock()
	if left := t.unsent.Add(-1); left > 0 {
		return true
	} else if left < 0 {
		t.unsent.Add(1)
	}
	runtime.Gosched() // callers that were woken together get their chance
	return t.unsent.Load() > 0
}

func (t *traffic) await(path string, sent chan<- struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.awaited[path] = sent; sent == nil {
		delete(t.awaited, path)
	}
}

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// Pipeline runs a step for each path and then one more, and returns when all
// have. It starts each as soon as the one before has sent a request for its
// path, so the server gets them in order and in one round trip.
//
// The order is not certain, as a lost connection or another caller with the same
// path can upset it. Nothing that must hold may rest on it.
func (s *Session) Pipeline(paths []string, step func(i int)) {
	var earlier sync.WaitGroup
	for i, path := range paths {
		full, sent := s.cfg.Chroot+path, make(chan struct{}, 1)
		s.traffic.await(full, sent)
		earlier.Go(func() {
			step(i)
			ring(sent)
		})
		<-sent
		s.traffic.await(full, nil)
	}
	step(len(paths))
	earlier.Wait()
}

// outbox joins the requests that come together into one write.
type outbox struct {
	to      io.Writer
	traffic *traffic
	failed  func()

	mu       sync.Mutex
	held     []byte
	backstop *time.Timer // for when the hint of more was wrong
}

func (o *outbox) put(frames []byte, more bool) {
	const enough, patience = 16 << 10, 200 * time.Microsecond
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.held)+len(frames) > enough {
		o.flush()
	}
	switch first := len(o.held) == 0; {
	case first && (!more || len(frames) > enough):
		o.write(frames)
		return
	case first && o.backstop == nil:
		o.backstop = time.AfterFunc(patience, o.giveUpWaiting)
	case first:
		o.backstop.Reset(patience)
	}
	if o.held = append(o.held, frames...); !more {
		o.flush()
	}
}

func (o *outbox) giveUpWaiting() {
	o.traffic.unsent.Store(0)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flush()
}

func (o *outbox) flush() {
	if len(o.held) > 0 {
		o.backstop.Stop()
		o.write(o.held)
		o.held = o.held[:0]
	}
}

func (o *outbox) write(frames []byte) {
	if _, err := o.to.Write(frames); err != nil {
		o.failed()
	}
}
