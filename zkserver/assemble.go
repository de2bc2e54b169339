package zkserver

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/engine"
	"github.com/zookit/zookit/zkserver/internal/front"
	"github.com/zookit/zookit/zkserver/internal/peer"
	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/vfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// snapshotBytes bounds the log that a restart has to read, and to hold in memory.
const snapshotBytes = 512 << 20

// engineConfig translates a complete Config.
func (c *Config) engineConfig(files vfs.FS) engine.Config {
	cfg := engine.Config{
		Replica: replica.Config{
			Zab: c.zabConfig(), ContainerInterval: c.ContainerCheckInterval, Membership: c.membership(),
			Rules: tree.Rules{NoTTL: c.DisableTTL, EnforceQuotas: c.EnforceQuotas, OverQuota: func(path string) {
				c.Logger.Warn("a soft quota is exceeded", "path", path)
			}},
		},
		Front: front.Config{
			MinSessionTimeout: c.MinSessionTimeout, MaxSessionTimeout: c.MaxSessionTimeout,
			MaxConnsPerAddress: max(c.MaxConnsPerAddress, 0), MaxConns: c.MaxConns,
			MaxRequest: c.MaxRequestSize, MaxWatches: c.MaxWatchesPerClient, HandshakeTimeout: c.HandshakeTimeout,
			Auth: c.authConfig(), Words: slices.Clone(c.FourLetterWords), Logger: c.Logger,
		},
		RetainSnapshots: c.SnapRetainCount,
		PurgeInterval:   c.PurgeInterval,
	}
	if !c.InMemory {
		cfg.Store = &store.Config{FS: files, DataDir: c.DataDir, LogDir: c.DataLogDir, SegmentSize: store.DefaultSegmentSize, Logger: c.Logger}
		cfg.Replica.Snapshots = replica.SnapshotPolicy{
			Interval: c.SnapInterval, Bytes: snapshotBytes, Count: cmp.Or(c.SnapCount, defaultSnapCount), Scale: c.SnapCount == 0,
		}
	}
	if len(c.Members) > 1 {
		cfg.Peers = c.peerConfig(cfg.Replica.Zab.Voters)
	}
	return cfg
}

func (c *Config) authConfig() front.Auth {
	auth := front.Auth{SASLUsers: maps.Clone(c.SASLUsers), SkipACL: c.SkipACL, Required: slices.Clone(c.RequireAuth)}
	for _, super := range c.SuperUsers {
		scheme, id, _ := strings.Cut(super, ":")
		auth.Supers = append(auth.Supers, acl.Identity{Scheme: scheme, ID: id})
	}
	return auth
}

func (c *Config) zabConfig() zab.Config {
	cfg := zab.Config{
		Self: zab.ID(c.ID), Tick: c.TickTime, InitLimit: c.InitLimit, SyncLimit: c.SyncLimit,
		ColdStart: 3 * peer.MaxRedial, Limits: zab.DefaultLimits(), Logger: c.Logger,
	}
	for _, m := range c.Members {
		if m.Observer {
			cfg.Observers = append(cfg.Observers, zab.ID(m.ID))
		} else {
			cfg.Voters = append(cfg.Voters, zab.ID(m.ID))
		}
	}
	if len(c.Members) <= 1 {
		cfg.Voters, cfg.Limits.History = []zab.ID{cfg.Self}, 0 // no follower will ever ask
	}
	slices.Sort(cfg.Voters)
	return cfg
}

func (c *Config) peerConfig(voters []zab.ID) *peer.Config {
	roster := fnv.New64a()
	fmt.Fprint(roster, voters)
	cfg := &peer.Config{
		Self: c.ID, Members: map[int64]string{}, Roster: roster.Sum64(), TLS: c.PeerTLS,
		Timeout: time.Duration(c.SyncLimit) * c.TickTime, Dial: c.PeerDialer, Logger: c.Logger,
	}
	if c.PeerSecret != "" {
		cfg.Secret = []byte(c.PeerSecret)
	}
	for _, m := range c.Members {
		cfg.Members[m.ID] = m.Addr
	}
	return cfg
}
