// Package zkserver is a ZooKeeper server that a Go program can embed, alone or
// as a member of an ensemble. ZooKeeper's clients talk to it unchanged.
//
// A write is acknowledged once a majority of the voters has it on disk. Reads
// are served by the server that the client is connected to, after that
// session's earlier writes; a read that follows a sync sees every write that
// was acknowledged before the sync began. A server without a majority, with a
// failing disk, or with data that differs from the majority's stops serving.
//
// The server installs no signal handler, never exits the process, and leaves no
// goroutine behind after Close. For tests, see package zktest.
package zkserver

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/engine"
	"github.com/zookit/zookit/zkserver/internal/vfs"
)

// Server is a running server.
type Server struct {
	engine *engine.Engine
	ports  []engine.Port // the plain one first
}

// Start recovers the server's data and starts it. A server that stands alone is
// ready when Start returns. A member of an ensemble does not wait for the
// others: see WaitReady. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s, err := start(ctx, cfg, vfs.OS{})
	if err != nil {
		return nil, fmt.Errorf("zkserver: %w", err)
	}
	return s, nil
}

func start(ctx context.Context, cfg Config, files vfs.FS) (*Server, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, cfg.abandon(err)
	}
	engineCfg := cfg.engineConfig(files)
	if err := cfg.listen(ctx, engineCfg); err != nil {
		return nil, cfg.abandon(err)
	}
	s := &Server{ports: cfg.ports()}
	engineCfg.Front.Settings = cfg.settings(s.ports)
	if s.engine, err = engine.Open(engineCfg); err != nil {
		return nil, cfg.abandon(err)
	}
	cfg.Logger.Info("starting", "addr", s.Addr(), "dataDir", cfg.DataDir, "dataLogDir", cfg.DataLogDir)
	s.engine.Run(s.ports, cfg.PeerListener)
	if engineCfg.Peers == nil {
		if err := s.WaitReady(ctx); err != nil {
			return nil, cmp.Or(s.Close(), err)
		}
	}
	return s, nil
}

// listen opens the listeners that the caller did not bring.
func (c *Config) listen(ctx context.Context, cfg engine.Config) (err error) {
	var tcp net.ListenConfig
	if c.Listener == nil && c.Addr != "" {
		if c.Listener, err = tcp.Listen(ctx, "tcp", c.Addr); err != nil {
			return err
		}
	}
	if c.SecureListener == nil && c.TLS != nil {
		if c.SecureListener, err = tcp.Listen(ctx, "tcp", cmp.Or(c.SecureAddr, freeLoopbackPort)); err != nil {
			return err
		}
	}
	if c.PeerListener == nil && cfg.Peers != nil {
		c.PeerListener, err = tcp.Listen(ctx, "tcp", cmp.Or(c.PeerListenAddr, cfg.Peers.Members[c.ID]))
	}
	return err
}

func (c *Config) ports() []engine.Port {
	ports := []engine.Port{{Listener: c.Listener}, {Listener: c.SecureListener, TLS: c.TLS}}
	return slices.DeleteFunc(ports, func(p engine.Port) bool { return p.Listener == nil })
}

// abandon closes the listeners of a start that has failed with err.
func (c *Config) abandon(err error) error {
	for _, listener := range []net.Listener{c.Listener, c.SecureListener, c.PeerListener} {
		if listener != nil {
			_ = listener.Close() // err says more
		}
	}
	return err
}

// Addr returns the host:port on which the server listens for clients. It is
// SecureAddr if the server speaks only TLS.
func (s *Server) Addr() string { return s.ports[0].Addr().String() }

// SecureAddr returns the host:port on which the server speaks TLS to clients, or "".
func (s *Server) SecureAddr() string {
	if port := s.ports[len(s.ports)-1]; port.TLS != nil {
		return port.Addr().String()
	}
	return ""
}

// WaitReady waits until the server serves clients, which a member of an
// ensemble does while it is in step with a majority. It fails if ctx ends or
// the server stops.
func (s *Server) WaitReady(ctx context.Context) error { return s.engine.WaitReady(ctx) }

// Done returns a channel that is closed once the server has stopped, through
// Close or a failure.
func (s *Server) Done() <-chan struct{} { return s.engine.Done() }

// Err returns the failure that stopped the server. It is nil while the server
// runs, and after a clean Close.
func (s *Server) Err() error { return s.engine.Err() }

// Close stops the server, waits for its goroutines and returns Err. Sessions
// and their ephemeral nodes outlive a restart. Close may be called again.
func (s *Server) Close() error { return s.engine.Close() }

// Mode is a server's role, as the four-letter word srvr prints it.
type Mode string

// The modes.
const (
	NotServing Mode = ""
	Standalone Mode = engine.Standalone
	Leader     Mode = engine.Leader
	Follower   Mode = engine.Follower
	Observer   Mode = engine.Observer
)

// Status describes a server at one moment.
type Status struct {
	Mode     Mode
	Zxid     int64  // the last transaction applied
	Digest   uint64 // a hash of all nodes and sessions, the same on every member at one Zxid
	Nodes    int
	Sessions int // in the whole ensemble
	Watches  int // of this server's clients
}

// Status returns the server's status.
func (s *Server) Status() Status {
	st := s.engine.Status()
	return Status{Mode(st.Mode), st.Zxid, st.Digest, st.Nodes, st.Sessions, st.Watches}
}
