package shell

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/recipes"
)

func (s *shell) ls(ctx context.Context, c call) (result, error) {
	if c.has('R') {
		return s.listBelow(ctx, c)
	}
	names, stat, err := s.children(ctx, c.path(), c.has('w'))
	if err != nil {
		return result{}, err
	}
	return result{bracketed(names) + statIf(c.has('s'), stat), struct {
		node
		Children []string `json:"children"`
	}{nodeAt(c.path(), stat), append([]string{}, names...)}}, nil
}

func (s *shell) children(ctx context.Context, path string, watch bool) ([]string, recipes.Stat, error) {
	if !watch {
		return s.client.Children(ctx, path)
	}
	names, stat, w, err := s.client.ChildrenW(ctx, path)
	s.watches.add(watchKey{path, true, stat.Pzxid}, w)
	return names, stat, err
}

func (s *shell) data(ctx context.Context, path string, watch bool) ([]byte, recipes.Stat, error) {
	if !watch {
		return s.client.Get(ctx, path)
	}
	data, stat, w, err := s.client.GetW(ctx, path)
	s.watches.add(watchKey{path, false, stat.Mzxid}, w)
	return data, stat, err
}

func (s *shell) get(ctx context.Context, c call) (result, error) {
	data, stat, err := s.data(ctx, c.path(), c.has('w'))
	if err != nil {
		return result{}, err
	}
	text := string(data)
	switch {
	case data == nil:
		text = "null"
	case c.has('x'):
		text = strings.TrimSuffix(hex.Dump(data), "\n")
	case c.has('b'):
		text = base64.StdEncoding.EncodeToString(data)
	}
	n := nodeAt(c.path(), stat)
	n.Data = display.DataOf(data)
	return result{text + "\n" + statIf(c.has('s'), stat), n}, nil
}

func (s *shell) stat(ctx context.Context, c call) (_ result, err error) {
	var exists bool
	var stat recipes.Stat
	if c.has('w') {
		var w *recipes.Watch
		exists, stat, w, err = s.client.ExistsW(ctx, c.path())
		s.watches.add(watchKey{c.path(), false, stat.Mzxid}, w)
	} else {
		exists, stat, err = s.client.Exists(ctx, c.path())
	}
	if err == nil && !exists {
		err = recipes.ErrNoNode
	}
	return withStat(true, c.path(), stat, err)
}

func (s *shell) create(ctx context.Context, c call) (result, error) {
	opts, err := createOptions(c)
	if err != nil {
		return result{}, err
	}
	var data []byte
	if len(c.args) > 1 {
		data = []byte(c.args[1])
	}
	created, err := s.client.Create(ctx, c.path(), data, opts...)
	if err != nil {
		return result{}, err
	}
	s.watches.await(ctx, cameOrWent(created))
	return result{"Created " + created + "\n", node{Path: created}}, nil
}

func createOptions(c call) (opts []recipes.CreateOption, err error) {
	// As in zkCli.sh, and unlike in the SDK, logging in does not change the default.
	acl := []recipes.ACL{recipes.WorldACL(recipes.PermAll)}
	if len(c.args) > 2 {
		if acl, err = parseACL(c.args[2]); err != nil {
			return nil, err
		}
	}
	ttl, err := c.number('t', 41, 0)
	for flag, option := range map[byte]recipes.CreateOption{
		'e': recipes.Ephemeral(), 's': recipes.Sequential(), 'c': recipes.Container(), 't': recipes.TTL(time.Duration(ttl) * time.Millisecond),
	} {
		if c.has(flag) {
			opts = append(opts, option)
		}
	}
	return append(opts, recipes.WithACL(acl...)), err
}

// cameOrWent matches the watches that fire when the tree at top is created or deleted.
func cameOrWent(top string) func(watchKey) bool {
	return func(k watchKey) bool {
		return strings.HasPrefix(k.path+"/", top+"/") || (k.children && k.path == path.Dir(top))
	}
}

func (s *shell) set(ctx context.Context, c call) (result, error) {
	version, err := c.version()
	if err != nil {
		return result{}, err
	}
	data := []byte(c.args[1])
	if c.has('b') {
		if data, err = base64.StdEncoding.DecodeString(c.args[1]); err != nil {
			return result{}, fmt.Errorf("-b: %w", err)
		}
	}
	stat, err := s.client.Set(ctx, c.path(), data, version)
	if err == nil {
		s.watches.await(ctx, func(k watchKey) bool { return k.path == c.path() && !k.children })
	}
	return withStat(c.has('s'), c.path(), stat, err)
}

func (s *shell) delete(ctx context.Context, c call) (result, error) {
	version, err := c.version()
	if err == nil {
		err = s.client.Delete(ctx, c.path(), version)
	}
	return s.deleted(ctx, c.path(), err)
}

// deleteAll takes -b, the batch size of zkCli.sh, and has no use for it.
func (s *shell) deleteAll(ctx context.Context, c call) (result, error) {
	if _, err := s.stat(ctx, c); err != nil {
		return result{}, err
	}
	return s.deleted(ctx, c.path(), s.client.DeleteAll(ctx, c.path()))
}

func (s *shell) deleted(ctx context.Context, path string, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	s.watches.await(ctx, cameOrWent(path))
	return result{json: node{Path: path}}, nil
}

func (s *shell) sync(ctx context.Context, c call) (result, error) {
	if err := s.client.Sync(ctx, c.path()); err != nil {
		return result{}, err
	}
	return result{"Sync is OK\n", node{Path: c.path()}}, nil
}
