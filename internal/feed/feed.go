// Package feed publishes the latest value of something to any number of
// readers. Readers take no lock and never slow the writer; one that falls
// behind skips to the newest value.
package feed

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// Feed holds the latest value. Make one with New.
type Feed[T any] struct {
	latest atomic.Pointer[entry[T]]
	closed chan struct{}
	close  sync.Once
}

type entry[T any] struct {
	value    T
	replaced chan struct{}
}

// New returns a feed that holds first.
func New[T any](first T) *Feed[T] {
	f := &Feed[T]{closed: make(chan struct{})}
	f.latest.Store(&entry[T]{first, make(chan struct{})})
	return f
}

// Load returns the latest value.
func (f *Feed[T]) Load() T { return f.latest.Load().value }

// Next returns the latest value and a channel that closes when it is replaced.
func (f *Feed[T]) Next() (T, <-chan struct{}) {
	e := f.latest.Load()
	return e.value, e.replaced
}

// Publish replaces the value.
func (f *Feed[T]) Publish(value T) {
	close(f.latest.Swap(&entry[T]{value, make(chan struct{})}).replaced)
}

// Close ends every stream, once it has yielded the last value.
func (f *Feed[T]) Close() { f.close.Do(func() { close(f.closed) }) }

// Stream yields the current value, then later ones, until ctx ends or Close.
func (f *Feed[T]) Stream(ctx context.Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for ctx.Err() == nil {
			e := f.latest.Load()
			if !yield(e.value) {
				return
			}
			select {
			case <-e.replaced:
			case <-ctx.Done():
			case <-f.closed:
				if f.latest.Load() == e {
					return
				}
			}
		}
	}
}
