package zkserver_test

import (
	"testing"

	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func event(kind wire.EventType, path string) wiretest.Event {
	return wiretest.Event{Type: kind, Path: path}
}

func TestWhichChangeFiresWhichWatch(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		path := s.root + "/node"
		writer := dial(t, s.addr)
		for op, want := range map[wire.Op][5]wire.EventType{
			wire.OpExists:      {wire.NodeCreated, wire.NodeDataChanged, 0, 0, wire.NodeDeleted},
			wire.OpGetData:     {0, wire.NodeDataChanged, 0, 0, wire.NodeDeleted},
			wire.OpGetChildren: {0, 0, wire.NodeChildrenChanged, wire.NodeChildrenChanged, wire.NodeDeleted},
		} {
			var got [5]wire.EventType
			for i, change := range []wiretest.Request{
				wiretest.Create(path, nil, wire.Persistent), wiretest.SetData(path, nil, -1),
				wiretest.Create(path+"/child", nil, wire.Persistent), wiretest.Delete(path+"/child", -1), wiretest.Delete(path, -1),
			} {
				_, err := s.Do(wiretest.Read(op, path, true))
				must(t, err)
				writer.do(change)
				if events := s.events(); events != nil {
					got[i] = events[0].Type
					equal(t, "events", events, []wiretest.Event{event(got[i], path)})
				}
			}
			equal(t, "the event of each change", got, want)
		}
	})
}

func TestAWatchFiresOnceAndBeforeTheChangeShows(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		s.do(wiretest.Read(wire.OpGetData, s.root, true))
		s.do(wiretest.Read(wire.OpExists, s.root, true))
		writer := dial(t, s.addr)
		writer.Queue(wiretest.SetData(s.root, nil, -1))
		must(t, writer.Flush())
		eventually(t, "the change", func() bool { return s.stat(s.root).Version == 1 })
		equal(t, "events before the reply", s.Events, []wiretest.Event{event(wire.NodeDataChanged, s.root)})
		s.do(wiretest.SetData(s.root, nil, -1))
		equal(t, "events in all", len(s.events()), 1)
	})
}

func TestRestoredWatchesFireForWhatWasMissedAndWaitForTheRest(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		in := func(name string) string { return s.root + "/" + name }
		for _, name := range []string{"changed", "deleted", "parent", "quiet"} {
			s.create(in(name), nil, wire.Persistent)
		}
		seen := s.expect(wire.OK, wiretest.Sync("/")).Zxid
		writer := dial(t, s.addr)
		writer.do(wiretest.Multi(wiretest.SetData(in("changed"), nil, -1), wiretest.Delete(in("deleted"), -1),
			wiretest.Create(in("created"), nil, wire.Persistent), wiretest.Create(in("parent/child"), nil, wire.Persistent)))

		c := dialWith(t, s.addr, s.Session)
		c.do(wiretest.SetWatches(seen, []string{in("changed"), in("deleted"), in("quiet")}, []string{in("created"), in("later")}, []string{in("parent"), in("quiet")}))
		equal(t, "missed events", c.events(), []wiretest.Event{
			event(wire.NodeDataChanged, in("changed")), event(wire.NodeDeleted, in("deleted")),
			event(wire.NodeCreated, in("created")), event(wire.NodeChildrenChanged, in("parent")),
		})
		writer.do(wiretest.SetData(in("quiet"), nil, -1))
		writer.create(in("later"), nil, wire.Persistent)
		writer.create(in("quiet/child"), nil, wire.Persistent)
		equal(t, "later events", c.events(), []wiretest.Event{
			event(wire.NodeDataChanged, in("quiet")), event(wire.NodeCreated, in("later")), event(wire.NodeChildrenChanged, in("quiet")),
		})
	})
}

func TestFiredAndAbandonedWatchesAreForgotten(t *testing.T) {
	t.Parallel()
	cluster := zktest.Server(t)
	s := newSite(t, cluster.Addr())
	s.do(wiretest.Read(wire.OpGetData, s.root, true))
	s.do(wiretest.Read(wire.OpGetChildren, s.root, true))
	s.expect(wire.NoNode, wiretest.Read(wire.OpExists, "/never", true))
	s.expect(wire.NoNode, wiretest.Read(wire.OpGetData, "/nor-this", true))
	equal(t, "watches", cluster.Status(0).Watches, 3)
	s.do(wiretest.Delete(s.root, -1))
	equal(t, "one event for both watches", s.events(), []wiretest.Event{event(wire.NodeDeleted, s.root)})
	equal(t, "watches", cluster.Status(0).Watches, 1)
	must(t, s.Close())
	eventually(t, "no watches", func() bool { return cluster.Status(0).Watches == 0 })
}

// The modes of addWatch, and the types of watch to check or remove.
const (
	persistent, recursive = 0, 1

	childWatch, dataWatch, anyWatch, persistentWatch, recursiveWatch = 1, 2, 3, 4, 5
)

func TestPersistentWatchesStayAndAreRestored(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		top := s.root + "/top"
		deep, restored := dial(t, s.addr), dial(t, s.addr)
		s.do(wiretest.About(wire.OpAddWatch, top, persistent))
		deep.do(wiretest.About(wire.OpAddWatch, top, recursive))
		restored.do(wiretest.SetWatches(0, nil, nil, nil, []string{top + "/a"}, []string{top + "/a/b"}))
		for _, path := range []string{top, top + "/a", top + "/a/b", top + "-not-below"} {
			s.create(path, nil, wire.Persistent)
		}
		s.do(wiretest.SetData(top, nil, -1))
		s.do(wiretest.Delete(top+"/a/b", -1))
		const created, deleted, changed, children = wire.NodeCreated, wire.NodeDeleted, wire.NodeDataChanged, wire.NodeChildrenChanged
		equal(t, "persistent", s.events(), []wiretest.Event{event(created, top), event(children, top), event(changed, top)})
		equal(t, "recursive", deep.events(), []wiretest.Event{
			event(created, top), event(created, top+"/a"), event(created, top+"/a/b"), event(changed, top), event(deleted, top+"/a/b"),
		})
		equal(t, "restored", restored.events(), []wiretest.Event{
			event(created, top+"/a"), event(created, top+"/a/b"), event(children, top+"/a"), event(deleted, top+"/a/b"), event(children, top+"/a"),
		})
	})
}

// Apache 3.8 keeps one kind of watch for each path. This is what 3.9 does.
func TestKindsOfWatchOnOnePathAreApartButFireAsOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	s.do(wiretest.About(wire.OpAddWatch, s.root, persistent))
	s.do(wiretest.About(wire.OpAddWatch, s.root, recursive))
	s.do(wiretest.About(wire.OpAddWatch, "/", recursive))
	s.do(wiretest.Read(wire.OpGetData, s.root, true))
	s.Queue(wiretest.SetData(s.root, nil, -1))
	must(t, s.Flush())
	notice, err := s.Receive()
	must(t, err)
	reply, err := s.Receive()
	must(t, err)
	equal(t, "the event's xid and zxid", [2]int64{int64(notice.Xid), notice.Zxid}, [2]int64{-1, reply.Zxid})
	equal(t, "further events", s.events(), nil)

	s.expect(wire.NoWatcher, wiretest.About(wire.OpCheckWatches, s.root, dataWatch))
	s.expect(wire.NoWatcher, wiretest.About(wire.OpRemoveWatches, s.root, childWatch))
	for _, kind := range []int32{persistentWatch, recursiveWatch} {
		s.do(wiretest.About(wire.OpCheckWatches, s.root, kind))
		s.do(wiretest.About(wire.OpRemoveWatches, s.root, kind))
		s.expect(wire.NoWatcher, wiretest.About(wire.OpCheckWatches, s.root, kind))
	}
	s.do(wiretest.About(wire.OpRemoveWatches, "/", anyWatch))
	s.do(wiretest.SetData(s.root, nil, -1))
	equal(t, "events after removal", s.events(), nil)
}
