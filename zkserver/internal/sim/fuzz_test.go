package sim

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// joinAndWrite has a member catch up, by a snapshot or not, under load.
func joinAndWrite(w *world) {
	w.member(2).start()
	w.member(3).start()
	w.converge()
	c := w.member(2).connect(0)
	c.writeSome(2)
	w.member(1).start()
	stop := c.keepWriting()
	w.runFor(tick / 3)
	stop()
	w.runFor(tick)
}

func fuzzWorld(snapshots bool) *world {
	s := calm(3)
	if snapshots {
		s = withoutHistory(s)
	}
	return newWorld(rand.New(rand.NewPCG(1, 0)), s)
}

// FuzzAPeersMessage replaces one message of a run. Members trust each other, so
// any promise may then break, and a member may stop. None may panic.
func FuzzAPeersMessage(f *testing.F) {
	for _, snapshots := range []bool{false, true} {
		w, sent, seen := fuzzWorld(snapshots), uint16(0), map[[2]int]bool{}
		w.onSend = func(from, _ *member, m *zab.Message) {
			if kind := [2]int{int(from.id), int(m.Kind)}; !seen[kind] {
				var frame wire.Encoder
				m.Encode(&frame)
				f.Add(snapshots, sent, []byte(frame))
				seen[kind] = true
			}
			sent++
		}
		joinAndWrite(w)
	}
	f.Fuzz(func(t *testing.T, snapshots bool, victim uint16, frame []byte) {
		wiretest.Frugally(t, frame, func() {
			var forged zab.Message
			if forged.Decode(frame) != nil {
				return
			}
			w := fuzzWorld(snapshots)
			for _, m := range w.members {
				m.mayHalt = true
			}
			w.onSend = func(_, _ *member, m *zab.Message) {
				if victim--; victim == math.MaxUint16 {
					*m = forged
				}
			}
			if err := catch(func() { joinAndWrite(w) }); err != nil && strings.HasPrefix(err.Error(), "with a panic") {
				t.Fatal(err)
			}
		})
	})
}
