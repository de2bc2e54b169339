package recipes

import (
	"context"
	"time"

	"github.com/zookit/zookit/internal/core"
)

// Lease is a held lock or leadership.
//
// On any network fault it ends before anyone else can be granted it, with no
// help from the server. It ends promptly, but not in advance, if its node is
// deleted or its session is closed from outside. And a process can always be
// paused between looking at its lease and acting. So have whatever the lease
// guards check its [Lease.Token], or use [OpCheckLease] for data in ZooKeeper.
type Lease core.Lease

func (l *Lease) core() *core.Lease { return (*core.Lease)(l) }

// Context ends when the lease does. Its cause matches [ErrReleased] or
// [ErrLeaseLost], and after the client's Close also [ErrClosed].
func (l *Lease) Context() context.Context { return l.core().Context() }

// Token is the fencing token: it is higher than that of every earlier
// conflicting grant in the ensemble's history. A guarded resource should refuse
// a token lower than the highest that it has seen.
func (l *Lease) Token() int64 { return l.core().Claim().Token }

// Err is nil while the lease is held, and then the cause of its context. It
// reads the clocks itself, so it is right just after a pause or a suspend.
func (l *Lease) Err() error { return l.core().Err() }

// ValidUntil is when the lease will end unless the ensemble confirms it again.
// It is the zero time once the lease has ended.
func (l *Lease) ValidUntil() time.Time { return l.core().ValidUntil() }

// Release ends the lease and removes its node. It takes effect even if ctx has
// ended or no server can be reached; ctx bounds only the wait. A second call
// changes nothing, and releasing a lost lease is no error.
func (l *Lease) Release(ctx context.Context) (err error) {
	ctx, call := l.core().Client().Begin(ctx, "Release", l.core().Claim().Nodes[0])
	defer call.End(&err)
	return l.core().Release(ctx)
}

// Contender is one who holds a lock or waits for it. Of one whose ACL hides it
// from us, only Node and Shared are set.
type Contender struct {
	Node      string // its path
	Shared    bool   // it is a reader
	Owner     string // its node's data
	Token     int64  // that its lease has or will have; a downgraded reader's lease has a lower one
	SessionID int64
	Since     time.Time // when it joined the line
}
