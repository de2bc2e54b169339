package recipecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

// InspectCommand returns zookit inspect.
func InspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [flags] PATH",
		Short: "Show who holds a lock or leads an election, since when, and who waits",
		Long: `Show the line at a lock, read/write lock, semaphore or election, including
contenders that use Curator or kazoo. SINCE is when each joined the line.`,
		Example: "  zookit inspect /locks/migrate\n  zookit inspect --json /leaders/scheduler | jq -r '.holders[0].owner'",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(ctx context.Context, in *invocation) error {
		in.flags.Mute = func(string) bool { return true } // they are for those who contend
		if err := in.dialBriefly(ctx); err != nil {
			return err
		}
		l, err := readLine(ctx, in.client, in.args[0])
		switch {
		case err != nil:
			return err
		case *asJSON:
			return display.JSON(in.OutOrStdout(), l)
		}
		return l.print(in.OutOrStdout(), time.Now())
	})
}

type line struct {
	Path    string      `json:"path"`
	Exists  bool        `json:"exists"`
	Limit   int         `json:"limit,omitempty"` // of a semaphore
	Holders []contender `json:"holders"`
	Waiters []contender `json:"waiters"`
}

type contender struct {
	Node      string    `json:"node"`
	Shared    bool      `json:"shared"`
	Owner     string    `json:"owner"`
	Token     int64     `json:"token,string,omitempty"`
	SessionID int64     `json:"session,string,omitempty"`
	Since     time.Time `json:"since,omitzero"`
}

func readLine(ctx context.Context, c *recipes.Client, at string) (l line, err error) {
	l.Path = at
	all, err := contendersAt(ctx, c, at)
	if err != nil {
		return l, err
	}
	holders := 1
	if len(all) == 0 {
		if l.Limit, all, err = readSemaphore(ctx, c, at); err != nil {
			return l, err
		}
		holders = l.Limit
		if i := slices.IndexFunc(all, func(c contender) bool { return path.Base(path.Dir(c.Node)) == "locks" }); i >= 0 {
			holders = min(holders, i)
		}
	}
	for holders < len(all) && all[0].Shared && all[holders].Shared {
		holders++
	}
	holders = min(holders, len(all))
	l.Holders, l.Waiters = append([]contender{}, all[:holders]...), append([]contender{}, all[holders:]...)
	l.Exists, _, err = c.Exists(ctx, at)
	return l, err
}

func contendersAt(ctx context.Context, c *recipes.Client, at string) (all []contender, _ error) {
	found, err := lock.New(c, at).Contenders(ctx)
	for _, one := range found {
		all = append(all, contender(one))
	}
	return all, err
}

// readSemaphore returns the line of permits and then the line behind it, in which
// the first waiter for a permit stands too. Curator stores no limit.
func readSemaphore(ctx context.Context, c *recipes.Client, at string) (limit int, all []contender, err error) {
	permits, permitsErr := contendersAt(ctx, c, path.Join(at, "leases"))
	if len(permits) == 0 && permitsErr == nil {
		if exists, _, err := c.Exists(ctx, path.Join(at, "limit")); !exists { // "locks" may be just a name
			return 0, nil, err
		}
	}
	behind, behindErr := contendersAt(ctx, c, path.Join(at, "locks"))
	stored, _, limitErr := c.Get(ctx, path.Join(at, "limit"))
	if limit, err = strconv.Atoi(strings.TrimSpace(string(stored))); err != nil || limit < 0 {
		limit = len(permits)
	}
	if errors.Is(limitErr, recipes.ErrNoNode) {
		limitErr = nil
	}
	if len(permits) > limit && len(behind) > 0 && behind[0].SessionID == permits[len(permits)-1].SessionID {
		behind = behind[1:]
	}
	return limit, append(permits, behind...), errors.Join(permitsErr, behindErr, limitErr)
}

func (l line) print(w io.Writer, now time.Time) error {
	if len(l.Holders)+len(l.Waiters) == 0 {
		remark := ""
		if !l.Exists {
			remark = ", and there is no such node"
		}
		_, err := fmt.Fprintf(w, "Nobody holds or waits for %s%s.\n", l.Path, remark)
		return err
	}
	rows := [][]string{{"STATE", "OWNER", "SINCE", "AGE", "TOKEN", "SESSION"}}
	for _, c := range l.Holders {
		rows = append(rows, c.row("holds", now))
	}
	for _, c := range l.Waiters {
		rows = append(rows, c.row("waits", now))
	}
	return display.Table(w, rows)
}

func (c contender) row(state string, now time.Time) []string {
	if c.Shared {
		state += " shared"
	}
	if c.Since.IsZero() {
		return []string{state, "(hidden by its ACL)", "", "", "", ""}
	}
	return []string{state, c.Owner, c.Since.Format(time.RFC3339), max(now.Sub(c.Since), 0).Truncate(time.Second).String(),
		strconv.FormatInt(c.Token, 10), fmt.Sprintf("%#x", uint64(c.SessionID))}
}
