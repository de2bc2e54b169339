package tree

import (
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Imported is a node of another server.
type Imported struct {
	Path string
	Data []byte
	ACL  acl.List
	// Stat's Cversion counts the children ever created. Its lengths are not used.
	wire.Stat
	Container bool
	TTL       int64 // milliseconds
}

// AddSession adds a session of another server, with a timeout in milliseconds.
func (l *Loader) AddSession(id int64, timeout int32, password []byte) {
	l.loaded.putSession(id, session{timeout: timeout, secret: SecretOf(password)})
}

// AddNode adds a node, after its parent and its session.
func (l *Loader) AddNode(i Imported) error {
	n := &Node{
		path: i.Path, czxid: i.Czxid, mzxid: i.Mzxid, pzxid: i.Pzxid, ctime: i.Ctime,
		meta: meta{acl: i.ACL, mtime: i.Mtime, version: i.Version, aversion: i.Aversion, creates: uint32(i.Cversion)},
	}
	n.setData(i.Data)
	switch {
	case i.Container:
		n.kind = container
	case i.TTL != 0:
		n.kind, n.owner = timed, i.TTL
	case i.EphemeralOwner != 0:
		n.kind, n.owner = ephemeral, i.EphemeralOwner
	}
	return l.addNode(n)
}

// Finish completes a tree of added nodes, which stands at zxid.
func (l *Loader) Finish(zxid int64) error {
	l.loaded.zxid = zxid
	for _, n := range systemNodes() {
		if l.loaded.byPath[n.path] == nil {
			if err := l.addNode(n); err != nil {
				return err
			}
		}
	}
	for subject := range l.loaded.quotas {
		l.loaded.showUsage(subject, l.loaded.measure(subject))
	}
	return nil
}
