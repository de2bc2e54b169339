package queue

import "time"

// ValidUntil is when the claim will end unless the ensemble confirms it again.
// It is the zero time once the claim has ended.
func (it *Item) ValidUntil() time.Time { return it.lease.ValidUntil() }
