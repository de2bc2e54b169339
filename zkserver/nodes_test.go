package zkserver_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func TestEveryStatField(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		path, began := s.root+"/node", time.Now().UnixMilli()
		created := s.expect(wire.OK, wiretest.Create(path, []byte("one"), wire.Persistent)).Zxid
		born := s.stat(path)
		equal(t, "a new node", born, wire.Stat{Czxid: created, Mzxid: created, Pzxid: created, Ctime: born.Ctime, Mtime: born.Ctime, DataLength: 3})
		if born.Ctime < began || born.Ctime > time.Now().UnixMilli() {
			t.Fatalf("ctime %d is not the time of the create", born.Ctime)
		}

		eventually(t, "the clock to move", func() bool { return time.Now().UnixMilli() > born.Ctime })
		changed := s.expect(wire.OK, wiretest.SetData(path, []byte("three"), 0)).Zxid
		s.do(wiretest.SetACL(path, acl.Open, 0))
		s.create(path+"/kept", nil, wire.Ephemeral)
		s.create(path+"/gone", nil, wire.Persistent)
		deleted := s.expect(wire.OK, wiretest.Delete(path+"/gone", 0)).Zxid

		data, stat := s.get(path)
		equal(t, "data", data, "three")
		equal(t, "a changed node", stat, wire.Stat{
			Czxid: created, Mzxid: changed, Pzxid: deleted, Ctime: born.Ctime, Mtime: max(stat.Mtime, born.Ctime+1),
			Version: 1, Cversion: 3, Aversion: 1, DataLength: 5, NumChildren: 1,
		})
		equal(t, "the owner", s.stat(path+"/kept").EphemeralOwner, s.Session.ID)
	})
}

func TestNullDataIsNotEmptyData(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		for _, data := range [][]byte{nil, {}} {
			s.do(wiretest.SetData(s.root, data, -1))
			equal(t, "data", s.do(wiretest.Read(wire.OpGetData, s.root, false)).Bytes(), data)
		}
	})
}

func TestSequenceNumbersCountEveryChildEverCreated(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		equal(t, "the first", s.create(s.root+"/a-", nil, wire.PersistentSequential), s.root+"/a-0000000000")
		s.do(wiretest.Delete(s.create(s.root+"/plain", nil, wire.Persistent), -1))
		equal(t, "the third", s.create(s.root+"/", nil, wire.EphemeralSequential), s.root+"/0000000002")
	})
}

func TestAContainerGoesWithItsLastChild(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		unused, used, inMulti := s.root+"/unused", s.root+"/used", s.root+"/in-multi"
		s.create(unused, nil, wire.Container)
		s.create(used, nil, wire.Container)
		s.do(wiretest.Multi(wiretest.Create(inMulti, nil, wire.Container).As(wire.OpCreate)))
		for _, parent := range []string{used, inMulti} {
			s.do(wiretest.Delete(s.create(parent+"/child", nil, wire.Persistent), -1))
		}
		eventually(t, "the containers to go", func() bool { return len(s.children(s.root)) == 1 })
		equal(t, "what is left", s.children(s.root), []string{"unused"})
	})
}

func TestRefusals(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		ephemeral, missing := s.create(s.root+"/ephemeral", nil, wire.Ephemeral), s.root+"/missing"
		for code, requests := range map[wire.Code][]wiretest.Request{
			wire.NodeExists:              {wiretest.Create(s.root, nil, wire.Persistent)},
			wire.NotEmpty:                {wiretest.Delete(s.root, -1)},
			wire.NoChildrenForEphemerals: {wiretest.Create(ephemeral+"/child", nil, wire.Persistent)},
			wire.BadVersion:              {wiretest.SetData(s.root, nil, 7), wiretest.Delete(ephemeral, 7), wiretest.SetACL(s.root, acl.Open, 7)},
			wire.NoNode: {
				wiretest.Create(missing+"/child", nil, wire.Persistent), wiretest.Delete(missing, -1), wiretest.SetData(missing, nil, -1),
				wiretest.Read(wire.OpGetData, missing, false), wiretest.Read(wire.OpGetChildren2, missing, false), wiretest.GetACL(missing),
			},
			wire.BadArguments: {
				wiretest.Create("relative", nil, wire.Persistent), wiretest.Create(s.root+"/", nil, wire.Persistent),
				wiretest.Create(s.root+"/\x01", nil, wire.Persistent), wiretest.Delete("/", -1), wiretest.Delete("/zookeeper", -1),
			},
		} {
			for _, r := range requests {
				s.expect(code, r)
			}
		}
		equal(t, "children", s.children(s.root), []string{"ephemeral"})
	})
}

func TestAMultiSeesItsOwnEffects(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		path := s.root + "/new"
		reply := s.expect(wire.OK, wiretest.Multi(
			wiretest.Create(path, nil, wire.Persistent), wiretest.Create(path+"/n", nil, wire.PersistentSequential),
			wiretest.SetData(path, []byte("x"), 0), wiretest.Check(path, 1), wiretest.Delete(path+"/n0000000000", 0)))
		parts := wiretest.DecodeMulti(new(wire.NewDecoder(reply.Body)))
		stat := s.stat(path)
		equal(t, "the zxids", [3]int64{stat.Czxid, stat.Mzxid, stat.Pzxid}, [3]int64{reply.Zxid, reply.Zxid, reply.Zxid})
		stat.NumChildren, stat.Cversion = 1, 1 // as it was before the delete
		equal(t, "the parts", parts, []wiretest.Part{
			{Op: wire.OpCreate, Path: path}, {Op: wire.OpCreate, Path: path + "/n0000000000"},
			{Op: wire.OpSetData, Stat: stat}, {Op: wire.OpCheck}, {Op: wire.OpDelete},
		})
	})
}

func TestAFailedMultiChangesNothingAndNamesTheCulprit(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		before := s.stat(s.root)
		d := s.do(wiretest.Multi(wiretest.Create(s.root+"/a", nil, wire.Persistent), wiretest.Check(s.root, 9), wiretest.SetData(s.root, nil, -1)))
		equal(t, "the parts", wiretest.DecodeMulti(d), []wiretest.Part{
			{Op: wire.OpError}, {Op: wire.OpError, Code: wire.BadVersion}, {Op: wire.OpError, Code: wire.RuntimeInconsistency},
		})
		equal(t, "the parent", s.stat(s.root), before)
	})
}

func TestPipelinedRequestsTakeEffectInOrder(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		const rounds = 300
		var xids []int32
		for i := range int32(rounds) {
			xids = append(xids, s.Queue(wiretest.SetData(s.root, nil, i)), s.Queue(wiretest.Read(wire.OpExists, s.root, false)))
		}
		must(t, s.Flush())
		for i, xid := range xids {
			reply, err := s.Receive()
			must(t, err)
			stat := wiretest.DecodeStat(new(wire.NewDecoder(reply.Body)))
			equal(t, "xid and version", [2]int32{reply.Xid, stat.Version}, [2]int32{xid, int32(i/2 + 1)})
			if reply.Zxid < stat.Mzxid {
				t.Fatalf("a reply at zxid %#x shows a change of %#x", reply.Zxid, stat.Mzxid)
			}
		}
	})
}

func TestTheLargestRequestIsServedAndALargerOneIsNot(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		const header = 8
		data := bytes.Repeat([]byte("z"), wire.MaxRequest-header-len(wiretest.SetData(s.root, nil, -1).Body))
		s.do(wiretest.SetData(s.root, data, -1))
		if got, _ := s.get(s.root); got != string(data) {
			t.Fatalf("read back %d bytes that are not the %d written", len(got), len(data))
		}
		s.Queue(wiretest.SetData(s.root, append(data, 'z'), -1))
		_ = s.Flush() // the server may hang up before all is sent
		s.awaitHangUp()
		equal(t, "the version", dial(t, s.addr).stat(s.root).Version, 1)
	})
}

func TestManyChildrenFromLargeMultis(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	var want []string
	for range 22 {
		parts := make([]wiretest.Request, 3000)
		for i := range parts {
			want = append(want, fmt.Sprintf("a-rather-long-name-%05d", len(want)))
			parts[i] = wiretest.Create(s.root+"/"+want[len(want)-1], nil, wire.Ephemeral)
		}
		s.do(wiretest.Multi(parts...))
	}
	if got := s.children(s.root); !slices.Equal(got, want) {
		t.Fatalf("listed %d children that are not the %d created", len(got), len(want))
	}
	s.end()
	equal(t, "children after the close", dial(t, s.addr).stat(s.root).NumChildren, 0)
}

func TestAnUnknownRequestAnswersUnimplemented(t *testing.T) {
	t.Parallel()
	c := dial(t, zktest.Server(t).Addr())
	c.expect(wire.Unimplemented, wiretest.Sync("/").As(9999))
	c.do(wiretest.Ping())
}

func TestANodeGoesOnceItIsChildlessAndUnchangedForItsTTL(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		const brief, hour = 1, 3_600_000
		lasting := s.do(wiretest.CreateTTL(s.root+"/lasting-", wire.TTLSequential, hour)).Text()
		equal(t, "the path", lasting, s.root+"/lasting-0000000000")
		equal(t, "the owner", s.stat(lasting).EphemeralOwner, 0)
		parent := s.root + "/parent"
		s.do(wiretest.Multi(wiretest.CreateTTL(parent, wire.TTL, brief), wiretest.Create(parent+"/child", nil, wire.Persistent)))
		s.do(wiretest.CreateTTL(s.root+"/brief", wire.TTL, brief))
		eventually(t, "the end of a TTL", func() bool { return !s.exists(s.root + "/brief") })
		s.do(wiretest.Delete(parent+"/child", -1))
		eventually(t, "the end of a parent", func() bool { return !s.exists(parent) })
		equal(t, "what is left", s.children(s.root), []string{"lasting-0000000000"})

		for _, r := range []wiretest.Request{
			wiretest.Create(parent, nil, wire.TTL), wiretest.CreateTTL(parent, wire.Persistent, hour),
			wiretest.CreateTTL(parent, wire.TTL, 0), wiretest.CreateTTL(parent, wire.TTL, 1<<40),
		} {
			s.expect(wire.BadArguments, r)
		}
	})
}

func TestTTLNodesCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	c := dial(t, start(t, zkserver.Config{InMemory: true, DisableTTL: true}).Addr())
	c.expect(wire.Unimplemented, wiretest.CreateTTL("/n", wire.TTL, 1))
}

func TestReconfigIsDisabled(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		const null = -1
		s.expect(wire.ReconfigDisabled, wiretest.About(wire.OpReconfig, "server.9=127.0.0.1:1:2", null, null, -1, -1))
	})
}

func TestTheConfigNodeListsTheMembers(t *testing.T) {
	t.Parallel()
	data, _ := dial(t, zktest.Server(t).Addr()).get("/zookeeper/config")
	equal(t, "a single server's", data, "")

	cfgs := members(t, 2)
	list := cfgs[0].Members
	list[0].ElectionPort, list[0].ClientAddr, list[1].Observer = 3888, "0.0.0.0:2181", true
	start(t, cfgs[0])
	c := dial(t, start(t, cfgs[1]).Addr())
	data, _ = c.get("/zookeeper/config")
	equal(t, "an ensemble's", data, "server.1="+list[0].Addr+":3888:participant;0.0.0.0:2181\nserver.2="+list[1].Addr+":0:observer\nversion=0")
	c.expect(wire.NoAuth, wiretest.SetData("/zookeeper/config", nil, -1))
}
