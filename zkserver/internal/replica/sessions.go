package replica

import (
	"slices"
	"time"
)

// sessionClock times the sessions on the leader.
//
// Its clock never runs faster than real time, so no session ends early. It
// stands still while the leader itself is stalled, for the leader could not
// have heard the clients then.
type sessionClock struct {
	leases  map[int64]*lease
	reading time.Duration // the clock at the last beat
	beatAt  time.Duration // real time at the last beat
	maxStep time.Duration
}

type lease struct{ timeout, heard time.Duration }

func newSessionClock(now, tick time.Duration) *sessionClock {
	return &sessionClock{leases: map[int64]*lease{}, beatAt: now, maxStep: tick}
}

func (c *sessionClock) read(now time.Duration) time.Duration {
	return c.reading + min(now-c.beatAt, c.maxStep)
}

// set starts timing a session or, for a timeout of 0 milliseconds, stops.
func (c *sessionClock) set(id int64, timeout int32, now time.Duration) {
	if timeout == 0 {
		delete(c.leases, id)
	} else {
		c.leases[id] = &lease{time.Duration(timeout) * time.Millisecond, c.read(now)}
	}
}

func (c *sessionClock) touch(id int64, now time.Duration) {
	if l := c.leases[id]; l != nil {
		l.heard = c.read(now)
	}
}

// expired returns the sessions whose time is up, in order. Call it each heartbeat.
func (c *sessionClock) expired(now time.Duration) (ids []int64) {
	c.reading, c.beatAt = c.read(now), now
	for id, l := range c.leases {
		if c.reading-l.heard > l.timeout {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
