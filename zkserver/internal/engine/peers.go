package engine

import (
	"github.com/zookit/zookit/zkserver/internal/peer"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// links holds the link to each member that the replica takes to be connected.
// It changes under the engine's lock, along with the replica's view, so a
// message meant for one link never travels on the next.
type links map[zab.ID]*peer.Link

// Send implements zab.Network.
func (l links) Send(to zab.ID, m *zab.Message) { l[to].Queue(m.Encode) }

func (l links) flush() {
	for _, link := range l {
		link.Flush()
	}
}

// peerEvents is an Engine as package peer sees it.
type peerEvents struct{ *Engine }

func (e peerEvents) Run(link *peer.Link, frames *wire.FrameReader) error {
	id := zab.ID(link.Member())
	e.step(func() {
		if old := e.links[id]; old != nil {
			old.Close()
			e.replica.Disconnected(id)
		}
		e.links[id] = link
		e.replica.Connected(id)
	})
	defer e.step(func() {
		if e.links[id] == link {
			e.replica.Disconnected(id)
			delete(e.links, id)
		}
	})

	var m zab.Message
	var err error
	receive := func() {
		for frame, ok := frames.Next(); ok && e.links[id] == link; frame, ok = frames.Next() {
			if err = m.Decode(frame); err != nil {
				return
			}
			e.replica.Receive(id, &m)
		}
	}
	for err == nil && e.ctx.Err() == nil {
		if err = frames.Wait(); err == nil {
			e.step(receive)
		}
	}
	return err
}
