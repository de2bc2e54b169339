package zkserver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func TestRandomRequestsGetApachesAnswers(t *testing.T) {
	t.Parallel()
	ours, theirs := zktest.Server(t).Addr(), apacheAddr(t)
	for seed := range uint64(10) {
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
	random *rand.Rand
	zxids  map[int64]int // numbered in order of appearance
}

func transcribe(s site, seed uint64) (lines []string) {
	tr := transcript{s, rand.New(rand.NewPCG(seed, 0)), map[int64]int{}}
	for range 300 {
		r := tr.request()
		reply, err := s.Do(r)
		must(s.t, err)
		line := fmt.Sprintf("op %d: code %d, %v, events %v", r.Op, reply.Code, tr.describe(r.Op, reply), s.Events)
		lines, s.Events = append(lines, strings.ReplaceAll(line, s.root, "")), nil
	}
	return lines
}

func (tr transcript) path() string {
	return tr.root + []string{"/a", "/b", "/a/a", "/a/b", "/a/a/a", "/a/a0000000001"}[tr.random.IntN(6)]
}

func (tr transcript) version() int32 { return int32(max(tr.random.IntN(5)-3, -1)) }

func (tr transcript) write() wiretest.Request {
	switch tr.random.IntN(7) {
	case 0, 1:
		return wiretest.Create(tr.path(), nil, wire.Persistent)
	case 2:
		return wiretest.Create(tr.path(), []byte("data"), wire.CreateMode(tr.random.IntN(4)))
	case 3, 4:
		return wiretest.Delete(tr.path(), tr.version())
	}
	return wiretest.SetData(tr.path(), make([]byte, tr.random.IntN(9)), tr.version())
}

func (tr transcript) request() wiretest.Request {
	switch n := tr.random.IntN(12); n {
	case 0, 1, 2, 3:
		return wiretest.Read([]wire.Op{wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2}[n], tr.path(), tr.random.IntN(2) == 0)
	case 4, 5:
		return wiretest.Multi(tr.write(), wiretest.Check(tr.path(), tr.version()), tr.write())
	case 6:
		return wiretest.SetACL(tr.path(), acl.Open, tr.version())
	case 7:
		return wiretest.Create(tr.path(), nil, wire.Persistent).As(wire.OpCreate2)
	}
	return tr.write()
}

func (tr transcript) describe(op wire.Op, reply wiretest.Reply) (fields []any) {
	if reply.Code != wire.OK {
		return nil
	}
	d := new(wire.NewDecoder(reply.Body))
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpGetData:
		fields = append(fields, d.Text())
	case wire.OpGetChildren, wire.OpGetChildren2:
		fields = append(fields, slices.Sorted(slices.Values(wiretest.DecodeNames(d))))
	case wire.OpMulti:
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

func (tr transcript) neutral(s wire.Stat) wire.Stat {
	for _, zxid := range []*int64{&s.Czxid, &s.Mzxid, &s.Pzxid} {
		if tr.zxids[*zxid] == 0 {
			tr.zxids[*zxid] = len(tr.zxids) + 1
		}
		*zxid = int64(tr.zxids[*zxid])
	}
	if s.EphemeralOwner == tr.Session.ID {
		s.EphemeralOwner = 1
	}
	s.Ctime, s.Mtime = 0, 0
	return s
}
