package watch

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/zookit/zookit/internal/session"
)

func TestChildrenAreThoseOfTheLastListingInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m := &mirror{root: "/d", nodes: map[string]*mirrored{"/d": {depth: 1}}, todo: map[session.Key]struct{}{}, changes: map[string]Change{}}
	dir := m.nodes["/d"]
	var names []string
	for step := range 5000 {
		before := slices.Clone(names)
		names = slices.DeleteFunc(slices.Clone(names), func(string) bool { return random.IntN(8) == 0 })
		for range random.IntN(4) {
			if name := strconv.Itoa(random.IntN(20)); !slices.Contains(names, name) {
				names = slices.Insert(names, random.IntN(len(names)+1), name)
			}
		}
		if random.IntN(10) == 0 {
			random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		}
		if len(before) > 0 && random.IntN(4) == 0 { // as when its own watch has said that it has gone
			m.remove("/d/" + before[random.IntN(len(before))])
		}
		kept := maps.Clone(dir.children)
		m.setChildren("/d", session.Node{Children: names})
		if got, want := slices.Sorted(maps.Keys(dir.children)), slices.Sorted(slices.Values(names)); !slices.Equal(got, want) {
			t.Fatalf("step %d: after %v and %v the children are %v", step, before, names, got)
		}
		for name, child := range dir.children {
			if kept[name] != nil && kept[name] != child {
				t.Fatalf("step %d: %s stayed, but was dropped and added", step, name)
			}
		}
	}
}
