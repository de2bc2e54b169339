package session

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/go-zookeeper/zk"
)

const (
	requestHeaderSize = 8
	opHeaderSize      = 9
)

// Write applies one create, set or delete.
func (s *Session) Write(ctx context.Context, op Op) (Result, error) {
	op, err := s.Resolve(op)
	if err != nil {
		return Result{}, err
	}
	op.Data = bytes.Clone(op.Data)
	return call(ctx, s, writes, requestHeaderSize+op.size(), func() (result Result, err error) {
		switch {
		case op.Kind == OpDelete:
			return Result{}, s.conn.Delete(op.Path, op.Version)
		case op.Kind == OpSet:
			stat, err := s.conn.Set(op.Path, op.Data, op.Version)
			if err != nil {
				return Result{}, err
			}
			return Result{Stat: *stat}, nil
		case op.Mode == Container:
			result.Path, err = s.conn.CreateContainer(op.Path, op.Data, int32(op.Mode), op.ACL)
		case op.Mode.expiring():
			result.Path, err = s.conn.CreateTTL(op.Path, op.Data, int32(op.Mode), op.ACL, op.TTL)
		default:
			result.Path, err = s.conn.Create(op.Path, op.Data, int32(op.Mode), op.ACL)
		}
		if czxid, known := s.czxids.LoadAndDelete(result.Path); known {
			result.Stat.Czxid = czxid.(int64)
		}
		result.Path = s.clientPath(result.Path)
		return result, err
	})
}

// Delete removes paths whatever their versions, at one stroke if all exist. A
// missing node is no error.
func (s *Session) Delete(ctx context.Context, paths ...string) error {
	ops := DeleteOps(paths...)
	if len(ops) > 1 {
		if _, err := s.Multi(ctx, ops...); !errors.Is(err, ErrNoNode) {
			return err
		}
	}
	for _, op := range ops {
		if _, err := s.Write(ctx, op); err != nil && !errors.Is(err, ErrNoNode) {
			return err
		}
	}
	return nil
}

// Multi applies all of ops or none. A refusal is an *OpError. go-zookeeper
// cannot read the results of a transaction that creates a container, so those
// are nil.
func (s *Session) Multi(ctx context.Context, ops ...Op) ([]Result, error) {
	resolved, size, err := s.resolveAll(ops)
	if err != nil {
		return nil, err
	}
	requests := make([]any, len(ops))
	for i, op := range resolved {
		requests[i] = op.request()
	}
	replies, err := call(ctx, s, writes, size, func() ([]zk.MultiResponse, error) { return s.conn.Multi(requests...) })
	if errors.Is(err, errUndecodable) && slices.ContainsFunc(ops, func(op Op) bool { return op.Mode == Container }) {
		return nil, nil
	}
	if err != nil {
		i := slices.IndexFunc(replies, func(r zk.MultiResponse) bool { return r.Error != nil })
		if i >= 0 && i < len(ops) && !Interrupted(err) {
			err = &OpError{i, ops[i], err}
		}
		return nil, err
	}
	results := make([]Result, len(replies))
	for i, reply := range replies {
		if reply.String != "" {
			results[i].Path = s.clientPath(reply.String)
		}
		if reply.Stat != nil {
			results[i].Stat = *reply.Stat
		}
	}
	return results, nil
}

// Fits reports why Multi would refuse ops without sending them.
func (s *Session) Fits(ops ...Op) error {
	_, _, err := s.resolveAll(ops)
	return err
}

func (s *Session) resolveAll(ops []Op) (resolved []Op, size int, err error) {
	resolved, size = make([]Op, len(ops)), requestHeaderSize+opHeaderSize
	for i, op := range ops {
		if resolved[i], err = s.Resolve(op); err != nil {
			return nil, 0, &OpError{i, op, err}
		}
		size += opHeaderSize + resolved[i].size()
	}
	return resolved, size, s.checkSize(size)
}

// SetACL replaces path's access list.
func (s *Session) SetACL(ctx context.Context, path string, acl []ACL, version int32) (*Stat, error) {
	full, err := s.serverPath(path, false)
	if err != nil {
		return nil, err
	}
	return call(ctx, s, writes, pathRequestSize(full)+aclSize(acl)+4, func() (*Stat, error) {
		return s.conn.SetACL(full, acl, version)
	})
}

// Credential proves an identity to the server.
type Credential struct{ Scheme, Secret string }

// AddAuth presents c on this connection and on all later ones of the session.
func (s *Session) AddAuth(ctx context.Context, c Credential) error {
	size := requestHeaderSize + 4 + 2*lengthSize + len(c.Scheme) + len(c.Secret)
	_, err := call(ctx, s, reads, size, func() (struct{}, error) {
		return struct{}{}, s.conn.AddAuth(c.Scheme, []byte(c.Secret))
	})
	return err
}
