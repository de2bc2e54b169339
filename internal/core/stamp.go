package core

import "github.com/zookit/zookit/internal/session"

// Stamp is an operation that succeeds once, so that of several transactions
// that carry it, at most one is applied. It is the next use of a receipt. Its
// borrower ends with one of Used, Unused and Spoilt.
type Stamp struct {
	receipts *Receipts
	slip     *receipt
}

// Lend returns a stamp for s, or nil if no receipt is spare.
func (r *Receipts) Lend(s *session.Session) *Stamp {
	if slip := r.takeSpare(s); slip != nil {
		return &Stamp{r, slip}
	}
	return nil
}

// Op is what the transactions carry.
func (st *Stamp) Op() session.Op { return st.receipts.stamp(st.slip)[0] }

// Used says that one of them was applied.
func (st *Stamp) Used() {
	st.slip.uses++
	st.receipts.keep(st.slip)
}

// Unused says that none was.
func (st *Stamp) Unused() { st.receipts.keep(st.slip) }

// Spoilt says that this is not known.
func (st *Stamp) Spoilt() { st.receipts.discard(st.slip) }
