// Package exit decides how the program ends: with which status, and with what advice.
package exit

import (
	"errors"
	"fmt"

	"github.com/zookit/zookit/recipes"
)

// Status is an exit status. As an error it ends the program without a message.
type Status int

// The statuses are a promise to scripts. Most lie in the range of sysexits.h,
// clear of what a command under a lock is likely to return.
const (
	OK             Status = 0
	Failed         Status = 1
	Usage          Status = 64
	NoNode         Status = 66
	Unreachable    Status = 69
	OutcomeUnknown Status = 74
	TimedOut       Status = 75
	LeaseLost      Status = 76
	Denied         Status = 77
	NotRun         Status = 125 // in place of Failed, where that could be a command's own status
	CannotExecute  Status = 126
	NotFound       Status = 127
	Signalled      Status = 128 // plus the signal's number
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Errorf returns an error that ends the program with s.
func (s Status) Errorf(format string, args ...any) error {
	return &failure{fmt.Errorf(format, args...), s}
}

type failure struct {
	error
	status Status
}

func (f *failure) Unwrap() error { return f.error }

// causes is in order of precedence, as one error may match several.
var causes = []struct {
	err    error
	status Status
	advice string
}{
	{recipes.ErrOutcomeUnknown, OutcomeUnknown, "The write may have been applied. Look before you repeat it."},
	{recipes.ErrLeaseLost, LeaseLost, "To outlast longer outages, raise --session-timeout."},
	{recipes.ErrDisconnected, Unreachable, "Name the servers with --server or ZOOKIT_SERVER, and check them with 'zookit status --server'."},
	{recipes.ErrNoAuth, Denied, "Give user:password in a file named by --auth-file, or in ZOOKIT_AUTH."},
	{recipes.ErrAuthFailed, Denied, ""},
	{recipes.ErrNoNode, NoNode, "'zookit cli tree /' shows what is there."},
	{recipes.ErrInvalidPath, Usage, ""},
	{recipes.ErrBadArguments, Usage, ""},
	{recipes.ErrTooLarge, Failed, "A request holds about 1 MiB. Keep larger data elsewhere, and its address here."},
}

// Judge returns the status for err, and what the user can do about it, if anything.
func Judge(err error) (status Status, advice string) {
	if err == nil {
		return OK, ""
	}
	status = Failed
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			status, advice = cause.status, cause.advice
			break
		}
	}
	if chosen, ok := errors.AsType[*failure](err); ok {
		return chosen.status, advice
	}
	if bare, ok := errors.AsType[Status](err); ok && status != OutcomeUnknown {
		return bare, ""
	}
	return status, advice
}

// OrNil returns s as an error, or nil if it is OK.
func (s Status) OrNil() error {
	if s == OK {
		return nil
	}
	return s
}
