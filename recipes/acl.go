package recipes

import (
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/session"
)

// Perm is a set of permissions on a node.
type Perm int32

// The permissions. Create and delete are about a node's children.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// ACL is one entry of a node's access list. Children do not inherit it.
type ACL struct {
	Perms  Perm
	Scheme string
	ID     string
}

// WorldACL grants perms to everyone.
func WorldACL(perms Perm) ACL { return ACL{perms, "world", "anyone"} }

// CreatorACL grants perms to the identities that the writing client has proved.
func CreatorACL(perms Perm) ACL { return ACL{perms, "auth", ""} }

// DigestACL grants perms to whoever logs in as user with password.
func DigestACL(perms Perm, user, password string) ACL {
	return ACL{perms, "digest", zk.DigestACL(int32(perms), user, password)[0].ID}
}

func wireACL(acl []ACL) []session.ACL {
	entries := make([]session.ACL, len(acl))
	for i, e := range acl {
		entries[i] = session.ACL{Perms: int32(e.Perms), Scheme: e.Scheme, ID: e.ID}
	}
	return entries
}

// GetACL returns a node's access list.
func (c *Client) GetACL(ctx context.Context, path string) ([]ACL, Stat, error) {
	node, err := c.read(ctx, "GetACL", session.GetACL, path)
	var acl []ACL
	for _, e := range node.ACL {
		acl = append(acl, ACL{Perm(e.Perms), e.Scheme, e.ID})
	}
	return acl, publicStat(node), err
}

// SetACL replaces a node's access list, if its Aversion is version or that is [AnyVersion].
func (c *Client) SetACL(ctx context.Context, path string, acl []ACL, version int32) (Stat, error) {
	return retry(ctx, c, "SetACL", path, func(ctx context.Context, s *session.Session) (Stat, error) {
		stat, err := s.SetACL(ctx, path, wireACL(acl), version)
		if err != nil {
			return Stat{}, err
		}
		return publicStat(session.Node{Exists: true, Stat: *stat}), nil
	})
}
