//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/zkserver/zktest"
)

const (
	// idle lets a trap run, and ends with the test's directory if all else fails.
	idle = `while [ -d "$HOME" ]; do sleep 0.02; done`
	hold = `echo "token $ZOOKIT_FENCING_TOKEN"; ` + idle
	// stubborn leaves the writing to a grandchild, and neither heeds SIGTERM.
	stubborn = `trap '' TERM; (while echo old >> "$HOME/log"; do sleep 0.01; done) & echo "token $ZOOKIT_FENCING_TOKEN"; wait`
	// successor leaves time for a predecessor that still runs to show in the log.
	successor = `echo new >> log; sleep 0.2; echo new >> log; echo "token $ZOOKIT_FENCING_TOKEN"`
)

func under(script string, args ...string) []string { return append(args, "--", "sh", "-c", script) }

func (p *process) token() int64 {
	p.Helper()
	token, err := strconv.ParseInt(p.says(`token (\d+)\n`), 10, 64)
	Must(p, err)
	return token
}

func TestLockRunsOneCommandAtATimeWithRisingTokens(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		var all []*process
		for i := range 4 {
			all = append(all, u.start(under(fmt.Sprint(
				`mkdir inside || exit 99; echo $ZOOKIT_FENCING_TOKEN >> tokens; sleep 0.05; rmdir inside; echo $ZOOKIT_PATH; exit `, i), "lock", "/a/b")...))
		}
		for i, p := range all {
			Equal(e, p.exits(i).output(), "/a/b\n")
		}
		var a, b, c, d int64
		if _, err := fmt.Sscan(u.read("tokens"), &a, &b, &c, &d); err != nil || a <= 0 || a >= b || b >= c || c >= d {
			e.Fatalf("the tokens are %q", u.read("tokens"))
		}
		Equal(e, len(e.Children("/a/b")), 0)
	})
}

func TestSharedHoldersWaitersAndInspect(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		Equal(e, u.ok("inspect", "/l"), "Nobody holds or waits for /l, and there is no such node.\n")
		var all []*process
		for i, flag := range []string{"--shared", "--shared", "--owner=job", "--shared", "--writer"} {
			all = append(all, u.start(under(hold, "lock", "/l", flag)...))
			e.AwaitChildren("/l", i+1)
		}
		want := `^STATE +OWNER +SINCE +AGE +TOKEN +SESSION\n`
		for i, row := range []string{"holds shared +read", "holds shared +read", "waits +job", "waits shared +read", "waits +write"} {
			want += fmt.Sprintf(`%s \S+ pid %d +2\S+Z +\w+s +\d+ +0x\w+\n`, row, all[i].cmd.Process.Pid)
		}
		u.start("inspect", "/l").exits(0).says(want + "$")
		var line struct {
			Holders []struct {
				Token int64 `json:",string"`
			}
		}
		Must(e, json.Unmarshal([]byte(u.ok("inspect", "--json", "/l")), &line))
		Equal(e, []int64{line.Holders[0].Token, line.Holders[1].Token}, []int64{all[0].token(), all[1].token()})

		u.start("lock", "/l", "--timeout", "0", "--", "true").exits(75).says("^zookit: the lock /l is held by another\n$")
		u.start("lock", "/l", "--timeout", "50ms", "--shared", "--", "true").exits(75).says("after 50ms")
		Equal(e, all[4].signal(syscall.SIGINT).exits(130).output(), "")
		for _, p := range all[:4] {
			p.token()
			Equal(e, p.signal(syscall.SIGTERM).exits(143).stderr.String(), "")
		}
		Equal(e, len(e.Children("/l")), 0)
	})
}

func TestAForeignContenderThatMayNotSeeUsIsReported(t *testing.T) {
	u, _ := alone(t)
	u.typing("create /l\ncreate -s /l/x-lock- 192.0.2.7").ok("cli")
	u.start("lock", "/l", "--shared", "--timeout", "0", "--", "true").exits(75).says("may not see ours")
}

func TestInspectASemaphore(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		for i, owner := range []string{"a", "b", "c", "d"} {
			semaphore := lock.NewSemaphore(e.Client(), "/s", 2, lock.WithOwner(owner))
			Go(e, func() (*recipes.Lease, error) { return semaphore.Acquire(e.Ctx) })
			e.AwaitChildren("/s/leases", min(i+1, 3))
			e.AwaitChildren("/s/locks", max(i-1, 0))
		}
		u.start("inspect", "/s").exits(0).says(`SESSION\nholds +a .*\nholds +b .*\nwaits +c .*\nwaits +d .*\n$`)
	})
}

// succeed strikes a stubborn holder, and checks that it has stopped before the next begins.
func succeed(e *Env, strike func(*process, *zktest.Link)) *process {
	u, link := client(e), zktest.NewLink(e, e.Server.Addr)
	first := u.start(under(stubborn, "lock", "/l", "--server", link.Addr()+e.Chroot, "--session-timeout=6s", "--grace=900ms")...)
	first.token()
	second := u.start(under(successor, "lock", "/l")...)
	e.AwaitChildren("/l", 2)
	u.eventually("the first writes", func() bool { return u.read("log") != "" })
	strike(first, link)
	Equal(e, second.exits(0).token() > first.token(), true)
	if log := u.read("log"); !regexp.MustCompile(`^(old\n)+new\nnew\n$`).MatchString(log) {
		e.Fatalf("both ran at once: %q", log)
	}
	return first
}

func TestACommandThatIsCutOffIsKilledBeforeTheLockPasses(t *testing.T) {
	Run(t, func(e *Env) {
		succeed(e, func(_ *process, link *zktest.Link) { link.Cut() }).exits(76).says("stopped sh: lease lost")
	})
}

func TestTheCommandDoesNotOutliveAKilledZookit(t *testing.T) {
	Run(t, func(e *Env) { succeed(e, func(p *process, _ *zktest.Link) { p.signal(syscall.SIGKILL) }) })
}

func TestTheCommandDoesNotOutliveTheLeaseOfAFrozenZookit(t *testing.T) {
	Run(t, func(e *Env) {
		succeed(e, func(p *process, _ *zktest.Link) { p.signal(syscall.SIGSTOP) }).signal(syscall.SIGCONT).exits(76)
	})
}

func TestWhatACommandLeavesRunningIsStoppedBeforeTheRelease(t *testing.T) {
	u, _ := alone(t)
	u.ok(under(`(trap 'echo tidied >> log; exit' TERM; touch ready; `+idle+`) & until [ -e ready ]; do sleep 0.01; done`,
		"lock", "/l", "--session-timeout=8s", "--grace=2s")...)
	Equal(t, u.read("log"), "tidied\n")
}

func TestACommandOutlivesASessionTimeoutAndADroppedConnection(t *testing.T) {
	u, server := alone(t)
	link := server.Link()
	p := u.start(under("echo began; sleep 5; exit 3", "lock", "/l", "--server", link.Addr(), "--session-timeout=4s")...)
	p.says("began")
	link.Drop()
	p.exits(3)
}

func TestTheLockIsHeldWhileACommandWindsDown(t *testing.T) {
	u, _ := alone(t)
	p := u.start(under(`trap 'echo winding; until [ -e go ]; do sleep 0.01; done; exit 7' TERM; `+hold, "lock", "/l")...)
	p.token()
	p.signal(syscall.SIGTERM).says("winding")
	u.start("lock", "/l", "--timeout=0", "--", "true").exits(75)
	u.write("go", "")
	p.exits(7)
	Equal(t, u.typing("piped").ok("lock", "/l", "--timeout=0", "--", "cat"), "piped")
}

func TestLockTellsItsOwnFailuresFromTheCommands(t *testing.T) {
	u, _ := alone(t)
	u.write("plain", "")
	u.typing("create /private x world:anyone:r\ncreate /dir").ok("cli")
	for _, c := range []struct {
		args, says string
		status     int
	}{
		{"/l true", "usage: zookit lock", 64},
		{"/l ls -l", "go after --", 64},
		{"/l --", "usage", 64},
		{"l -- true", "start with a slash", 64},
		{"/l --timeout 5 -- true", "such as 30s", 64},
		{"/l --grace 10s -- true", "quarter of --session-timeout", 64},
		{"/l --shared --writer -- true", "shared", 64},
		{"/l --connect-timeout 50ms --server " + muteServer(t) + " -- true", "no session", 69},
		{"/private -- true", "--auth-file", 77},
		{"/l --auth-file none -- true", "no such file", 125},
		{"/l -- ./plain", "permission denied", 126},
		{"/l -- no-such-program", "not found", 127},
	} {
		u.start(append([]string{"lock"}, strings.Fields(c.args)...)...).exits(c.status).says(c.says)
	}
	u.start(under("kill -9 $$", "lock", "/l")...).exits(137)
}

func TestElectStandsAgainAfterALoss(t *testing.T) {
	Run(t, func(e *Env) {
		u, link := client(e), zktest.NewLink(e, e.Server.Addr)
		first := u.start(under(`trap 'echo stepping down; exit' TERM; `+hold, "elect", "/e", "--id", "one", "--server", link.Addr()+e.Chroot)...)
		first.token()
		second := u.start(under(hold, "elect", "/e", "--id", "two", "--once")...)
		e.AwaitChildren("/e", 2)
		u.start("inspect", "/e").exits(0).says(`holds +one .*\nwaits +two `)
		Equal(e, second.output(), "")

		link.Expire()
		Equal(e, second.token() > first.token(), true)
		first.says("(?s)stepping down.*standing again")
		e.AwaitChildren("/e", 2)
		contenders, err := lock.New(e.Admin, "/e").Contenders(e.Ctx)
		Must(e, err)
		Must(e, e.Admin.Delete(e.Ctx, contenders[0].Node, recipes.AnyVersion))
		second.exits(76).says("its node was deleted")
		first.says(fmt.Sprint("token ", contenders[1].Token))
		first.signal(syscall.SIGINT).exits(130)
		u.start(under("exit 76", "elect", "/e")...).exits(76)
	})
}
