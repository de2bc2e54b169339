package session

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writesSeen chan string

func (w writesSeen) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestOutboxJoinsWritesAndHoldsNoneBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := make(writesSeen, 4)
		o := &outbox{to: seen, traffic: new(traffic)}
		expect := func(writes ...string) {
			t.Helper()
			if len(seen) != len(writes) {
				t.Fatalf("got %d writes, want %d", len(seen), len(writes))
			}
			for _, want := range writes {
				if got := <-seen; got != want {
					t.Fatalf("wrote %.10q, want %.10q", got, want)
				}
			}
		}
		o.put([]byte("a"), true)
		expect()
		o.put([]byte("b"), false)
		expect("ab")

		large := strings.Repeat("x", 1<<20)
		o.put([]byte("c"), true)
		o.put([]byte(large), true)
		expect("c", large)

		o.traffic.unsent.Store(1) // for a request that never comes
		o.put([]byte("d"), true)
		time.Sleep(time.Millisecond)
		expect("d")
		if o.traffic.passing(nil) {
			t.Error("the wrong hint was kept")
		}
	})
}
