package replica

import (
	"slices"

	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// applyRun is how many transactions are applied before readers get a turn.
const applyRun = 256

// machine is a Replica as package zab sees it.
type machine struct{ *Replica }

func (m machine) Apply(entries []zab.Entry) error {
	for run := range slices.Chunk(entries, applyRun) {
		if err := m.applyRun(run); err != nil {
			return err
		}
	}
	return nil
}

func (m machine) applyRun(entries []zab.Entry) error {
	m.tree.Lock()
	defer m.tree.Unlock()
	for _, e := range entries {
		if err := m.tree.Apply(int64(e.Zxid), e.Data, &m.result); err != nil {
			m.clients.SetTerm(0) // before a reader can see half a transaction
			return err
		}
		m.snapshots.count(e)
		if m.term != 0 {
			m.publish(e, &m.result)
		}
	}
	return nil
}

func (m machine) publish(e zab.Entry, result *tree.Result) {
	m.clients.Notify(int64(e.Zxid), result.Events)
	if m.waiting.Len() > 0 && tree.TagOf(e.Data) == m.headTag {
		w := m.waiting.Pop()
		m.headTag++
		m.backlog -= w.cost
		w.caller.Answer(int64(e.Zxid), result.Code, result.Reply)
	}
	if result.Session != 0 {
		m.clients.SessionChanged(result.Session, int64(e.Zxid))
		if m.primary != nil {
			m.primary.sessions.set(result.Session, result.Timeout, m.now.Elapsed)
		}
	}
}

func (m machine) Digest() uint64 { return m.tree.Digest() }

func (m machine) Snapshot() zab.Chunks { return m.freeze(m.cfg.Zab.Limits.Message) }

func (r *Replica) freeze(chunkSize int64) zab.Chunks {
	r.tree.Lock()
	defer r.tree.Unlock()
	return r.tree.Freeze(int(chunkSize))
}

func (m machine) Restore() zab.Restorer { return Restore(m.tree) }

// Restore returns a Restorer that replaces the state of t.
func Restore(t *tree.Tree) zab.Restorer { return restorer{tree.NewLoader(), t} }

type restorer struct {
	*tree.Loader
	tree *tree.Tree
}

func (r restorer) Install() {
	r.tree.Lock()
	defer r.tree.Unlock()
	r.tree.Replace(r.Loader)
}

func (m machine) Serve(role zab.Role) {
	m.waiting.Keep(0)
	m.forward.Truncate(0)
	m.term, m.primary, m.backlog = 0, nil, 0
	if role != zab.Looking {
		m.terms++
		// Drawn afresh, so that no other server's or term's transaction matches.
		m.term, m.headTag = m.terms, m.cfg.Random.Uint64()
	}
	if role == zab.Leading {
		m.primary = newPrimary(m.Replica)
	}
	m.clients.SetTerm(m.term)
}

func (m machine) Forwarded(payload []byte) {
	for d := wire.NewDecoder(payload); d.More(); {
		switch d.Byte() {
		case forwardedRequest:
			if request := m.primary.forwarded.Decode(&d); d.Err() == nil {
				m.primary.handle(&request)
			}
		case forwardedActivity:
			m.primary.sessions.touch(d.Int64(), m.now.Elapsed)
		default:
			d.Fail()
		}
	}
}
