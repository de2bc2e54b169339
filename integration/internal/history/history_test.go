package history

import (
	"errors"
	"slices"
	"testing"
)

func call(client string, began, ended Time, outcome Outcome) Call {
	return Call{client, began, ended, outcome}
}

// sound is a history with nothing wrong, and with each thing that only looks wrong.
func sound() *History {
	return &History{
		Accesses: []Access{
			0: {Call: call("a", 1, 2, Done), Verb: Create, Key: "k", Value: "v0"},
			1: {Call: call("a", 3, 6, Done), Verb: Set, Key: "k", Value: "v1", Version: 1},
			2: {Call: call("b", 4, 5, Done), Verb: Read, Key: "k", Value: "v0"},
			3: {Call: call("b", 7, 8, Refused), Verb: Swap, Key: "k", Value: "stale"},
			4: {Call: call("a", 9, 10, Unknown), Verb: Set, Key: "k", Value: "late"},
			5: {Call: call("b", 9, 10, Unknown), Verb: Swap, Key: "k", Value: "never", Expect: 1},
			6: {Call: call("b", 11, 12, Done), Verb: Swap, Key: "k", Value: "v2", Expect: 1, Version: 2},
			7: {Call: call("c", 20, 21, Done), Verb: Final, Key: "k", Value: "late", Version: 3},
			8: {Call: call("a", 13, 14, Unknown), Verb: Create, Key: "unmade", Value: "v0"},
		},
		Adds:  []Add{{call("a", 1, 2, Done), 1}, {call("b", 3, 4, Unknown), 0}, {call("a", 5, 6, Done), 3}, {call("b", 7, 8, Refused), 0}},
		Count: 3,
		Holds: []Hold{
			0: {Client: "a", Path: "rw", Limit: 1, Token: 10, From: 1, Until: 2},
			1: {Client: "b", Path: "rw", Limit: 1, Token: 12, From: 3, Until: 6, Shared: true},
			2: {Client: "c", Path: "rw", Limit: 1, Token: 11, From: 4, Until: 5, Shared: true},
			3: {Client: "a", Path: "rw", Limit: 1, Token: 13, From: 7, Until: 8},
			4: {Client: "a", Path: "permits", Limit: 2, Token: 21, From: 1, Until: 9},
			5: {Client: "b", Path: "permits", Limit: 2, Token: 20, From: 2, Until: 3},
			6: {Client: "c", Path: "permits", Limit: 2, Token: 22, From: 4, Until: 5},
			7: {Client: "b", Path: "rw", Limit: 1, Token: 14, From: 9, Until: 10},
		},
		Fenced: []Fenced{
			{Client: "b", Token: 2, Outcome: Done, Order: 2},
			{Client: "a", Token: 1, Outcome: Done, Order: 1},
			{Client: "a", Token: 1, Outcome: Refused, Thawed: true},
		},
		Puts: []Put{
			{call("a", 1, 2, Done), []string{"x", "y"}},
			{call("a", 3, 4, Unknown), []string{"z", "w"}},
			{call("a", 5, 6, Refused), []string{"refused"}},
		},
		Deliveries: []Delivery{
			{call("b", 3, 4, Refused), "x", "1"},
			{call("c", 5, 6, Done), "x", "1"},
			{call("b", 7, 8, Unknown), "y", "2"},
		},
		Sightings: []Sighting{
			0: {Client: "a", Recipe: "config", Key: "n", Version: 1},
			1: {Client: "a", Recipe: "config", Key: "n", Version: 3},
			2: {Client: "b", Recipe: "config", Key: "n", Version: 3},
			3: {Client: "a", Recipe: "cache", Key: "leaf", Version: 5},
			4: {Client: "a", Recipe: "cache", Key: "leaf", Gone: true},
			5: {Client: "b", Recipe: "cache", Key: "root", Version: 1},
			6: {Client: "a", Recipe: "cache", Key: "root", Version: 1},
		},
		Truth:    []Sighting{{Recipe: "config", Key: "n", Version: 3}, {Recipe: "cache", Key: "root", Version: 1}},
		Replicas: []Replica{{"/": "1"}, {"/": "1"}, {"/": "1"}},
	}
}

// doctored lists, for each checker, changes to the sound history that it must catch.
var doctored = map[string]map[string]func(*History){
	"linearizable": {
		"a stale read":                 func(h *History) { h.Accesses[2].Began, h.Accesses[2].Ended = 7, 8 },
		"a read from the future":       func(h *History) { h.Accesses[2].Value, h.Accesses[2].Version = "v2", 2 },
		"a swap wrongly refused":       func(h *History) { h.Accesses[3].Expect = 1 },
		"a swap wrongly granted":       func(h *History) { h.Accesses[6].Expect = 0 },
		"a refused write takes effect": func(h *History) { h.Accesses[7].Value = "stale" },
		"a write is applied twice":     func(h *History) { h.Accesses[7].Version = 4 },
	},
	"no write lost": {
		"the last is gone":        func(h *History) { h.Accesses[7].Value, h.Accesses[7].Version = "v1", 1 },
		"another has its version": func(h *History) { h.Accesses[6].Version = 1 },
		"the node is gone":        func(h *History) { h.Accesses = h.Accesses[:7] },
	},
	"counted once": {
		"one is lost":       func(h *History) { h.Count = 1 },
		"one counted twice": func(h *History) { h.Count = 4 },
		"two share a sum":   func(h *History) { h.Adds[2].Sum = 1 },
	},
	"one holder": {
		"two writers":              func(h *History) { h.Holds[3].Until = 9 },
		"a reader beside a writer": func(h *History) { h.Holds[0].Until = 3 },
		"a writer beside a reader": func(h *History) { h.Holds[2].Until = 7 },
		"a permit too many":        func(h *History) { h.Holds[5].Until = 4 },
	},
	"tokens rise": {
		"a writer repeats one":    func(h *History) { h.Holds[7].Token = 13 },
		"a reader below a writer": func(h *History) { h.Holds[2].Token = 9 },
		"a writer below a reader": func(h *History) { h.Holds[1].Token = 15 },
	},
	"fences hold": {
		"the thawed holder writes": func(h *History) { h.Fenced[2].Outcome = Done },
		"an old holder writes":     func(h *History) { h.Fenced[1].Order = 3 },
	},
	"queue delivers": {
		"an item is lost":         func(h *History) { h.Deliveries = h.Deliveries[:2] },
		"lost after a Nack":       func(h *History) { h.Deliveries[1].Outcome = Refused },
		"two Acks succeed":        func(h *History) { h.Deliveries[0].Outcome, h.Deliveries[0].Ended = Done, 6 },
		"back after its Ack":      func(h *History) { h.Deliveries[0].Began = 7 },
		"added twice":             func(h *History) { h.Deliveries[0].ID = "3" },
		"half a batch":            func(h *History) { deliver(h, "z") },
		"a refused Put is served": func(h *History) { deliver(h, "refused") },
		"an item is made up":      func(h *History) { deliver(h, "stranger") },
	},
	"never back": {
		"an older value": func(h *History) { h.Sightings[0].Version = 4 },
		"an older node after a deletion": func(h *History) {
			h.Sightings = append(h.Sightings, Sighting{Client: "a", Recipe: "cache", Key: "leaf", Version: 4})
		},
	},
	"ends at the truth": {
		"a missed change":   func(h *History) { h.Sightings[2].Version = 2 },
		"a missed deletion": func(h *History) { h.Sightings = slices.Delete(h.Sightings, 4, 5) },
		"a missed creation": func(h *History) { h.Sightings = h.Sightings[:6] },
		"a silent watcher":  func(h *History) { h.Sightings = slices.Delete(h.Sightings, 2, 3) },
	},
	"identical replicas": {
		"a node differs":  func(h *History) { h.Replicas[1]["/"] = "2" },
		"a node too many": func(h *History) { h.Replicas[2]["/extra"] = "1" },
	},
	"nothing left": {
		"a contender": func(h *History) { h.Leftovers = []string{"/lock/contender"} },
	},
}

func deliver(h *History, item string) {
	h.Deliveries = append(h.Deliveries, Delivery{call("b", 9, 10, Done), item, "9"})
}

func TestEachCheckerCanPassAndFail(t *testing.T) {
	for promise, check := range Checkers {
		t.Run(promise, func(t *testing.T) {
			if err := check(sound()); err != nil {
				t.Errorf("a sound history: %v", err)
			}
			if err := check(&History{}); !errors.Is(err, ErrTooLittle) {
				t.Errorf("an empty history: %v", err)
			}
			if len(doctored[promise]) == 0 {
				t.Error("no doctored history is meant for it")
			}
			for flaw, doctor := range doctored[promise] {
				h := sound()
				doctor(h)
				if err := check(h); err == nil || errors.Is(err, ErrTooLittle) {
					t.Errorf("%s: %v", flaw, err)
				}
			}
		})
	}
}
