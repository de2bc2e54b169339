package zab

import "time"

// journal gathers changes into writes. One write is under way at a time, and
// all that comes meanwhile shares the next: this is the group commit.
type journal struct {
	next     Write
	dirty    bool // whether next needs writing
	underWay Write
	started  ticket
	finished ticket
	since    time.Duration // when the latest write started
	durable  Zxid          // the end of the history on disk
	unsealed bool          // whether the latest write held transactions
}

// ticket numbers the writes.
type ticket uint64

// ticket returns the write that completes all changes made so far.
func (j *journal) ticket() ticket {
	if j.dirty {
		return j.started + 1
	}
	return j.started
}

func (j *journal) done(t ticket) bool { return j.finished >= t }
func (j *journal) busy() bool         { return j.started > j.finished }
func (j *journal) drained() bool      { return j.done(j.ticket()) }

func (j *journal) append(e Entry) {
	j.next.Entries = append(j.next.Entries, e)
	j.dirty = true
}

// start returns the next write, or nil if there is none or the disk is busy.
func (j *journal) start(now time.Duration, state State, committed Zxid) *Write {
	if !j.dirty || j.busy() {
		return nil
	}
	spare := j.underWay.Entries
	j.underWay = j.next
	j.underWay.State, j.underWay.Committed = state, committed
	j.next = Write{Prev: j.underWay.Last(), Entries: spare}
	j.dirty, j.unsealed, j.since = false, len(j.underWay.Entries) > 0, now
	j.started++
	return &j.underWay
}

func (j *journal) finish() {
	j.finished++
	j.durable = j.underWay.Last()
	clear(j.underWay.Entries)
	j.underWay = Write{Entries: j.underWay.Entries[:0]}
}

// sealIfIdle asks for an empty write after the last transactions. Only a later
// write shows that they were on disk, so that damage to them is not mistaken
// for a write torn by a power cut.
func (j *journal) sealIfIdle(now, idle time.Duration) {
	if j.unsealed && now-j.since >= idle {
		j.dirty = true
	}
}
