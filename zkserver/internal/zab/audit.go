package zab

import "fmt"

// audit compares the members' digests at one zxid. The leader starts one with
// each heartbeat. A follower that keeps up has applied exactly that far when
// the Ping arrives, since commits and pings share a link.
type audit struct {
	zxid    Zxid
	digests map[ID]uint64
}

// majority returns the digest that a majority of the voters report.
func (a *audit) majority(voters []ID, quorum int) (_ uint64, ok bool) {
	counts := make(map[uint64]int, len(voters))
	for _, id := range voters {
		if digest, reported := a.digests[id]; reported {
			if counts[digest]++; counts[digest] >= quorum {
				return digest, true
			}
		}
	}
	return 0, false
}

func (l *leader) onPong(from *learner, m *Message) {
	a := &l.audit
	if a.digests == nil || m.Zxid != a.zxid || !from.synced() {
		return
	}
	a.digests[from.id] = m.Value
	right, ok := a.majority(l.cfg.Voters, l.quorum())
	if !ok {
		return
	}
	if a.digests[l.cfg.Self] != right {
		l.halt(fmt.Errorf("%w at zxid %v", ErrDiverged, a.zxid))
		return
	}
	for _, f := range l.learners {
		if digest, reported := a.digests[f.id]; reported && digest != right {
			l.cfg.Logger.Error("a follower's data differs from the majority's", "server", f.id, "zxid", a.zxid)
			l.tell(f, Message{Kind: Diverged, Zxid: a.zxid})
			delete(a.digests, f.id)
		}
	}
}
