//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/zkserver/zktest"
)

func TestConfig(t *testing.T) {
	Run(t, func(e *Env) {
		u, link := client(e), zktest.NewLink(e, e.Server.Addr)
		u.start("config", "get", "/app/limit").exits(66).says("does not exist")
		u.start("config", "watch", "/app/limit").exits(66)
		u.ok("queue", "put", "/jobs", "a")
		u.start("config", "get", "/jobs").exits(66) // a recipe's directory holds no value
		watch := u.start("config", "watch", "/app/limit", "--default", "1", "--server", link.Addr()+e.Chroot)
		watch.says("^1\n$")
		u.ok("config", "set", "/app/limit", "2")
		watch.says("^1\n2\n$")
		link.Expire()
		u.typing("3\n").ok("config", "set", "--check-json", "/app/limit")
		watch.says("^1\n2\n3\n")
		watch.signal(syscall.SIGTERM).exits(0)

		const binary = "\ufeff\x00\xff\r\n "
		u.typing(binary).ok("config", "set", "/blob")
		Equal(e, []string{e.Data("/blob"), u.ok("config", "get", "/blob")}, []string{binary, binary})
	})
}

func TestABadValueLeavesTheOldOne(t *testing.T) {
	u, _ := alone(t)
	u.ok("config", "set", "/v", "a\nb")
	u.start("config", "set", "/v", "--check-json", "{oops}").exits(1).says("not JSON")
	u.start("config", "set", "/v").exits(64).says("standard input is empty")
	u.start("config", "set", "/v", "-").exits(64).says("give no value")
	u.start("config", "set", "/v", "two", "words").exits(64)
	u.typing(strings.Repeat("x", 2<<20)).start("config", "set", "/v").exits(1).says("too large")
	u.start("config", "watch", "--json", "/v").says(`^\{"data":"a\\nb"\}\n`)
}

func TestQueue(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		u.start("queue", "take", "/q", "--timeout", "0").exits(75).says("no item ready")
		waiting := u.start("queue", "take", "/q")
		u.ok("queue", "put", "/q", "first", "second")
		Equal(e, waiting.exits(0).output(), "first")
		u.typing("\ufeffa 1\r\n\r\nb").ok("queue", "put", "--lines", "/q")
		u.ok("queue", "put", "--priority", "9", "/q", "urgent")
		Equal(e, u.ok("queue", "len", "/q"), "4\n")

		report := `echo "$(cat) $ZOOKIT_ITEM_ATTEMPT"; `
		Equal(e, u.start(under(report+"exit 3", "queue", "take", "/q")...).exits(3).output(), "urgent 1\n")
		Equal(e, u.ok(under(report, "queue", "take", "/q")...), "urgent 2\n")
		u.start("queue", "take", "/q", "--max-attempts", "1", "--", "false").exits(1)
		for _, next := range [][2]string{{"/q/dead", "second"}, {"/q", "a 1"}, {"/q", "b"}} {
			Equal(e, u.ok("queue", "take", "--timeout", "0", next[0]), next[1])
		}
		u.start("queue", "take", "/q", "--timeout", "20ms").exits(75)
	})
}

func TestAnItemWhoseClaimIsLostComesBack(t *testing.T) {
	u, server := alone(t)
	link := server.Link()
	u.ok("queue", "put", "/q", strings.Repeat("x", 100_000)) // more than a pipe holds
	worker := u.start(under("echo working; "+idle, "queue", "take", "/q", "--server", link.Addr())...)
	worker.says("working")
	link.Expire()
	worker.exits(76)
	Equal(t, len(u.ok("queue", "take", "/q")), 100_000)
}

func TestRegisterAndServices(t *testing.T) {
	Run(t, func(e *Env) {
		u, link := client(e), zktest.NewLink(e, e.Server.Addr)
		watch := u.start("services", "orders", "--watch", "--json")
		watch.says(`^\[\]\n`)
		plain := u.start("register", "db", "[2001:db8::1]:5432")
		orders := u.start(under(`trap 'until [ -e go ]; do sleep 0.01; done; exit 5' TERM; echo "as $ZOOKIT_INSTANCE_ID"; `+idle,
			"register", "orders", "192.0.2.7:80", "--id", "o1", "--meta", "zones=a,b", "--server", link.Addr()+e.Chroot)...)
		orders.says("as o1")
		watch.says(`"hostPort":"192.0.2.7:80".*"metadata":\{"zones":"a,b"\}`)
		e.AwaitChildren("/services/db", 1)
		link.Expire()
		e.AwaitChildren("/services/orders", 1)
		u.start("services").exits(0).says(`METADATA\ndb +\[2001:db8::1\]:5432 +[-0-9a-f]{36} +2\S+ +-\norders +192.0.2.7:80 +o1 +2\S+ +zones=a,b\n$`)

		orders.signal(syscall.SIGTERM)
		e.AwaitChildren("/services/orders", 0)
		Equal(e, orders.running(), true)
		u.write("go", "")
		orders.exits(5)
		plain.signal(syscall.SIGINT).exits(0)
		Equal(e, u.ok("services", "--json"), "[]\n")
		u.start("register", "db", ":5432").exits(64).says("host:port")
	})
}
