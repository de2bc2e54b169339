package recipecmd

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/rwlock"
)

type lockFlags struct {
	shared, writer bool
	owner          string
	timeout        patience
}

func lockCommand() *cobra.Command {
	var f lockFlags
	cmd := &cobra.Command{
		Use:   "lock [flags] PATH -- command [argument...]",
		Short: "Run a command under a lock",
		Long: `Wait for the lock at PATH, run the command, and exit with its status. The
command finds its fencing token in $ZOOKIT_FENCING_TOKEN.

If the lease is lost, the command's process group gets SIGTERM and then SIGKILL,
before a network fault can let anyone else in, and the status is 76. If the lock
is not had within --timeout, it is 75.`,
		Example: `  zookit lock /locks/migrate -- ./migrate.sh
  zookit lock --timeout 0 /locks/nightly -- make report   # skip it if it is running
  zookit lock --shared /locks/db -- pg_dump shop`,
	}
	cmd.Flags().BoolVar(&f.shared, "shared", false, "hold the lock beside others who hold it shared")
	cmd.Flags().BoolVar(&f.writer, "writer", false, "hold it alone, as the writer of Curator's read/write lock rather than as its mutex")
	cmd.Flags().Var(&f.timeout, "timeout", "give up waiting after this long; 0 tries once (default: wait)")
	cmd.Flags().StringVar(&f.owner, "owner", "", "a `label` that 'zookit inspect' shows before our host and process ID")
	cmd.MarkFlagsMutuallyExclusive("shared", "writer")
	return workCommand(cmd, 1, true, f.run)
}

func (f *lockFlags) run(ctx context.Context, w work) error {
	var contenders func(context.Context) ([]recipes.Contender, error)
	w.flags.Mute = func(warning string) bool { return isAboutMixing(warning) && allAreZookit(ctx, contenders) }
	if err := w.open(ctx); err != nil {
		return err
	}
	path, owner := w.args[0], strings.TrimSpace(f.owner+" "+thisProcess())
	mutex, rw := lock.New(w.client, path, lock.WithOwner(owner)), rwlock.New(w.client, path, rwlock.WithOwner(owner))
	wait, try, contenders := mutex.Lock, mutex.TryLock, mutex.Contenders
	if f.shared {
		wait, try, contenders = rw.RLock, rw.TryRLock, rw.Contenders
	} else if f.writer {
		wait, try, contenders = rw.Lock, rw.TryLock, rw.Contenders
	}

	slow := time.AfterFunc(time.Second, func() { w.note("waiting for %s; 'zookit inspect %[1]s' shows who holds it", path) })
	lease, err := waitFor(ctx, f.timeout, wait, try, lock.ErrHeld, "the lock "+path+" is held by another")
	if slow.Stop(); err != nil {
		return err
	}
	return w.under(ctx, lease)
}

func thisProcess() string {
	host, _ := os.Hostname() // the label is of use without it
	return fmt.Sprint(host, " pid ", os.Getpid())
}

// The SDK warns of readers and mutexes in one line, since in Curator they do not
// see each other. In zookit they do, and it is what --shared is for.

func isAboutMixing(warning string) bool { return strings.Contains(warning, "may not see ours") }

var zookitOwner = regexp.MustCompile(` pid \d+$`)

func allAreZookit(ctx context.Context, contenders func(context.Context) ([]recipes.Contender, error)) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	line, err := contenders(ctx)
	return err == nil && !slices.ContainsFunc(line, func(c recipes.Contender) bool { return !zookitOwner.MatchString(c.Owner) })
}
