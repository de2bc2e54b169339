package tree

import (
	"math"
	"math/rand/v2"
	"testing"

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
		b := newBench(t, func(*Node) {})
		b.do(wiretest.Create("/a", nil, wire.Container))
		b.do(wiretest.Create("/a/e", nil, wire.Ephemeral))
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
