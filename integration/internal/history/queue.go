package history

// Put is a batch of items, each with data that no other has.
type Put struct {
	Call
	Items []string
}

// Delivery is a Take, and the outcome of its Ack. A Nack counts as Refused.
type Delivery struct {
	Call
	Item, ID string
}

// QueueDelivers checks, on a queue that has been drained, that no item was lost,
// made up, added twice or acknowledged twice, and that batches came whole.
func QueueDelivers(h *History) error {
	var found findings
	deliveries := groupBy(h.Deliveries, func(d Delivery) string { return d.Item })
	judged := len(deliveries) > 0
	for _, put := range h.Puts {
		added := put.Outcome == Done
		for _, item := range put.Items {
			added = added || len(deliveries[item]) > 0
		}
		if added && put.Outcome == Refused {
			found.addf("%+v was delivered", put)
		}
		for _, item := range put.Items {
			if added {
				found.checkItem(item, deliveries[item])
			}
			delete(deliveries, item)
		}
	}
	for item := range deliveries {
		found.addf("%s was delivered but never put", item)
	}
	return found.verdict(judged)
}

func (f *findings) checkItem(item string, deliveries []Delivery) {
	acks := groupBy(deliveries, func(d Delivery) string { return string(d.Outcome) })
	done := acks[string(Done)]
	switch {
	case len(done) > 1:
		f.addf("%s was acknowledged twice: %+v", item, done)
	case len(done)+len(acks[string(Unknown)]) == 0:
		f.addf("%s is lost: %+v", item, deliveries)
	}
	for _, d := range deliveries {
		if d.ID != deliveries[0].ID {
			f.addf("%s was added twice: %+v", item, deliveries)
		}
		if len(done) > 0 && d.Began > done[0].Ended {
			f.addf("%s came back after its Ack: %+v", item, deliveries)
		}
	}
}
