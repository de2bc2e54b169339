package queue

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zookit/zookit/internal/session"
)

// view is what a Queue's consumers remember, so that a Take reads one bucket.
// All of it is a hint: the claim's transaction decides.
type view struct {
	lanes    sync.Map // path -> *listing
	stuck    sync.Map // path of a sealed bucket with nothing ready -> the *session.Watch on it
	claiming sync.Map // paths of the items that our goroutines are claiming just now
	shunned  sync.Map // path of an item that we cannot use -> its penalty

	front    atomic.Pointer[string] // the bucket in which an item was last found
	reserves atomic.Int32           // how many items behind the first a Take should try with it
}

// listing is a lane's buckets at one moment. Later ones can only come behind them.
type listing struct {
	buckets []string // sorted, and never changed in place
	open    string
	pzxid   int64
}

func newListing(lane session.Node) *listing {
	buckets := slices.DeleteFunc(lane.Children, func(name string) bool { return !isNumber(name) })
	slices.Sort(buckets)
	return &listing{buckets, number(lane.Stat.Version), lane.Stat.Pzxid}
}

func (v *view) listing(lane string) *listing {
	known, _ := v.lanes.Load(lane)
	l, _ := known.(*listing)
	return l
}

// forget drops a bucket that is gone, or bound to go.
func (v *view) forget(lane, bucket string) {
	known := v.listing(lane)
	if known == nil {
		return
	}
	rest := *known
	switch i, listed := slices.BinarySearch(known.buckets, bucket); {
	case !listed || bucket == known.open:
		return
	case i == 0:
		rest.buckets = known.buckets[1:]
	default:
		rest.buckets = slices.Concat(known.buckets[:i], known.buckets[i+1:])
	}
	v.lanes.CompareAndSwap(lane, known, &rest)
}

// stuckWatch returns the watch that says that nothing in the bucket has changed, if any.
func (v *view) stuckWatch(bucket string) *session.Watch {
	known, _ := v.stuck.Load(bucket)
	w, _ := known.(*session.Watch)
	return w
}

// markStuck remembers a bucket's watch until it fires.
func (v *view) markStuck(w *session.Watch) {
	if known, _ := v.stuck.Swap(w.Key.Path, w); known != w {
		w.Notify(v)
	}
}

// Fired makes the view a session.Listener.
func (v *view) Fired(w *session.Watch) { v.stuck.CompareAndDelete(w.Key.Path, w) }

// penalty is how long an item is passed over. No watch would tell us that it was mended.
type penalty struct {
	bucketAge int64
	until     time.Time
	length    time.Duration
}

func (v *view) penalty(c candidate) penalty {
	known, _ := v.shunned.Load(c.path)
	if p, _ := known.(penalty); p.bucketAge == c.bucketAge {
		return p
	}
	return penalty{}
}

func (v *view) shun(c candidate) {
	length := min(max(2*v.penalty(c).length, time.Second), 5*time.Minute)
	v.shunned.Store(c.path, penalty{c.bucketAge, time.Now().Add(length), length})
}
