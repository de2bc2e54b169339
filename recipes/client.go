// Package recipes is zookit's client: a ZooKeeper session that heals itself,
// operations on nodes, and the [Lease] that locks and elections hand out.
// It works on zookit's own server and on Apache ZooKeeper 3.5.7 or later.
//
// A context bounds the call that it is passed to. What the call returns lives
// until it is released or closed.
//
// While no server can be reached, calls wait and retry. A write is never
// repeated blindly: it is done, or refused, or it fails with
// [ErrOutcomeUnknown]. When the session expires the client opens a new one.
// Waits, watches and registrations carry on; leases and ephemeral nodes do not.
package recipes

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Client is a connection to an ensemble. It is safe for concurrent use, and one
// is enough for all the recipes of a process.
type Client core.Client

func (c *Client) core() *core.Client { return (*core.Client)(c) }

// Connect returns a client once it has a session, trying until ctx ends.
//
// servers is a list such as "a:2181,b:2181/app". The port defaults to 2181, and
// names are resolved at each dial. A path at the end is a chroot: every path of
// the client is taken to lie under it.
func Connect(ctx context.Context, servers string, opts ...Option) (*Client, error) {
	cfg := defaultConfig()
	var err error
	cfg.Servers, cfg.Chroot, err = parseServers(servers)
	for i := 0; err == nil && i < len(opts); i++ {
		err = opts[i].apply(&cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("zookit: Connect %q: %w", servers, err)
	}
	c, err := core.Connect(ctx, cfg)
	return (*Client)(c), err
}

func parseServers(text string) (servers []string, chroot string, err error) {
	if strings.Contains(text, "://") {
		return nil, "", fmt.Errorf("%w: write servers as host:port, with no scheme", ErrBadArguments)
	}
	list, path, _ := strings.Cut(strings.TrimSpace(text), "/")
	if path != "" {
		chroot = "/" + strings.TrimSuffix(path, "/")
		if err := zpath.Validate(chroot + "/a"); err != nil {
			return nil, "", fmt.Errorf("chroot: %w", err)
		}
	}
	for server := range strings.SplitSeq(list, ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
			server += ":2181"
		}
		host, port, _ := net.SplitHostPort(server)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, "", fmt.Errorf("%w: %q is not host:port", ErrBadArguments, server)
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, "", fmt.Errorf("%w: no server given", ErrBadArguments)
	}
	return servers, chroot, nil
}

// Close ends the client's leases, waits for the work of Do and Run to return,
// and then ends the session, which removes its ephemeral nodes. The work may
// still use the client meanwhile. After a third of the session timeout Close
// goes on without it and returns an error. If the connection is lost it tries
// the servers for up to two seconds, and then leaves the session to expire.
func (c *Client) Close() error { return c.core().Close() }

// AddAuth adds a credential, such as scheme "digest" with "user:password", to
// this session and all later ones. Servers accept a wrong digest password; it
// shows later as [ErrNoAuth].
func (c *Client) AddAuth(ctx context.Context, scheme string, secret []byte) (err error) {
	ctx, call := c.core().Begin(ctx, "AddAuth", scheme)
	defer call.End(&err)
	return c.core().AddAuth(ctx, session.Credential{Scheme: scheme, Secret: string(secret)})
}

// retry runs attempt as the public call name, and repeats it while it has had no effect.
func retry[T any](ctx context.Context, c *Client, name, path string, attempt func(context.Context, *session.Session) (T, error)) (result T, err error) {
	ctx, call := c.core().Begin(ctx, name, path)
	defer call.End(&err)
	err = c.core().Retry(ctx, func(s *session.Session) (err error) {
		result, err = attempt(ctx, s)
		return err
	})
	return result, err
}
