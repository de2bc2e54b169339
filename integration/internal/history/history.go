// Package history is what clients did and saw under faults, and the checkers
// that judge it. It knows nothing of servers or of the SDK.
//
// Every checker also fails on a history with too little in it to judge, so that
// a workload which stops recording cannot pass.
package history

import (
	"errors"
	"fmt"
	"time"
)

// Time is a reading of a monotonic clock that all processes of a run share.
type Time = time.Duration

// Outcome is how a call ended.
type Outcome string

// The three outcomes.
const (
	Done    Outcome = "done"
	Refused Outcome = "refused" // it changed nothing
	Unknown Outcome = "unknown" // it may take effect at any later time, or never
)

// Call is one use of the SDK.
type Call struct {
	Client       string
	Began, Ended Time
	Outcome      Outcome
}

// History is a run, or a piece of one.
type History struct {
	Accesses   []Access   `json:",omitempty"`
	Adds       []Add      `json:",omitempty"`
	Holds      []Hold     `json:",omitempty"`
	Fenced     []Fenced   `json:",omitempty"`
	Puts       []Put      `json:",omitempty"`
	Deliveries []Delivery `json:",omitempty"`
	Sightings  []Sighting `json:",omitempty"`
	Truth      []Sighting `json:",omitempty"` // what every watcher should end at
	Count      int64      `json:",omitempty"` // the counter's last value
	Leftovers  []string   `json:",omitempty"` // the recipes' nodes that outlasted their use
	Replicas   []Replica  `json:",omitempty"`
}

// Append adds what a client has recorded.
func (h *History) Append(more History) {
	h.Accesses = append(h.Accesses, more.Accesses...)
	h.Adds = append(h.Adds, more.Adds...)
	h.Holds = append(h.Holds, more.Holds...)
	h.Fenced = append(h.Fenced, more.Fenced...)
	h.Puts = append(h.Puts, more.Puts...)
	h.Deliveries = append(h.Deliveries, more.Deliveries...)
	h.Sightings = append(h.Sightings, more.Sightings...)
	h.Truth = append(h.Truth, more.Truth...)
}

func (h *History) String() string {
	unknown, lost := 0, 0
	for _, a := range h.Accesses {
		if a.Outcome == Unknown {
			unknown++
		}
	}
	for _, hold := range h.Holds {
		if hold.Lost {
			lost++
		}
	}
	return fmt.Sprintf("%d reads and writes (%d of unknown outcome), %d additions, %d leases (%d lost), %d fenced writes, %d puts, %d deliveries, %d sightings",
		len(h.Accesses), unknown, len(h.Adds), len(h.Holds), lost, len(h.Fenced), len(h.Puts), len(h.Deliveries), len(h.Sightings))
}

// Checkers are all the checkers, by the promise that each stands for.
var Checkers = map[string]func(*History) error{
	"linearizable":       Linearizable,
	"no write lost":      NoWriteLost,
	"counted once":       CountedOnce,
	"one holder":         OneHolder,
	"tokens rise":        TokensRise,
	"fences hold":        FencesHold,
	"queue delivers":     QueueDelivers,
	"never back":         NeverBack,
	"ends at the truth":  EndsAtTruth,
	"identical replicas": IdenticalReplicas,
	"nothing left":       NothingLeft,
}

// ErrTooLittle means that a history gives a checker nothing to judge.
var ErrTooLittle = errors.New("the history has too little in it")

// findings keeps the first few violations, since one fault may cause thousands.
type findings []error

func (f *findings) addf(format string, args ...any) {
	if len(*f) < 5 {
		*f = append(*f, fmt.Errorf(format, args...))
	}
}

func (f findings) verdict(judged bool) error {
	if len(f) == 0 && !judged {
		return ErrTooLittle
	}
	return errors.Join(f...)
}

func groupBy[T any](all []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, one := range all {
		groups[key(one)] = append(groups[key(one)], one)
	}
	return groups
}
