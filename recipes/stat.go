package recipes

import (
	"time"

	"github.com/zookit/zookit/internal/session"
)

// AnyVersion matches whatever version a node has.
const AnyVersion = session.AnyVersion

// Stat is a node's metadata. A zxid numbers a transaction; later ones are higher.
type Stat struct {
	Czxid          int64 // of its creation
	Mzxid          int64 // of the last change to its data
	Pzxid          int64 // of the last change to its list of children
	Ctime, Mtime   time.Time
	Version        int32 // of its data
	Cversion       int32 // of its list of children
	Aversion       int32 // of its ACL
	EphemeralOwner int64 // a session's ID, if the node is ephemeral
	DataLength     int
	NumChildren    int
}

// writtenStat is the Stat that came with a write, or the zero one if none did.
func writtenStat(s session.Stat) Stat {
	return publicStat(session.Node{Exists: s != session.Stat{}, Stat: s})
}

func publicStat(node session.Node) Stat {
	if !node.Exists {
		return Stat{}
	}
	s := node.Stat
	return Stat{
		Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid,
		Ctime: time.UnixMilli(s.Ctime), Mtime: time.UnixMilli(s.Mtime),
		Version: s.Version, Cversion: s.Cversion, Aversion: s.Aversion,
		EphemeralOwner: s.EphemeralOwner, DataLength: int(s.DataLength), NumChildren: int(s.NumChildren),
	}
}
