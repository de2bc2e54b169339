//go:build unix

package lock_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
)

const pausedHolderEnv = "ZOOKIT_TEST_PAUSED_HOLDER"

func TestPausedHolderKnowsAtOnce(t *testing.T) {
	if servers := os.Getenv(pausedHolderEnv); servers != "" {
		holdAndPause(t, servers)
		return
	}
	Run(t, func(e *Env) {
		e.Put("/balance", "0")
		child := exec.CommandContext(e.Ctx, os.Args[0], "-test.run=^TestPausedHolderKnowsAtOnce$")
		child.Env = append(os.Environ(), pausedHolderEnv+"="+e.Server.Addr+e.Chroot)
		stdout, err := child.StdoutPipe()
		Must(e, err)
		thawed, err := child.StdinPipe()
		Must(e, err)
		Must(e, child.Start())
		lines := bufio.NewScanner(stdout)
		lines.Scan()
		Equal(e, lines.Text(), "holding")

		Must(e, child.Process.Signal(syscall.SIGSTOP))
		hold(e, e.Admin)
		Must(e, thawed.Close())
		Must(e, child.Process.Signal(syscall.SIGCONT))
		lines.Scan()
		Equal(e, lines.Text(), "lost: true, write refused: true")
		Equal(e, e.Data("/balance"), "0")
		for lines.Scan() {
			e.Log(lines.Text())
		}
		Must(e, child.Wait())
	})
}

func holdAndPause(t *testing.T, servers string) {
	c, err := recipes.Connect(t.Context(), servers, ShortSession())
	Must(t, err)
	defer c.Close()
	lease, err := lock.New(c, path).Lock(t.Context())
	Must(t, err)
	fmt.Println("holding")
	_, _ = os.Stdin.Read(make([]byte, 1))
	lost := errors.Is(lease.Err(), recipes.ErrLeaseLost)
	_, err = c.Txn(t.Context(), recipes.OpCheckLease(lease), recipes.OpSet("/balance", []byte("stale"), recipes.AnyVersion))
	fmt.Printf("lost: %t, write refused: %t\n", lost, errors.Is(err, recipes.ErrLeaseLost))
}
