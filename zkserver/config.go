package zkserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Config describes a server. The zero value of every field but DataDir is a
// working default. Where zoo.cfg has a key of the same meaning, it is named.
type Config struct {
	// DataDir holds the snapshots, and the log unless DataLogDir is set
	// (dataDir, dataLogDir). Both are made if they are missing.
	DataDir    string
	DataLogDir string
	// InMemory keeps nothing on disk: all data ends with the server. It
	// excludes DataDir and Members.
	InMemory bool

	// Addr is the host:port for clients (clientPortAddress, clientPort). The
	// default is a free port on 127.0.0.1, or none if there is a port for TLS.
	Addr string
	// Listener, if set, is used in place of Addr. The server closes it, even if Start fails.
	Listener net.Listener
	// MaxConnsPerAddress limits the connections from one IP address
	// (maxClientCnxns). The default is 60; a negative value lifts the limit.
	MaxConnsPerAddress int
	// MaxConns limits all connections (maxCnxns). By default there is no limit.
	MaxConns int
	// MaxRequestSize is the length of the longest request (jute.maxbuffer). The
	// default is 1 MiB - 1, and the most 64 MiB.
	MaxRequestSize int
	// MaxWatchesPerClient limits a connection's watches (maxClientWatches). The default is 1,000,000.
	MaxWatchesPerClient int
	// HandshakeTimeout is how long a client has to send its first request
	// (nio.sessionlessCnxnTimeout). The default is 10 s.
	HandshakeTimeout time.Duration
	// FourLetterWords lists the words that are answered besides srvr, or is "*"
	// for all (4lw.commands.whitelist). The default is ruok.
	FourLetterWords []string

	// TLS is spoken to clients at SecureAddr (secureClientPortAddress,
	// secureClientPort), whose default is a free port on 127.0.0.1. A client
	// whose certificate is verified has its subject as an identity of the scheme x509.
	TLS        *tls.Config
	SecureAddr string
	// SecureListener, if set, is used in place of SecureAddr. It is a plain
	// listener, which the server closes, even if Start fails.
	SecureListener net.Listener
	// SASLUsers holds the passwords, by name, with which clients can
	// authenticate through SASL's DIGEST-MD5 (java.security.auth.login.config).
	SASLUsers map[string]string
	// SuperUsers are allowed everything. Each is "digest:user:hash" (superDigest),
	// "sasl:user" (superUser) or "x509:subject" (X509AuthenticationProvider.superUser).
	SuperUsers []string
	// RequireAuth, if not empty, serves only clients that have authenticated
	// with one of these schemes (enforce.auth.schemes). Any password passes for digest.
	RequireAuth []string
	// SkipACL allows every client everything (skipACL).
	SkipACL bool

	// EnforceQuotas refuses writes past a hard quota, and logs those past a soft one (enforceQuota).
	EnforceQuotas bool
	// DisableTTL refuses to create nodes with a TTL (extendedTypesEnabled=false).
	DisableTTL bool

	// TickTime is the unit of the server's timers (tickTime). The default is 2 s.
	TickTime time.Duration
	// A client's session timeout is held between these (minSessionTimeout,
	// maxSessionTimeout). The defaults are 2 and 20 ticks. Less than 2 ticks is
	// refused, since a live client's session could then expire.
	MinSessionTimeout time.Duration
	MaxSessionTimeout time.Duration
	// ContainerCheckInterval is how often containers that have lost their last
	// child, and nodes past their TTL, are deleted (znode.container.checkIntervalMs).
	// The default is 1 min.
	ContainerCheckInterval time.Duration

	// SnapCount is the number of transactions after which a snapshot is taken
	// (snapCount). The default is 100,000 or the number of nodes, if that is larger.
	SnapCount int
	// SnapInterval is the time after which one is taken if anything has been
	// written (snapIntervalMs). The default is 1 h.
	SnapInterval time.Duration
	// SnapRetainCount is the number of snapshots that a purge keeps, with their
	// log (autopurge.snapRetainCount). The default, and the least, is 3.
	SnapRetainCount int
	// PurgeInterval is the least time between purges, which follow snapshots
	// (autopurge.purgeInterval). A negative value turns purging off.
	PurgeInterval time.Duration

	// Members lists the ensemble (server.N), and ID says which of them this
	// server is (the file myid). Without Members the server stands alone.
	Members []Member
	ID      int64
	// InitLimit is the number of ticks in which a follower must join and catch
	// up (initLimit). The default is 10.
	InitLimit int
	// SyncLimit is the number of ticks after which a silent or stalled member is
	// given up (syncLimit). The default is 5.
	SyncLimit int

	// PeerSecret, the same on all members and at least 16 bytes long, is proof of
	// membership (peerSecretFile). Without it or PeerTLS, a member's connections
	// must come from its address in Members.
	PeerSecret string
	// PeerTLS encrypts the traffic between members (sslQuorum). It needs this
	// member's certificate and RootCAs. Each member's certificate must be valid
	// for its host in Members, as a server and as a client.
	PeerTLS *tls.Config
	// PeerListenAddr is where to listen for members, if not on this member's own
	// address in Members (quorumListenOnAllIPs).
	PeerListenAddr string
	// PeerListener, if set, is used in place of either. The server closes it, even if Start fails.
	PeerListener net.Listener
	// PeerDialer, if set, opens the connections to other members.
	PeerDialer func(ctx context.Context, address string) (net.Conn, error)

	// Logger receives the server's log. The default is slog.Default().
	Logger *slog.Logger
}

// Member is one server of an ensemble.
type Member struct {
	ID       int64
	Addr     string // the host:port at which the other members reach it
	Observer bool   // an observer serves clients but does not vote

	// These are only shown, in /zookeeper/config. Some clients, such as Curator,
	// switch to the addresses that they find there.
	ClientAddr   string // host:port
	ElectionPort int
}

const (
	defaultSnapCount  = 100_000
	minSnapRetain     = 3
	minPeerSecretSize = 16
	minRequestSize    = 1 << 10
	freeLoopbackPort  = "127.0.0.1:0"
)

// complete returns the configuration with its defaults filled in, or why it is unusable.
func (c Config) complete() (Config, error) {
	if c.TLS == nil {
		c.Addr = cmp.Or(c.Addr, freeLoopbackPort)
	}
	if c.FourLetterWords == nil {
		c.FourLetterWords = []string{"ruok"}
	}
	c.MaxRequestSize = cmp.Or(c.MaxRequestSize, wire.MaxRequest)
	c.MaxWatchesPerClient = cmp.Or(c.MaxWatchesPerClient, 1_000_000)
	c.HandshakeTimeout = cmp.Or(c.HandshakeTimeout, 10*time.Second)
	c.MaxConnsPerAddress = cmp.Or(c.MaxConnsPerAddress, 60)
	c.TickTime = cmp.Or(c.TickTime, 2*time.Second)
	c.MinSessionTimeout = cmp.Or(c.MinSessionTimeout, 2*c.TickTime)
	c.MaxSessionTimeout = cmp.Or(c.MaxSessionTimeout, max(20*c.TickTime, c.MinSessionTimeout))
	c.ContainerCheckInterval = cmp.Or(c.ContainerCheckInterval, time.Minute)
	c.SnapInterval = cmp.Or(c.SnapInterval, time.Hour)
	c.SnapRetainCount = max(c.SnapRetainCount, minSnapRetain)
	c.InitLimit, c.SyncLimit = cmp.Or(c.InitLimit, 10), cmp.Or(c.SyncLimit, 5)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if err := errors.Join(c.checkStorage(), c.checkTimes(), c.checkClients(), c.checkAuth(), c.checkMembers()); err != nil || c.InMemory {
		return c, err
	}
	var dataErr, logErr error
	c.DataDir, dataErr = filepath.Abs(c.DataDir)
	c.DataLogDir, logErr = filepath.Abs(cmp.Or(c.DataLogDir, c.DataDir))
	if sameDir(c.DataDir, c.DataLogDir) {
		c.DataLogDir = c.DataDir // or the server would find its own lock in the way
	}
	return c, errors.Join(dataErr, logErr)
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (c *Config) checkStorage() error {
	switch {
	case !c.InMemory && c.DataDir == "":
		return errors.New("DataDir is not set; to keep nothing on disk, set InMemory")
	case c.InMemory && (c.DataDir != "" || c.DataLogDir != ""):
		return errors.New("InMemory and a data directory are both set")
	case c.InMemory && len(c.Members) > 0:
		return errors.New("a member of an ensemble cannot be InMemory: a restart would forget what it had acknowledged")
	case c.SnapCount < 0:
		return fmt.Errorf("SnapCount is %d, and must be positive", c.SnapCount)
	}
	return nil
}

func (c *Config) checkTimes() error {
	switch {
	case c.TickTime < time.Millisecond:
		return fmt.Errorf("TickTime is %v, and must be at least 1ms", c.TickTime)
	case c.MinSessionTimeout < 2*c.TickTime:
		return fmt.Errorf("MinSessionTimeout is %v, and must be at least two ticks (%v)", c.MinSessionTimeout, 2*c.TickTime)
	case c.MaxSessionTimeout < c.MinSessionTimeout:
		return fmt.Errorf("MaxSessionTimeout is %v, below MinSessionTimeout (%v)", c.MaxSessionTimeout, c.MinSessionTimeout)
	case c.MaxSessionTimeout.Milliseconds() > math.MaxInt32:
		return fmt.Errorf("MaxSessionTimeout is %v, and the protocol carries at most %d ms", c.MaxSessionTimeout, math.MaxInt32)
	case c.InitLimit < 0 || c.SyncLimit < 0 || c.ContainerCheckInterval < 0 || c.SnapInterval < 0:
		return errors.New("InitLimit, SyncLimit, ContainerCheckInterval and SnapInterval cannot be negative")
	}
	return nil
}

func (c *Config) checkClients() error {
	switch {
	case c.MaxRequestSize < minRequestSize || c.MaxRequestSize > wire.HighestMaxRequest:
		return fmt.Errorf("MaxRequestSize is %d, and must be from %d to %d", c.MaxRequestSize, minRequestSize, wire.HighestMaxRequest)
	case c.MaxConns < 0 || c.MaxWatchesPerClient < 0 || c.HandshakeTimeout < 0:
		return errors.New("MaxConns, MaxWatchesPerClient and HandshakeTimeout cannot be negative")
	case c.TLS == nil && (c.SecureAddr != "" || c.SecureListener != nil):
		return errors.New("SecureAddr or SecureListener is set, but TLS is not")
	case c.TLS != nil && len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("TLS has no certificate")
	case c.TLS != nil && c.TLS.ClientAuth >= tls.VerifyClientCertIfGiven && c.TLS.ClientCAs == nil:
		return errors.New("TLS must verify clients against its own ClientCAs")
	}
	return nil
}

func (c *Config) checkAuth() error {
	for i, super := range c.SuperUsers {
		if scheme, id, _ := strings.Cut(super, ":"); id == "" || !slices.Contains(provenSchemes, scheme) {
			return fmt.Errorf("SuperUsers[%d] must be scheme:id, with one of the schemes %v", i, provenSchemes)
		}
	}
	for _, scheme := range c.RequireAuth {
		switch {
		case scheme != acl.SchemeIP && !slices.Contains(provenSchemes, scheme):
			return fmt.Errorf("the required scheme %q is none of %v", scheme, provenSchemes)
		case scheme == acl.SchemeSASL && len(c.SASLUsers) == 0:
			return errors.New("SASL is required, but there are no users (java.security.auth.login.config)")
		case scheme == acl.SchemeX509 && c.TLS == nil:
			return errors.New("x509 is required, but there is no port for TLS (secureClientPort)")
		}
	}
	return nil
}

var provenSchemes = []string{acl.SchemeDigest, acl.SchemeSASL, acl.SchemeX509}

func (c *Config) checkMembers() error {
	if len(c.Members) < 2 && c.PeerListener != nil {
		return errors.New("PeerListener is set, but there are no other Members")
	}
	if len(c.Members) == 0 {
		return nil
	}
	ids, addrs, voters := map[int64]bool{}, map[string]bool{}, 0
	for _, m := range c.Members {
		switch host, _, err := net.SplitHostPort(m.Addr); {
		case m.ID < 0 || ids[m.ID]:
			return fmt.Errorf("member id %d is negative or repeated", m.ID)
		case err != nil || host == "" || addrs[m.Addr]:
			return fmt.Errorf("member %d has the address %q, which is repeated or is not host:port", m.ID, m.Addr)
		case !m.Observer:
			voters++
		}
		ids[m.ID], addrs[m.Addr] = true, true
	}
	switch {
	case !ids[c.ID]:
		return fmt.Errorf("this server's id, %d, is not among the members", c.ID)
	case voters == 0:
		return errors.New("every member is an observer")
	case c.PeerSecret != "" && len(c.PeerSecret) < minPeerSecretSize:
		return fmt.Errorf("the peer secret must have at least %d bytes", minPeerSecretSize)
	case c.PeerTLS != nil && (c.PeerTLS.RootCAs == nil || c.PeerTLS.InsecureSkipVerify):
		return errors.New("PeerTLS must verify members against its own RootCAs")
	}
	return nil
}
