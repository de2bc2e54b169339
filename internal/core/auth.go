package core

import (
	"context"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/session"
)

// AddAuth presents a credential on this session and on every later one.
func (c *Client) AddAuth(ctx context.Context, credential session.Credential) error {
	c.mu.Lock()
	known := slices.Contains(c.credentials, credential)
	c.mu.Unlock()
	if known {
		return nil
	}
	return c.Retry(ctx, func(s *session.Session) error {
		if err := s.AddAuth(ctx, credential); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if s.Err() != nil { // the next session may have been opened without it
			return session.ErrDisconnected
		}
		c.credentials = append(c.credentials, credential)
		return nil
	})
}

// ACL is the access list for new nodes.
func (c *Client) ACL() []session.ACL {
	if c.cfg.ACL != nil {
		return c.cfg.ACL
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.credentials, func(cr session.Credential) bool { return cr.Scheme == "digest" }) {
		return zk.AuthACL(zk.PermAll)
	}
	return zk.WorldACL(zk.PermAll)
}

// CreateOp is a create with the client's access list.
func (c *Client) CreateOp(path string, data []byte, mode session.Mode) session.Op {
	return session.Op{Kind: session.OpCreate, Path: path, Data: data, Mode: mode, ACL: c.ACL()}
}
