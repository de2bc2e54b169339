package zab

import (
	"sort"

	"github.com/zookit/zookit/zkserver/internal/fifo"
)

// entryOverhead is about what an entry takes in memory besides its data.
const entryOverhead = 64

// history is the end of the log, in memory: all that is not yet committed, and
// some of what is. Followers are served from here alone, never from the disk.
type history struct {
	base    Entry // the entry before the first, without its data
	entries fifo.Queue[Entry]
}

// upTo returns how many entries are at or before z.
func (h *history) upTo(z Zxid) int {
	entries := h.entries.Items()
	// Within the last epoch a zxid is its own index.
	if behind := h.last().Zxid - z; behind >= 0 && behind < Zxid(len(entries)) {
		if i := len(entries) - 1 - int(behind); entries[i].Zxid == z {
			return i + 1
		}
	}
	return sort.Search(len(entries), func(i int) bool { return entries[i].Zxid > z })
}

// nth returns the last of the first n entries.
func (h *history) nth(n int) Entry {
	if n == 0 {
		return h.base
	}
	return h.entries.Items()[n-1]
}

func (h *history) last() Entry { return h.nth(h.entries.Len()) }

// floor returns the latest entry at or before z, or else the base.
func (h *history) floor(z Zxid) Entry { return h.nth(h.upTo(z)) }

// size returns the bytes taken by the entries after from, up to and including to.
func (h *history) size(from, to Zxid) int64 { return h.floor(to).end - h.floor(from).end }

// between returns the entries after from, up to and including to.
func (h *history) between(from, to Zxid) []Entry {
	return h.entries.Items()[h.upTo(from):h.upTo(to)]
}

func (h *history) append(e Entry) {
	e.end = h.last().end + entryOverhead + int64(len(e.Data))
	h.entries.Push(e)
}

func (h *history) truncate(z Zxid) { h.entries.Keep(h.upTo(z)) }

// forget drops the oldest entries, but none that ends after the given position.
func (h *history) forget(end int64) {
	entries, n := h.entries.Items(), 0
	for n < len(entries) && entries[n].end <= end {
		n++
	}
	h.base = h.nth(n)
	h.base.Data = nil
	h.entries.Drop(n)
}

// firstBytes returns as many entries as fit in limit, and at least one.
func firstBytes(entries []Entry, limit int64) []Entry {
	n := sort.Search(len(entries), func(i int) bool { return entries[i].end-entries[0].end > limit })
	return entries[:n]
}

// continues reports whether entries follow prev and each other without a gap.
func continues(prev Zxid, entries []Entry) bool {
	for _, e := range entries {
		if !e.Zxid.Follows(prev) {
			return false
		}
		prev = e.Zxid
	}
	return true
}
