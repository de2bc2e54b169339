package recipes

import (
	"github.com/zookit/zookit/internal/core"
	"github.com/zookit/zookit/internal/session"
	"github.com/zookit/zookit/internal/zpath"
)

// Errors name the operation and its path. Test for these with errors.Is.
var (
	// ErrOutcomeUnknown means that a write may or may not have been applied: the
	// connection broke, or the context ended, after it was sent. It cannot land
	// behind a later call of the same session, so Sync and read to find out.
	ErrOutcomeUnknown = session.ErrOutcomeUnknown
	// ErrDisconnected means that a call gave up for want of a server, having changed nothing.
	ErrDisconnected = session.ErrDisconnected
	// ErrClosed means that the client was closed.
	ErrClosed = session.ErrClosed

	// ErrReleased means that a lease was given up by its holder.
	ErrReleased = core.ErrReleased
	// ErrLeaseLost means that a lease ended in any other way.
	ErrLeaseLost = core.ErrLeaseLost
)

// Refusals: nothing was changed.
var (
	ErrInvalidPath     = zpath.ErrInvalid           // refused before it was sent
	ErrTooLarge        = session.ErrTooLarge        // likewise; see WithMaxRequestSize
	ErrBadArguments    = session.ErrBadArguments    // such as options that exclude each other
	ErrNoNode          = session.ErrNoNode          // the node, or a new node's parent, is missing
	ErrNodeExists      = session.ErrNodeExists      // the path is taken
	ErrBadVersion      = session.ErrBadVersion      // the node was changed by someone else
	ErrNotEmpty        = session.ErrNotEmpty        // a node with children cannot be deleted
	ErrEphemeralParent = session.ErrEphemeralParent // an ephemeral node cannot have children
	ErrNoAuth          = session.ErrNoAuth          // the node's ACL does not allow it
	ErrInvalidACL      = session.ErrInvalidACL      // such as CreatorACL without a credential
	ErrAuthFailed      = session.ErrAuthFailed      // such as an unknown scheme
	ErrQuotaExceeded   = session.ErrQuotaExceeded   // a hard quota on the server
	ErrUnimplemented   = session.ErrUnimplemented   // such as TTL nodes where they are off
)
