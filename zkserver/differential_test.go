package zkserver_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

var differentialSeeds = flag.Uint64("differential-seeds", 10, "how many random runs to compare with Apache")

func TestRandomRequestsGetApachesAnswers(t *testing.T) {
	t.Parallel()
	ours, theirs := zktest.Server(t).Addr(), apacheAddr(t)
	for seed := range *differentialSeeds {
		got, want := transcribe(newSite(t, ours), seed), transcribe(newSite(t, theirs), seed)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("seed %d, request %d:\n got %s\nwant %s", seed, i, got[i], want[i])
			}
		}
	}
}

// transcript describes replies without what differs from server to server.
type transcript struct {
	site
	random  *rand.Rand
	numbers map[int64]int64 // for zxids and sessions, in order of appearance
	actors  [4]client
}

// Apache 3.8 differs from 3.9 in four ways that the requests steer around. It
// keeps one kind of watch for each session and path, so the last two actors set
// only persistent and only recursive ones. It gives recursive watches events of
// children. Its checkWatches finds other sessions' watches. And it shows nodes
// that may not be read, so all may be.
const persistentActor, recursiveActor = 2, 3

func transcribe(s site, seed uint64) (lines []string) {
	tr := &transcript{site: s, random: rand.New(rand.NewPCG(seed, 0)), numbers: map[int64]int64{0: 0}}
	for i := range tr.actors {
		tr.actors[i] = dial(s.t, s.addr)
	}
	for range 400 {
		i := tr.random.IntN(len(tr.actors))
		c, r := tr.actors[i], tr.request(i)
		reply, err := c.Do(r)
		must(s.t, err)
		line := fmt.Sprintf("actor %d, op %d: code %d, %v, events %v", i, r.Op, reply.Code, tr.describe(r.Op, reply), tr.events(i, r.Op))
		lines = append(lines, strings.ReplaceAll(line, s.root, ""))
		if r.Op == wire.OpCloseSession {
			tr.actors[i] = dial(s.t, s.addr)
		}
	}
	for _, c := range tr.actors {
		c.end()
	}
	return lines
}

// events returns what an actor has heard since its last request. They are
// sorted, since Apache deletes a session's nodes in no particular order.
func (tr *transcript) events(actor int, op wire.Op) (events []string) {
	c := tr.actors[actor]
	for _, e := range c.Events {
		if op != wire.OpCloseSession && (actor != recursiveActor || e.Type != wire.NodeChildrenChanged) {
			events = append(events, fmt.Sprint(e))
		}
	}
	c.Events = nil
	slices.Sort(events)
	return events
}

func choose[T any](tr *transcript, from ...T) T { return from[tr.random.IntN(len(from))] }

func (tr *transcript) path() string {
	return tr.root + choose(tr, "/a", "/b", "/a/a", "/a/b", "/a/a/a", "/a/a0000000001")
}

func (tr *transcript) version() int32 { return choose[int32](tr, -1, -1, -1, 0, 1) }

func (tr *transcript) list() acl.List {
	some := acl.Perm(tr.random.IntN(int(acl.All)+1)) | acl.Read
	return choose(tr, acl.Open, acl.Open, acl.Of(grant(some, anyone), grant(acl.All, choose(tr, app, creator))))
}

func (tr *transcript) write() wiretest.Request {
	switch tr.random.IntN(8) {
	case 0, 1:
		return wiretest.CreateWith(tr.path(), nil, wire.Persistent, tr.list())
	case 2:
		return wiretest.Create(tr.path(), []byte("data"), wire.CreateMode(tr.random.IntN(4)))
	case 3:
		return wiretest.CreateTTL(tr.path(), choose(tr, wire.TTL, wire.TTLSequential), 3_600_000)
	case 4, 5:
		return wiretest.Delete(tr.path(), tr.version())
	}
	return wiretest.SetData(tr.path(), make([]byte, tr.random.IntN(9)), tr.version())
}

func (tr *transcript) read(watch bool, ops ...wire.Op) wiretest.Request {
	return wiretest.Read(choose(tr, ops...), tr.path(), watch && tr.random.IntN(3) > 0)
}

func (tr *transcript) request(actor int) wiretest.Request {
	oneShot := actor < persistentActor
	switch tr.random.IntN(24) {
	case 0, 1, 2, 3, 4:
		return tr.read(oneShot, wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2)
	case 5, 6:
		return wiretest.Multi(tr.write(), wiretest.Check(tr.path(), tr.version()), tr.write())
	case 7:
		return wiretest.Multi(tr.read(true, wire.OpGetData), tr.read(true, wire.OpGetData, wire.OpGetChildren)).As(wire.OpMultiRead)
	case 8:
		return wiretest.SetACL(tr.path(), tr.list(), tr.version())
	case 9:
		return wiretest.Create(tr.path(), nil, choose(tr, wire.Persistent, wire.Ephemeral)).As(wire.OpCreate2)
	case 10, 11:
		return wiretest.About(choose(tr, wire.OpGetACL, wire.OpCountDescendants, wire.OpGetEphemerals), tr.path())
	case 12, 13:
		if oneShot {
			return wiretest.About(wire.OpRemoveWatches, tr.path(), choose[int32](tr, childWatch, dataWatch, anyWatch))
		}
		return wiretest.About(wire.OpAddWatch, tr.path(), map[int]int32{persistentActor: persistent, recursiveActor: recursive}[actor])
	case 14:
		return choose(tr, wiretest.CloseSession(), wiretest.Auth("digest", credentials), wiretest.About(wire.OpRemoveWatches, tr.path(), anyWatch))
	}
	return tr.write()
}

func (tr *transcript) describe(op wire.Op, reply wiretest.Reply) (fields []any) {
	if reply.Code != wire.OK {
		return nil
	}
	d := new(wire.NewDecoder(reply.Body))
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateTTL, wire.OpGetData:
		fields = append(fields, d.Text())
	case wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetEphemerals:
		fields = append(fields, slices.Sorted(slices.Values(wiretest.DecodeNames(d))))
	case wire.OpGetACL:
		fields = append(fields, strconv.Quote(acl.Decode(d).Encoded()))
	case wire.OpCountDescendants, wire.OpAddWatch:
		fields = append(fields, d.Int32())
	case wire.OpMulti, wire.OpMultiRead:
		for _, part := range wiretest.DecodeMulti(d) {
			part.Stat = tr.neutral(part.Stat)
			fields = append(fields, part)
		}
	}
	if d.More() {
		fields = append(fields, tr.neutral(wiretest.DecodeStat(d)))
	}
	return append(fields, d.Rest(), d.Err())
}

func (tr *transcript) neutral(s wire.Stat) wire.Stat {
	for _, id := range []*int64{&s.Czxid, &s.Mzxid, &s.Pzxid, &s.EphemeralOwner} {
		if _, seen := tr.numbers[*id]; !seen {
			tr.numbers[*id] = int64(len(tr.numbers))
		}
		*id = tr.numbers[*id]
	}
	s.Ctime, s.Mtime = 0, 0
	return s
}
