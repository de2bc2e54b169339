package gate

import (
	"context"
	"time"

	"github.com/zookit/zookit/internal/line"
	"github.com/zookit/zookit/recipes"
)

// Contenders lists each directory of a line in order, as the public call name.
func Contenders(ctx context.Context, name string, l line.Line) (contenders []recipes.Contender, err error) {
	ctx, call := l.Client.Begin(ctx, name, l.Path)
	defer call.End(&err)
	for _, l.Path = range l.Dirs() {
		entries, err := l.Entries(ctx)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			c := recipes.Contender{
				Node: l.Node(e.Name), Shared: e.Marker.Shared(),
				Owner: string(e.Data), Token: e.Stat.Czxid, SessionID: e.Stat.EphemeralOwner,
			}
			if e.Exists {
				c.Since = time.UnixMilli(e.Stat.Ctime)
			}
			contenders = append(contenders, c)
		}
	}
	return contenders, nil
}
