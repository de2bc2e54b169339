package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
)

// The server's refusals. Package recipes documents them for users.
var (
	ErrNoNode          = errors.New("node does not exist")
	ErrNodeExists      = errors.New("node already exists")
	ErrBadVersion      = errors.New("node has another version")
	ErrNotEmpty        = errors.New("node has children")
	ErrEphemeralParent = errors.New("an ephemeral node cannot have children")
	ErrNoAuth          = errors.New("the node's ACL does not allow it")
	ErrInvalidACL      = errors.New("invalid ACL")
	ErrAuthFailed      = errors.New("the server refused the credentials")
	ErrBadArguments    = errors.New("bad arguments")
	ErrUnimplemented   = errors.New("the server does not offer this")
	ErrQuotaExceeded   = errors.New("quota exceeded")
)

var (
	// ErrTooLarge refuses a request that would make the server hang up.
	ErrTooLarge = errors.New("request too large")
	// ErrDisconnected means that the call changed nothing and may be repeated.
	ErrDisconnected = errors.New("not connected to a server")
	// ErrOutcomeUnknown means that a write may or may not have been applied.
	ErrOutcomeUnknown = errors.New("outcome unknown")

	// ErrExpired ends a session on the server's word, so its nodes are gone.
	ErrExpired = errors.New("session expired")
	// ErrAbandoned ends a session that the server may keep for one more timeout.
	ErrAbandoned = errors.New("session given up: no server answered within its timeout")
	// ErrClosed ends a session at its owner's wish.
	ErrClosed = errors.New("client closed")

	errReplyLost = fmt.Errorf("%w: the connection broke before the reply came", ErrOutcomeUnknown)
	// errUndecodable is how go-zookeeper reports a committed transaction that made a container.
	errUndecodable = zk.ErrAPIError
)

var refusals = map[error]error{
	zk.ErrNoNode:                  ErrNoNode,
	zk.ErrNodeExists:              ErrNodeExists,
	zk.ErrBadVersion:              ErrBadVersion,
	zk.ErrNotEmpty:                ErrNotEmpty,
	zk.ErrNoChildrenForEphemerals: ErrEphemeralParent,
	zk.ErrNoAuth:                  ErrNoAuth,
	zk.ErrInvalidACL:              ErrInvalidACL,
	zk.ErrAuthFailed:              ErrAuthFailed,
	zk.ErrBadArguments:            ErrBadArguments,
}

var losses = []error{zk.ErrConnectionClosed, zk.ErrClosing, zk.ErrSessionExpired, zk.ErrSessionMoved, zk.ErrShortBuffer}

// translate maps an error of go-zookeeper onto the three outcomes of a call.
func translate(err error, write bool) error {
	if err == nil {
		return nil
	}
	lost := ErrDisconnected
	if write {
		lost = errReplyLost
	}
	if refusal, ok := refusals[err]; ok {
		return refusal
	}
	switch {
	case errors.Is(err, zk.ErrNoServer):
		return ErrDisconnected
	case slices.Contains(losses, err):
		return lost
	}
	// Codes that go-zookeeper has no name for reach us only as text.
	switch err.Error() {
	case "unknown error: -4", "unknown error: -7", "unknown error: -127": // connection loss, timeout, throttled
		return lost
	case "unknown error: -6":
		return ErrUnimplemented
	case "unknown error: -124":
		return fmt.Errorf("%w: it requires SASL", ErrAuthFailed)
	case "unknown error: -125":
		return ErrQuotaExceeded
	}
	return err
}

// Interrupted reports whether err came from the connection and not from the server.
func Interrupted(err error) bool {
	return errors.Is(err, ErrDisconnected) || errors.Is(err, ErrOutcomeUnknown)
}

// LostRace reports whether a write was refused because its node had changed,
// come or gone since it was read.
func LostRace(err error) bool {
	return errors.Is(err, ErrBadVersion) || errors.Is(err, ErrNodeExists) || errors.Is(err, ErrNoNode)
}
