package history

import (
	"cmp"
	"slices"
)

// Hold is a lease whose Err was nil at every moment from From to Until.
type Hold struct {
	Client      string
	Path        string
	Limit       int  // how many may hold at once, other than readers
	Shared      bool // it is a reader
	Token       int64
	From, Until Time
	Lost        bool // it ended before its holder released it
}

func (h *History) byPath() map[string][]Hold {
	lines := groupBy(h.Holds, func(hold Hold) string { return hold.Path })
	for _, holds := range lines {
		slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.From, b.From) })
	}
	return lines
}

// OneHolder checks that conflicting leases never had a nil Err at once.
func OneHolder(h *History) error {
	var found findings
	judged := false
	for _, holds := range h.byPath() {
		var inside []Hold
		for _, hold := range holds {
			inside = append(slices.DeleteFunc(inside, func(other Hold) bool { return other.Until < hold.From }), hold)
			if len(inside) > hold.Limit && slices.ContainsFunc(inside, func(one Hold) bool { return !one.Shared }) {
				found.addf("held at once: %+v", inside)
			}
			judged = judged || hold.Client != holds[0].Client
		}
	}
	return found.verdict(judged)
}

// TokensRise checks that each lease has a higher token than all the earlier ones
// that it conflicts with. No two permits of a semaphore conflict by themselves.
func TokensRise(h *History) error {
	var found findings
	judged := false
	for _, holds := range h.byPath() {
		var highest, highestAlone Hold
		for _, hold := range holds {
			rival := highest
			if hold.Shared {
				rival = highestAlone
			}
			if hold.Limit == 1 && rival.Token != 0 {
				if judged = true; hold.Token <= rival.Token {
					found.addf("%+v came after %+v", hold, rival)
				}
			}
			if hold.Token > highest.Token {
				highest = hold
			}
			if !hold.Shared {
				highestAlone = hold
			}
		}
	}
	return found.verdict(judged)
}

// Fenced is a write by the holder of a lock to a resource that checks its lease or token.
type Fenced struct {
	Client   string
	Resource string
	Token    int64
	Outcome  Outcome
	Order    int64 // in which the resource applied it, if it is Done
	// Thawed marks the write of a holder that was frozen until its successor had written.
	Thawed bool
}

// FencesHold checks that no resource took a write from a holder after one from
// its successor, and that each refused the thawed holders.
func FencesHold(h *History) error {
	var found findings
	judged := false
	for _, writes := range groupBy(h.Fenced, func(f Fenced) string { return f.Resource }) {
		slices.SortFunc(writes, func(a, b Fenced) int { return cmp.Compare(a.Order, b.Order) })
		var last Fenced
		for _, write := range writes {
			judged = judged || write.Thawed
			if write.Outcome != Done {
				continue
			}
			if write.Thawed || write.Token < last.Token {
				found.addf("%+v was taken after %+v", write, last)
			}
			last = write
		}
	}
	return found.verdict(judged)
}
