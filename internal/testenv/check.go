package testenv

import (
	"context"
	"errors"
	"reflect"
	"testing"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Is ends the test unless err matches every one of want.
func Is(t testing.TB, err error, want ...error) {
	t.Helper()
	for _, target := range want {
		if !errors.Is(err, target) {
			t.Fatalf("got error %v, want %v", err, target)
		}
	}
}

// Equal ends the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// Dead returns a context that has ended.
func Dead() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Closed reports whether done has closed.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Future is a call running in the background.
type Future[T any] struct {
	env   *Env
	done  chan struct{}
	value T
	err   error
}

// Go starts call in the background.
func Go[T any](e *Env, call func() (T, error)) *Future[T] {
	f := &Future[T]{env: e, done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = call()
	}()
	return f
}

// Start is Go for a call that returns only an error.
func Start(e *Env, call func() error) *Future[struct{}] {
	return Go(e, func() (struct{}, error) { return struct{}{}, call() })
}

// Err waits for the call and returns its error.
func (f *Future[T]) Err() error {
	f.env.Helper()
	f.env.Await("the call returns", f.done)
	return f.err
}

// Value waits for the call, which must succeed.
func (f *Future[T]) Value() T {
	f.env.Helper()
	Must(f.env, f.Err())
	return f.value
}

// StillWaiting ends the test if the call has returned.
func (f *Future[T]) StillWaiting() {
	f.env.Helper()
	if Closed(f.done) {
		f.env.Fatalf("the call returned %v, %v, but should be waiting", f.value, f.err)
	}
}
