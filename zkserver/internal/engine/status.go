package engine

import (
	"context"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/zab"
)

// The modes of a server that is serving, as the word srvr prints them.
const (
	Standalone = "standalone"
	Leader     = "leader"
	Follower   = "follower"
	Observer   = "observer"
)

// Status describes an engine at one moment.
type Status struct {
	Mode                     string // "" while it is not serving
	Zxid                     int64
	Digest                   uint64
	Nodes, Sessions, Watches int
}

// Status returns the engine's status.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Status{e.mode(), e.tree.Zxid(), e.tree.Digest(), e.tree.NodeCount(), e.tree.SessionCount(), e.front.WatchCount()}
}

// Mode implements front.Backend.
func (e *Engine) Mode() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.mode()
}

// Learners implements front.Backend.
func (e *Engine) Learners() (_ zab.Learners, leading bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.replica.Learners(), e.mode() == Leader
}

func (e *Engine) mode() string {
	switch cfg, leader := &e.cfg.Replica.Zab, e.replica.Leader(); {
	case leader == zab.Nobody || e.ctx.Err() != nil:
		return ""
	case e.cfg.Peers == nil:
		return Standalone
	case leader == cfg.Self:
		return Leader
	case slices.Contains(cfg.Voters, cfg.Self):
		return Follower
	}
	return Observer
}

// WaitReady waits until the engine serves clients.
func (e *Engine) WaitReady(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.mode() == "" {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := context.Cause(e.ctx); err != nil {
			return err
		}
		e.changed.Wait() // the clock's ticks wake it too
	}
	return nil
}
