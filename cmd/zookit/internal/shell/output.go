package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/recipes"
)

// node is a node in JSON.
type node struct {
	Path string `json:"path"`
	display.Data
	Stat jsonStat `json:"stat,omitzero"`
}

// jsonStat has 64-bit numbers as strings, since many readers of JSON would round them.
type jsonStat struct {
	Czxid          int64     `json:"czxid,string"`
	Mzxid          int64     `json:"mzxid,string"`
	Pzxid          int64     `json:"pzxid,string"`
	Ctime          time.Time `json:"ctime"`
	Mtime          time.Time `json:"mtime"`
	Version        int32     `json:"version"`
	Cversion       int32     `json:"cversion"`
	Aversion       int32     `json:"aversion"`
	EphemeralOwner int64     `json:"ephemeralOwner,string"`
	DataLength     int       `json:"dataLength"`
	NumChildren    int       `json:"numChildren"`
}

func nodeAt(path string, stat recipes.Stat) node { return node{Path: path, Stat: jsonStat(stat)} }

func statIf(wanted bool, s recipes.Stat) string {
	const javaDate = "Mon Jan 02 15:04:05 MST 2006"
	if !wanted {
		return ""
	}
	return fmt.Sprintf(`cZxid = %#x
ctime = %s
mZxid = %#x
mtime = %s
pZxid = %#x
cversion = %d
dataVersion = %d
aclVersion = %d
ephemeralOwner = %#x
dataLength = %d
numChildren = %d
`, s.Czxid, s.Ctime.Format(javaDate), s.Mzxid, s.Mtime.Format(javaDate), s.Pzxid,
		s.Cversion, s.Version, s.Aversion, uint64(s.EphemeralOwner), s.DataLength, s.NumChildren)
}

// withStat is the result of a command that prints at most a node's metadata.
func withStat(printed bool, path string, stat recipes.Stat, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	return result{statIf(printed, stat), nodeAt(path, stat)}, nil
}

func bracketed(names []string) string { return "[" + strings.Join(names, ", ") + "]\n" }

// listing is the result that has one item on each line.
func listing(items []string) result {
	return result{strings.Join(append(items, ""), "\n"), append([]string{}, items...)}
}
