package recipes

import (
	"context"
	"iter"
	"time"

	"github.com/zookit/zookit/internal/core"
)

// Status says whether a client can reach its session.
type Status string

// The statuses of a client.
const (
	// Connected does not mean that a lease is held: only the lease can say that.
	Connected = Status(core.Connected)
	// Disconnected means that the client is looking for a server. Its session may survive.
	Disconnected = Status(core.Disconnected)
	// Expired means that the session is lost, or was given up after a whole
	// timeout without a server, and that the client is opening a new one.
	Expired = Status(core.Expired)
	// Closed is the last status.
	Closed = Status(core.Closed)
)

// State is a client's connection at one moment.
type State struct {
	Status         Status
	Server         string // while connected
	SessionID      int64  // of the latest session; a change means that the one before was lost
	SessionTimeout time.Duration
	// Resets counts how often a new session found the ensemble's history shorter
	// than the client had seen it. Values and fencing tokens go back then.
	Resets int
}

func publicState(s core.State) State {
	return State{Status(s.Status), s.Link.Server, s.Session.ID(), s.Session.Timeout(), s.Resets}
}

// State returns the current state.
func (c *Client) State() State {
	state, _ := c.core().State()
	return publicState(state)
}

// States yields the current state and then later ones, until ctx ends or the
// client is closed. A slow reader skips to the latest.
func (c *Client) States(ctx context.Context) iter.Seq[State] {
	return func(yield func(State) bool) {
		for state := range c.core().States(ctx) {
			if !yield(publicState(state)) {
				return
			}
		}
	}
}
