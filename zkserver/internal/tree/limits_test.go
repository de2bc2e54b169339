package tree

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

// bench is a tree with one session, whose requests are applied at once.
type bench struct {
	*Tree
	t       testing.TB
	planner *Planner
	session int64
}

// newBench returns a tree whose root has been through adjust.
func newBench(t testing.TB, adjust func(root *Node)) *bench {
	b := &bench{Tree: New(), t: t}
	root := b.beginEdit(b.byPath["/"])
	adjust(root)
	b.endEdit(root)
	b.planner = NewPlanner(b.Tree, Rules{EnforceQuotas: true, OverQuota: func(string) {}}, rand.New(rand.NewPCG(1, 0)))
	b.session = b.do(wiretest.Request{Op: wire.OpConnect, Body: ConnectBody(1000, Secret{})}).Session
	return b
}

func (b *bench) do(r wiretest.Request) (result Result) {
	at := Stamp{Zxid: b.zxid + 1}
	txn, _ := b.planner.Plan(at, &Request{Session: b.session, Attached: 1, Op: r.Op, Body: r.Body})
	if err := b.Apply(at.Zxid, txn, &result); err != nil {
		b.t.Fatalf("a planned transaction does not apply: %v", err)
	}
	return result
}

func TestAVersionNeverBecomesTheWildcard(t *testing.T) {
	for from, want := range map[int32]int32{math.MaxInt32: math.MinInt32, -2: 0} {
		b := newBench(t, func(root *Node) { root.version = from })
		b.do(wiretest.SetData("/", nil, from))
		if got := b.byPath["/"].version; got != want {
			t.Errorf("version %d is followed by %d, want %d", from, got, want)
		}
	}
}

func TestSequenceNumbersRunOutRatherThanRepeat(t *testing.T) {
	b := newBench(t, func(root *Node) { root.creates = math.MaxInt32 })
	sequential := wiretest.Create("/n", nil, wire.PersistentSequential)
	if b.do(sequential); b.byPath["/n2147483647"] == nil {
		t.Fatal("the last number was not given out")
	}
	if code := b.do(wiretest.Create("/plain", nil, wire.Persistent)).Code; code != wire.OK {
		t.Fatalf("a plain create got code %d", code)
	}
	if code := b.do(sequential).Code; code != wire.BadArguments {
		t.Fatalf("a create past the last number got code %d", code)
	}
}

// Whatever a client sends must become a transaction that applies, or one
// request would stop every member, and stop it again at each start.
func FuzzAnyRequestAppliesAndSurvivesASnapshot(f *testing.F) {
	for _, r := range []wiretest.Request{
		wiretest.Create("/a/b", []byte("x"), wire.EphemeralSequential), wiretest.Create("/", nil, wire.PersistentSequential),
		wiretest.Create("//", nil, wire.Persistent), wiretest.Delete("/a/", -1), wiretest.Delete("a/e", -1), wiretest.CloseSession(),
		wiretest.Multi(wiretest.Delete("/a/e", 0), wiretest.Delete("/a", 0), wiretest.Create("/a", nil, wire.Ephemeral), wiretest.SetData("/a", nil, 0)),
	} {
		f.Add(int32(r.Op), []byte(r.Body))
	}
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		b := sampleBench(t)
		for range 2 {
			b.do(wiretest.Request{Op: wire.Op(op), Body: body})
		}
		image, _ := b.Freeze(math.MaxInt32).Next()
		if done, err := NewLoader().Load(image); !done || err != nil {
			t.Fatalf("the snapshot does not load: %v", err)
		}
		b.do(wiretest.CloseSession())
	})
}

// sampleBench has every kind of node, and a quota.
func sampleBench(t testing.TB) *bench {
	b := newBench(t, func(*Node) {})
	b.do(wiretest.Multi(
		wiretest.Create("/a", nil, wire.Container), wiretest.Create("/a/e", []byte("x"), wire.Ephemeral), wiretest.CreateTTL("/t", wire.TTL, 5),
		wiretest.Create(quotaPath+"/a", nil, wire.Persistent), wiretest.Create(quotaPath+"/a"+statsName, nil, wire.Persistent),
		wiretest.Create(quotaPath+"/a"+limitsName, []byte("countHardLimit=3"), wire.Persistent),
	))
	return b
}

func FuzzAnyTransactionAppliesOrIsRefused(f *testing.F) {
	for _, r := range []wiretest.Request{
		wiretest.Multi(wiretest.Create("/a/b", nil, wire.Ephemeral), wiretest.SetData("/a", nil, -1), wiretest.Delete("/t", -1)),
		wiretest.Multi(wiretest.Check("/missing", 0)), wiretest.SetACL("/", acl.ReadOnly, -1), wiretest.CloseSession(),
	} {
		b := sampleBench(f)
		txn, _ := b.planner.Plan(Stamp{Zxid: 3}, &Request{Session: b.session, Attached: 1, Op: r.Op, Body: r.Body})
		f.Add(txn)
	}
	f.Fuzz(func(t *testing.T, txn []byte) {
		b := sampleBench(t)
		wiretest.Frugally(t, txn, func() { _ = b.Apply(3, txn, new(Result)) })
	})
}

func FuzzAnySnapshotLoadsOrIsRefused(f *testing.F) {
	image, _ := sampleBench(f).Freeze(math.MaxInt32).Next()
	f.Add(image)
	f.Fuzz(func(t *testing.T, chunk []byte) {
		wiretest.Frugally(t, chunk, func() { _, _ = NewLoader().Load(chunk) })
	})
}

func TestAPendingWriteSavesANodeFromItsTTL(t *testing.T) {
	b := sampleBench(t)
	later := Stamp{Zxid: b.zxid + 1, Time: 100}
	if due := b.planner.Due(later.Time, 10); !slices.Equal(due, []string{"/t"}) {
		t.Fatalf("%v are due", due)
	}
	b.planner.Plan(later, &Request{Session: b.session, Attached: 1, Op: wire.OpSetData, Body: wiretest.SetData("/t", nil, -1).Body})
	for after, want := range []bool{5: false, 6: true} {
		if reaped := b.planner.Reap(Stamp{later.Zxid + 1, later.Time + int64(after)}, "/t") != nil; reaped != want {
			t.Fatalf("%d ms after a write, reaped is %v", after, reaped)
		}
	}
}
