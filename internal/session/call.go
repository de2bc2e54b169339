package session

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// maxCalls bounds the calls in flight, abandoned ones included. More wait.
const maxCalls = 512

// calls admits requests to go-zookeeper, which can neither cancel one nor keep
// two goroutines' requests in order.
type calls struct {
	slots chan struct{}
	// abandoned closes once every write whose caller gave up has returned. Later
	// calls wait for it, so that such a write cannot land behind them.
	abandoned atomic.Pointer[chan struct{}]
}

// drain takes every slot, so that no call is in flight and none can start.
func (c *calls) drain(patience time.Duration) bool {
	timeUp := time.After(patience)
	for range maxCalls {
		select {
		case c.slots <- struct{}{}:
		case <-timeUp:
			return false
		}
	}
	return true
}

func (c *calls) abandon(returned <-chan struct{}) {
	all := make(chan struct{})
	earlier := c.abandoned.Swap(&all)
	go func() {
		if <-returned; earlier != nil {
			<-*earlier
		}
		close(all)
		c.abandoned.CompareAndSwap(&all, nil)
	}()
}

func (s *Session) checkSize(size int) error {
	if size > s.cfg.MaxRequestSize {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, s.cfg.MaxRequestSize)
	}
	return nil
}

func (s *Session) admit(ctx context.Context, size int) error {
	if err := cmp.Or(s.checkSize(size), ctx.Err()); err != nil {
		return err
	}
	if !s.Link().Up || s.ctx.Err() != nil {
		return ErrDisconnected
	}
	if abandoned := s.calls.abandoned.Load(); abandoned != nil {
		select {
		case <-*abandoned:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case s.calls.slots <- struct{}{}:
		return nil
	case <-s.ctx.Done():
		return ErrDisconnected
	case <-ctx.Done():
		return ctx.Err()
	}
}

type effect bool

const (
	reads  effect = false
	writes effect = true
)

// call runs send, a request of size bytes. If ctx ends first, send goes on
// alone, so it must share no memory with the caller.
func call[T any](ctx context.Context, s *Session, e effect, size int, send func() (T, error)) (T, error) {
	var none T
	if err := s.admit(ctx, size); err != nil {
		return none, err
	}
	s.traffic.unsent.Add(1)
	run := func() (T, error) {
		defer func() { <-s.calls.slots }()
		value, err := send()
		return value, translate(err, e == writes)
	}
	if ctx.Done() == nil {
		return run()
	}
	var result struct {
		value T
		err   error
	}
	returned := make(chan struct{})
	go func() {
		result.value, result.err = run()
		close(returned)
	}()
	select {
	case <-returned:
		return result.value, result.err
	case <-ctx.Done():
	}
	if e == reads {
		return none, ctx.Err()
	}
	s.calls.abandon(returned)
	return none, fmt.Errorf("%w: %w", ErrOutcomeUnknown, ctx.Err())
}
