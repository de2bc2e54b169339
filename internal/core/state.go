package core

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/zookit/zookit/internal/session"
)

// Status says whether the client can reach its session.
type Status string

// The statuses. Package recipes documents them for users.
const (
	Connected    Status = "connected"
	Disconnected Status = "disconnected"
	Expired      Status = "expired"
	Closed       Status = "closed"
)

// State is the client's connection at one moment.
type State struct {
	Status  Status
	Session *session.Session // the latest, even if it has ended
	Link    session.Link
	Resets  int // how often the ensemble was found rebuilt
}

// State returns the current state and a channel that closes when it changes.
func (c *Client) State() (State, <-chan struct{}) { return c.state.Next() }

// States yields the current state and then later ones.
func (c *Client) States(ctx context.Context) iter.Seq[State] { return c.state.Stream(ctx) }

// keepSession follows one session after another until the client is closed.
// It alone publishes states.
func (c *Client) keepSession(s *session.Session) {
	defer c.state.Close()
	state := c.state.Load()
	for s != nil {
		state.Session = s
		c.follow(&state)
		if c.life.Err() != nil {
			s.Close()
			break
		}
		c.endLeases(s.Err())
		c.publish(&state, Expired, session.Link{})
		c.telemetry.sessionsLost.Add(c.life, 1)
		c.Logger().Warn("zookit: session lost; opening a new one", "session", hexID(s), "reason", s.Err())
		s.Close()

		seen := s.LastZxid()
		if s = c.reopen(); s != nil && s.LastZxid() < seen {
			state.Resets++
			c.Logger().Error("zookit: the ensemble has lost its history; values and fencing tokens may go back",
				"zxid", s.LastZxid(), "zxid_seen_before", seen)
		}
	}
	c.publish(&state, Closed, session.Link{})
}

// follow publishes the session's connections until it or the client ends.
func (c *Client) follow(state *State) {
	s := state.Session
	for {
		link, changed := s.NextLink()
		switch {
		case link == state.Link:
		case link.Up:
			c.publish(state, Connected, link)
			c.Logger().Info("zookit: connected again", "session", hexID(s), "server", link.Server)
		default:
			c.publish(state, Disconnected, link)
			c.Logger().Warn("zookit: connection lost", "session", hexID(s))
		}
		select {
		case <-changed:
		case <-s.Done():
			return
		case <-c.life.Done():
			return
		}
	}
}

// reopen returns a new session, or nil once the client is closed.
func (c *Client) reopen() *session.Session {
	for pauses := DefaultRetryPolicy(); ; {
		c.mu.Lock()
		credentials := slices.Clone(c.credentials)
		c.mu.Unlock()
		s, err := session.Open(c.life, c.cfg.Config, credentials)
		if err == nil || c.life.Err() != nil {
			return s
		}
		c.Logger().Error("zookit: cannot open a session; still trying", "error", err)
		c.pause(c.life, pauses.NextBackOff(), c.state.Load())
	}
}

func (c *Client) publish(state *State, status Status, link session.Link) {
	c.telemetry.countStatus(state.Status, -1)
	c.telemetry.countStatus(status, 1)
	state.Status, state.Link = status, link
	c.state.Publish(*state)
}

func hexID(s *session.Session) string { return fmt.Sprintf("%#x", uint64(s.ID())) }

func joinServers(cfg session.Config) string { return strings.Join(cfg.Servers, ",") + cfg.Chroot }
