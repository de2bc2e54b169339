//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/zktest"
)

func (u user) fetch(method, url string) (status int, body string) {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), method, "http://"+url, nil)
	Must(u, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	Must(u, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(u, err)
	return response.StatusCode, string(text)
}

func (u user) expectHTTP(url string, status int, lines ...string) {
	u.Helper()
	got, body := u.fetch(http.MethodGet, url)
	for _, line := range lines {
		if got != status || !strings.Contains("\n"+body, "\n"+line+"\n") {
			u.Fatalf("%s: got %d, want %d and the line %q:\n%s", url, got, status, line, body)
		}
	}
}

func TestStatusAndTheHTTPPortOfAServerThatStandsAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	addr := u.configure()
	_, port, _ := net.SplitHostPort(addr)
	u.start("status").exits(1).says("It is probably not running")

	server := u.start("serve", "--http", "0")
	web := server.says(`http=(127\.0\.0\.1:\d+)`)
	u.eventually("it is ready", func() bool { status, _ := u.fetch(http.MethodGet, web+"/readyz"); return status == http.StatusOK })
	Equal(t, u.ok("status"), "Using config: "+u.path("conf/zoo.cfg")+
		"\nClient port found: "+port+". Client address: 127.0.0.1. Client SSL: false.\nMode: standalone\n")
	u.expectHTTP(web+"/healthz", http.StatusOK, "ok")
	u.expectHTTP(web+"/readyz", http.StatusOK, "standalone")
	u.expectHTTP(web+"/metrics", http.StatusOK, "zookit_server_serving 1", "zookit_server_nodes 4", "zookit_server_sessions 0",
		`zookit_server_mode{mode="standalone"} 1`, `zookit_server_mode{mode="leader"} 0`, "# TYPE go_goroutines gauge")
	u.typing("create /a\ncreate /b").ok("cli", "-server", addr)
	_, metrics := u.fetch(http.MethodGet, web+"/metrics")
	for _, total := range []string{"packets_received", "packets_sent", "sampled_writes", "sampled_write_time_seconds"} {
		if !regexp.MustCompile(`\nzookit_server_` + total + `_total [0.]*[1-9]`).MatchString(metrics) {
			t.Fatalf("%s has not risen:\n%s", total, metrics)
		}
	}

	server.signal(syscall.SIGSTOP)
	u.eventually("a frozen server fails the check", func() bool {
		check := u.start("status", "--timeout", "100ms")
		<-check.done
		return check.cmd.ProcessState.ExitCode() == 1
	})
	server.signal(syscall.SIGCONT).signal(syscall.SIGTERM).exits(0)
}

func TestAMemberWithoutAMajorityIsHealthyButNotReady(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ZOOKIT_HTTP=127.0.0.1:0")
	absent, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer absent.Close()
	addr := u.configure(fmt.Sprintf("server.1=127.0.0.1:%d:1", apachetest.FreePort()), fmt.Sprintf("server.2=%s:1", absent.Addr()))
	u.write("data/myid", "1")
	server := u.start("serve")
	web := server.says(`http=(\S+)`)
	server.says("msg=starting")
	u.expectHTTP(web+"/healthz", http.StatusOK, "ok")
	u.expectHTTP(web+"/readyz", http.StatusServiceUnavailable, "not serving")
	u.expectHTTP(web+"/metrics", http.StatusOK, "zookit_server_serving 0")
	u.start("status").exits(1).says("running but not serving")
	u.start("status", "--server", addr).exits(1).says(addr + " +not serving")
}

func TestStatusOfAnEnsemble(t *testing.T) {
	t.Parallel()
	u, cluster := newUser(t), zktest.Ensemble(t, 3, func(cfg *zkserver.Config) { cfg.SyncLimit = 400 })
	leader := cluster.Leader()
	table := u.ok("status", "--server", cluster.Addr())
	if !regexp.MustCompile(`^SERVER +MODE +ZXID +LAG +NODES +CONNECTIONS\n(127\S+ +(leader|follower) +0x\w+ +0 +4 +0\n){3}$`).MatchString(table) {
		t.Fatal(table)
	}
	cluster.Stop((leader + 1) % 3)
	var reports []struct{ Server, Mode, Error string }
	Must(t, json.Unmarshal([]byte(u.start("status", "--json", "--server", cluster.Addr()).exits(1).stdout.String()), &reports))
	Equal(t, []any{reports[leader].Mode, reports[(leader+1)%3].Error != "", reports[(leader+2)%3].Mode}, []any{"leader", true, "follower"})
}

func TestStatusOfEachKindOfServer(t *testing.T) {
	Run(t, func(e *Env) {
		newUser(e.T).start("status", "--server", e.Server.Addr+"/chroot").exits(0).says(`(standalone|leader) +0x[1-9a-f]`)
	})
}
