package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/zpath"
)

const (
	requestHeaderSize = 8
	opHeaderSize      = 9
	firstSequence     = "0000000000"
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
		return Result{Path: s.clientPath(result.Path)}, err
	})
}

// Delete removes path whatever its version. A missing node is no error.
func (s *Session) Delete(ctx context.Context, path string) error {
	_, err := s.Write(ctx, Op{Kind: OpDelete, Path: path, Version: AnyVersion})
	if errors.Is(err, ErrNoNode) {
		return nil
	}
	return err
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

// CreateAll applies a create, and makes any missing ancestors as nodes of the
// given mode with the same ACL. They are made in one transaction with the node,
// because the server never reaps a container that has had no child. The chroot
// and what lies above it are made persistent.
func (s *Session) CreateAll(ctx context.Context, op Op, parents Mode) (string, error) {
	op, err := s.Resolve(op)
	if err != nil {
		return "", err
	}
	for {
		result, err := s.Write(ctx, op)
		if !errors.Is(err, ErrNoNode) {
			return result.Path, err
		}
		ops := []Op{op}
		if op.Mode.expiring() { // go-zookeeper cannot put one in a transaction
			ops = nil
		}
		for dir := op.Path; errors.Is(err, ErrNoNode) && dir != "/"; {
			dir, _ = zpath.Split(dir)
			parent := Op{Kind: OpCreate, Path: dir, Data: []byte{}, ACL: op.ACL, resolved: true}
			if len(dir) > len(s.cfg.Chroot) {
				parent.Mode = parents
			}
			ops = slices.Insert(ops, 0, parent)
			_, err = s.Multi(ctx, ops...)
		}
		refusal, _ := errors.AsType[*OpError](err)
		switch {
		case errors.Is(err, ErrNodeExists), err == nil && op.Mode.expiring():
			continue // the parent is there now
		case refusal != nil:
			return "", fmt.Errorf("making its parents: %w", refusal.Err)
		case err != nil:
			return "", err
		case op.Mode.sequential():
			return s.clientPath(op.Path + firstSequence), nil
		}
		return s.clientPath(op.Path), nil
	}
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
