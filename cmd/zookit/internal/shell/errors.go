package shell

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/recipes"
)

// Scripts match on the words of zkCli.sh, so they are kept to the letter.
type complaint string

func (c complaint) Error() string { return string(c) }

const (
	errNoCommand    = complaint("Command not found:")
	errNotConnected = complaint("Not connected")
)

var refusals = []struct {
	err   error
	words string
}{
	{recipes.ErrNoNode, "Node does not exist: "},
	{recipes.ErrNodeExists, "Node already exists: "},
	{recipes.ErrNotEmpty, "Node not empty: "},
	{recipes.ErrEphemeralParent, "Ephemerals cannot have children: "},
	{recipes.ErrBadVersion, "version No is not valid : "},
	{recipes.ErrNoAuth, "Insufficient permission : "},
	{recipes.ErrInvalidACL, "Acl is not valid : "},
	{recipes.ErrQuotaExceeded, "Quota has exceeded : "},
	{recipes.ErrUnimplemented, "KeeperErrorCode = Unimplemented for "},
}

// refusal words err as zkCli.sh would if it came from the node at path. Other errors stay as they are.
func refusal(err error, path string) error {
	for _, r := range refusals {
		if errors.Is(err, r.err) {
			return complaint(r.words + path)
		}
	}
	switch invalid := errors.Is(err, recipes.ErrInvalidPath); {
	case invalid && !strings.HasPrefix(path, "/"):
		return complaint("Path must start with / character")
	case invalid && strings.HasSuffix(path, "/"):
		return complaint("Path must not end with / character")
	case invalid:
		_, reason, _ := strings.Cut(err.Error(), recipes.ErrInvalidPath.Error()+": ")
		return complaint(fmt.Sprintf("Invalid path string %q: %s", path, reason))
	case errors.Is(err, recipes.ErrBadArguments):
		_, reason, _ := strings.Cut(err.Error(), recipes.ErrBadArguments.Error())
		return complaint("Arguments are not valid : " + path + reason)
	}
	return err
}

// sessionError is a failure to get a session, which no node is to blame for.
type sessionError struct{ error }

// explain gives every refusal the status 1, as zkCli.sh does.
func explain(err error, path string) (exit.Status, string) {
	if err == nil {
		return exit.OK, ""
	}
	if failed, ok := errors.AsType[sessionError](err); ok {
		err = failed.error
	} else {
		err = refusal(err, path)
	}
	status, advice := exit.Judge(err)
	switch {
	case errors.Is(err, errNoCommand):
		status = exit.NotFound
	case status > exit.Signalled:
		return status, "Interrupted"
	}
	return status, strings.TrimSpace(exit.Message(err) + "\n" + advice)
}

func isRefusal(err error) bool {
	_, is := errors.AsType[complaint](err)
	return is
}
