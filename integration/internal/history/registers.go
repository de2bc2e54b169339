package history

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// Verb is what an access asks for.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Set    Verb = "set"
	Swap   Verb = "swap"  // a set that expects a version
	Read   Verb = "read"  // sync, then get
	Final  Verb = "final" // a read once all is over
)

// Missing is the version of a node that is not there.
const Missing = -1

// Access is a read or write of a node. It is Refused only if the servers said
// so because of the node's state; calls that never got that far are left out.
type Access struct {
	Call
	Verb    Verb
	Key     string
	Value   string // written or read; no two writes have the same
	Expect  int32  // of a Swap
	Version int32  // after the access, if it is Done
}

type register struct {
	value   string
	version int32
	over    bool // the final read has been
}

func (r register) step(a Access) (possible bool, next register) {
	var applies bool
	switch a.Verb {
	case Read, Final:
		return r.value == a.Value && r.version == a.Version, register{r.value, r.version, r.over || a.Verb == Final}
	case Create:
		applies = r.version == Missing
	case Set:
		applies = r.version != Missing
	case Swap:
		applies = r.version == a.Expect
	}
	next = register{a.Value, r.version + 1, r.over}
	switch {
	case a.Outcome == Refused:
		return !applies, r
	case a.Outcome == Done:
		return applies && a.Version == next.version, next
	case r.over:
		return true, r // this is where a write goes that never took effect
	}
	return applies, next
}

// model is a register that spares the search some dead ends, of which writes of
// unknown outcome make exponentially many: a version that was seen with one value
// can have had no other, nor that value another version.
func model(accesses []Access) porcupine.Model {
	values, versions := map[int32]string{}, map[string]int32{}
	for _, a := range accesses {
		if a.Outcome == Done {
			values[a.Version], versions[a.Value] = a.Value, a.Version
		}
	}
	return porcupine.Model{
		Init: func() any { return register{version: Missing} },
		Step: func(state, access, _ any) (bool, any) {
			possible, next := state.(register).step(access.(Access))
			value, versionSeen := values[next.version]
			version, valueSeen := versions[next.value]
			return possible && (!versionSeen || value == next.value) && (!valueSeen || version == next.version), next
		},
	}
}

// byKey returns each node's accesses, and its final read, which is among them.
func (h *History) byKey() iter.Seq2[[]Access, Access] {
	return func(yield func([]Access, Access) bool) {
		for key, accesses := range groupBy(h.Accesses, func(a Access) string { return a.Key }) {
			if !slices.ContainsFunc(accesses, isFinal) {
				accesses = append(accesses, Access{Call: Call{Began: never, Ended: never, Outcome: Done}, Verb: Final, Key: key, Version: Missing})
			}
			if !yield(accesses, accesses[slices.IndexFunc(accesses, isFinal)]) {
				return
			}
		}
	}
}

const never = math.MaxInt64

func isFinal(a Access) bool { return a.Verb == Final }

// Linearizable checks that each node's accesses fit one order that agrees with real time.
func Linearizable(h *History) error {
	var found findings
	for accesses, final := range h.byKey() {
		ops := make([]porcupine.Operation, len(accesses))
		for i, a := range accesses {
			ops[i] = porcupine.Operation{Input: a, Call: int64(a.Began), Return: int64(a.Ended)}
			if a.Outcome == Unknown {
				ops[i].Return = never
			}
		}
		if result := porcupine.CheckOperationsTimeout(model(accesses), ops, time.Minute); result != porcupine.Ok {
			found.addf("no order was found for the %d accesses of %s: %s", len(ops), final.Key, result)
		}
	}
	return found.verdict(len(h.Accesses) > 0)
}

// NoWriteLost checks that each node ends at or past every acknowledged write,
// and that no other write was given the same version.
func NoWriteLost(h *History) error {
	var found findings
	judged := false
	for accesses, final := range h.byKey() {
		values := map[int32]string{final.Version: final.Value}
		for _, a := range accesses {
			if a.Outcome != Done || a.Verb == Read || a.Verb == Final {
				continue
			}
			if other, taken := values[a.Version]; a.Version > final.Version || taken && other != a.Value {
				found.addf("%+v is lost: the node ends at version %d", a, final.Version)
			}
			values[a.Version], judged = a.Value, true
		}
	}
	return found.verdict(judged)
}

// Add is an addition of one to the counter.
type Add struct {
	Call
	Sum int64
}

// CountedOnce checks that the counter lost no addition and applied none twice.
func CountedOnce(h *History) error {
	var found findings
	var done, unknown int64
	sums := map[int64]bool{}
	for _, add := range h.Adds {
		switch add.Outcome {
		case Done:
			if sums[add.Sum] {
				found.addf("two additions returned %d", add.Sum)
			}
			sums[add.Sum] = true
			done++
		case Unknown:
			unknown++
		}
	}
	if h.Count < done || h.Count > done+unknown {
		found.addf("the counter ends at %d, after %d additions and %d of unknown outcome", h.Count, done, unknown)
	}
	return found.verdict(done > 0)
}
