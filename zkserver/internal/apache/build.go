package apache

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// latestShown returns the latest zxid that has left a mark on a node. Only
// /zookeeper/config gets marks that are not in the log.
func (s *state) latestShown() (latest zab.Zxid) {
	for path, n := range s.nodes {
		if path != "/zookeeper/config" {
			latest = max(latest, zab.Zxid(n.Mzxid), zab.Zxid(n.Pzxid))
		}
	}
	return latest
}

// build makes a tree of the state, which it uses up.
func (s *state) build() (_ *tree.Loader, orphans int, _ error) {
	loader := tree.NewLoader()
	loader.Expect(len(s.nodes))
	for id, timeout := range s.sessions {
		loader.AddSession(id, max(timeout, 1), sessionPassword(id))
	}
	sorted := s.takeNodes()
	for i, entry := range sorted {
		path, n := entry.path, entry.node
		sorted[i].node = nil
		imported := tree.Imported{Path: path, Data: n.data, ACL: n.acl, Stat: n.Stat}
		_, open := s.sessions[n.EphemeralOwner]
		switch ttl, mark := n.EphemeralOwner&(1<<ttlBits-1), n.EphemeralOwner>>ttlBits<<ttlBits; {
		case open || n.EphemeralOwner == 0:
		case n.EphemeralOwner == containerOwner:
			imported.Container = true
		case ttl > 0 && (mark == ttlOwner || mark == containerOwner): // the second is how 3.5.3 marked it
			imported.TTL = ttl
		default: // Apache deletes these when it starts
			orphans++
			continue
		}
		if n.acl == (acl.List{}) {
			return nil, 0, fmt.Errorf("neither the snapshot nor the log has the ACL of %q", path)
		}
		if err := loader.AddNode(imported); err != nil {
			return nil, 0, err
		}
	}
	return loader, orphans, loader.Finish(int64(s.zxid))
}

type placed struct {
	depth int
	path  string
	node  *node
}

// takeNodes returns the nodes level by level, which is the order that a tree loads fastest.
func (s *state) takeNodes() []placed {
	sorted := make([]placed, 0, len(s.nodes))
	for path, n := range s.nodes {
		sorted = append(sorted, placed{strings.Count(path, "/"), path, n})
	}
	s.nodes = nil
	slices.SortFunc(sorted, func(a, b placed) int { return cmp.Or(a.depth-b.depth, strings.Compare(a.path, b.path)) })
	return sorted
}

// sessionPassword returns the password that Apache gave a session's client. It
// stores none, but draws it from a java.util.Random that the id seeds.
func sessionPassword(id int64) (password []byte) {
	const salt, multiplier, increment = 0xb3415c00, 0x5deece66d, 0xb
	seed := uint64(id) ^ salt ^ multiplier
	for range 4 {
		seed = seed*multiplier + increment
		password = binary.LittleEndian.AppendUint32(password, uint32(seed>>16))
	}
	return password
}
