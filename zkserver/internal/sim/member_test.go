package sim

import (
	"errors"
	"time"

	"github.com/zookit/zookit/zkserver/internal/replica"
	"github.com/zookit/zookit/zkserver/internal/store"
	"github.com/zookit/zookit/zkserver/internal/tree"
	"github.com/zookit/zookit/zkserver/internal/vfs/memfs"
	"github.com/zookit/zookit/zkserver/internal/zab"
)

// member is a machine: a disk, and a process if it is running.
type member struct {
	*world
	*process
	id   zab.ID
	disk *memfs.FS

	importable zab.Zxid // the end of the other server's data on this machine, if there is any

	stalledUntil time.Duration // of the disk
	wallOffset   time.Duration
	mayHalt      bool  // whether the test expects the replica to stop itself
	halted       error // why it did
	foreign      bool  // whether its disk holds another ensemble's history, which the referee does not know
}

// process does for a replica what package engine does in a server.
type process struct {
	store   *store.Store
	tree    *tree.Tree
	replica *replica.Replica
	links   []*end // by member index

	term        replica.Term
	active      []int64
	frozenUntil time.Duration
	write       *zab.Write        // under way
	snapshot    *replica.Snapshot // under way
}

func (m *member) serving() bool  { return m.process != nil && m.term != 0 }
func (m *member) zxid() zab.Zxid { return zab.Zxid(m.tree.Zxid()) }
func (m *member) has(path string) bool {
	return m.tree.Lookup([]byte(path)) != nil
}

func (m *member) clock() replica.Time {
	return replica.Time{Elapsed: m.now, Wall: (m.now + m.wallOffset).Milliseconds()}
}

// start recovers from the disk, unless the member is running.
func (m *member) start() {
	if m.process != nil {
		return
	}
	m.tracef("%d starts", m.id)
	p := &process{tree: tree.New(), links: make([]*end, len(m.members))}
	cfg := store.Config{
		FS: m.disk, DataDir: "/data", LogDir: "/log", SegmentSize: m.segmentSize, Random: m.random.Uint64, Logger: m.logger(m.id),
	}
	s, stored, err := store.Open(cfg, p.tree.Freeze(1<<10), func() zab.Restorer { return replica.Restore(p.tree) })
	if err == nil && stored.Blank() && m.importable != 0 {
		stored, err = m.importInto(s, p.tree)
	}
	if errors.Is(err, memfs.ErrStopped) {
		m.disk = m.disk.PowerCut(m.random)
		m.start()
		return
	} else if err != nil {
		m.failf("member %d cannot recover: %v", m.id, err)
	}
	m.process, p.store = p, s
	p.replica = replica.New(m.replicaConfig(m.id), p.tree, stored, m, m, m.clock())
	m.keepTime()
	for _, other := range m.members {
		m.later(m.upTo(tick/10), func() { m.redial(other) })
	}
}

// later runs do after a delay, and after any freeze, if this process lives that long.
func (m *member) later(delay time.Duration, do func()) {
	p := m.process
	m.after(delay, func() {
		switch {
		case m.process != p || p == nil:
		case m.now < p.frozenUntil:
			m.later(p.frozenUntil-m.now+m.upTo(time.Millisecond), do)
		default:
			do()
		}
	})
}

func (m *member) keepTime() {
	m.later(tick/4+m.upTo(tick/8), m.keepTime)
	m.input(m.tendLinks)
}

// input steps the replica.
func (m *member) input(input func()) {
	m.replica.Tick(m.clock())
	input()
	work := m.replica.Flush()
	if work.Write != nil {
		m.write = work.Write
		m.referee.sawWrite(m, work.Write)
		m.whenDiskIsFree(m.diskDelay, m.finishWrite)
	}
	if work.Snapshot != nil {
		m.snapshot = work.Snapshot
		m.whenDiskIsFree(5*m.diskDelay, m.finishSnapshot)
	}
	if m.halted = m.replica.Err(); m.halted == nil {
		m.referee.inspect(m)
	} else if m.mayHalt {
		m.kill()
	} else {
		m.failf("member %d has stopped: %v", m.id, m.halted)
	}
}

func (m *member) whenDiskIsFree(delay time.Duration, do func()) {
	m.later(m.upTo(delay), func() {
		if m.now < m.stalledUntil {
			m.whenDiskIsFree(tick/4, do)
		} else {
			do()
		}
	})
}

func (m *member) finishWrite() {
	if m.survives(m.storeWrite()) {
		m.input(m.replica.Synced)
	}
}

func (m *member) finishSnapshot() {
	if m.survives(m.storeSnapshot()) {
		m.input(m.replica.SnapshotSaved)
	}
}

func (m *member) storeWrite() error {
	w := m.write
	m.write = nil
	return m.store.Write(w)
}

func (m *member) storeSnapshot() error {
	s := m.snapshot
	m.snapshot = nil
	if err := m.store.SaveSnapshot(s.Zxid, s.Cluster, s.Chunks, nil); err != nil {
		return err
	}
	return m.store.Purge(2)
}

// survives cuts the power if the disk's fuse has blown.
func (m *member) survives(err error) bool {
	if errors.Is(err, memfs.ErrStopped) {
		m.cutPower()
	} else if err != nil {
		m.failf("member %d cannot store: %v", m.id, err)
	}
	return err == nil
}

// interrupt carries out some first part of the disk work that is under way.
func (m *member) interrupt() {
	if m.write != nil {
		m.disk.FailAfter(m.random.IntN(pick(m.random, 3, 3, 12)))
		if m.storeWrite() != nil {
			m.referee.reached["a write cut short"]++
		}
	}
	if m.snapshot != nil {
		m.disk.FailAfter(m.random.IntN(10))
		if m.storeSnapshot() != nil {
			m.referee.reached["a snapshot cut short"]++
		}
	}
}

// kill ends the process. Its peers see its connections close.
func (m *member) kill() {
	if m.process != nil {
		m.tracef("%d is killed", m.id)
		m.interrupt()
		m.disk.Kill()
		for _, e := range m.links {
			e.close()
		}
		m.process = nil
	}
}

// cutPower ends the process without a word, and loses some of what was not synced.
func (m *member) cutPower() {
	m.tracef("%d loses power", m.id)
	if m.process != nil {
		m.interrupt()
	}
	m.process, m.disk = nil, m.disk.PowerCut(m.random)
}

func (m *member) freeze(d time.Duration) {
	if m.process != nil {
		m.tracef("%d freezes for %v", m.id, d)
		m.frozenUntil = m.now + d
	}
}

// The methods of replica.Clients.

func (m *member) SetTerm(term replica.Term)  { m.term = term }
func (m *member) Notify(int64, []tree.Event) {}

func (m *member) SessionChanged(session, _ int64) { m.referee.sawSession(m, session) }

func (m *member) ActiveSessions(sessions []int64) []int64 {
	sessions, m.active = append(sessions, m.active...), nil
	return sessions
}
