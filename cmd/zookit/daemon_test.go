//go:build unix

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
)

// operator has conf/zoo.cfg, and whatever they start is stopped with the test.
func operator(t *testing.T, config ...string) user {
	u := newUser(t)
	u = u.with("ZOOKIT_SERVER=" + u.configure(config...))
	t.Cleanup(func() {
		stop := exec.Command(program, "stop")
		stop.Dir = u.dir
		if output, err := stop.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	return u
}

func TestStartStatusRestartAndStop(t *testing.T) {
	t.Parallel()
	u, web := operator(t), strconv.Itoa(apachetest.FreePort())
	const preamble = `^Using config: /\S+/conf/zoo.cfg\nClient port found: \d+\. Client address: 127.0.0.1. Client SSL: false.\n`
	u.start("stop").exits(0).says(preamble + "Stopping zookit ... no zookit to stop")
	pid := u.start("start", "--http", web).exits(0).says(preamble + `Starting zookit ... STARTED\nProcess (\d+) logs to /\S+/data/zookit.log\n$`)
	u.start("status").exits(0).says(preamble + "Mode: standalone\n$")
	u.ok("config", "set", "/a", "kept")
	u.start("start").exits(1).says("already running as process " + pid)

	u.start("restart").exits(0).says("STOPPED\nStarting zookit ... STARTED")
	u.expectHTTP("127.0.0.1:"+web+"/readyz", http.StatusOK, "standalone")
	Equal(t, u.ok("config", "get", "/a"), "kept")

	u.write("bad.cfg", u.read("conf/zoo.cfg")+"\ntickTime=fast")
	u.start("restart", "bad.cfg").exits(1).says("tickTime=fast")
	u.ok("status", "--config", "conf")

	u.start("stop").exits(0).says(preamble + "Stopping zookit ... STOPPED\n$")
	u.start("status").exits(1)
	Equal(t, strings.Count(u.read("data/zookit.log"), "msg=stopping"), 2)
}

func TestAKilledServerIsNotTakenForARunningOne(t *testing.T) {
	t.Parallel()
	u := operator(t)
	server := u.start("serve")
	server.says("msg=starting")
	server.signal(syscall.SIGKILL).exits(-1)
	u.start("stop").exits(0).says("no zookit to stop")

	server = u.start("start-foreground")
	server.says("msg=starting")
	u.ok("stop")
	server.exits(0)
}

func TestAFailedStartShowsWhy(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ZOO_LOG_DIR=logs")
	_, taken, _ := net.SplitHostPort(muteServer(t))
	u.configure("clientPort=" + taken)
	u.write("logs/zookit.log", "an earlier run\n")
	p := u.start("start").exits(1)
	p.says("(?s)FAILED TO START.*logs/zookit.log says.*address already in use")
	Equal(t, strings.Contains(p.output(), "an earlier run"), false)
}

func TestOnlyTheOwnerOfTheDataCanStopOrBackUp(t *testing.T) {
	t.Parallel()
	u, web := operator(t), "127.0.0.1:"+strconv.Itoa(apachetest.FreePort())
	u.ok("start", "--http", web)
	var control struct {
		Port  int
		Token string
	}
	Must(t, json.Unmarshal([]byte(u.read("data/zookit.control")), &control))
	for addr, want := range map[string]int{fmt.Sprint("127.0.0.1:", control.Port): http.StatusUnauthorized, web: http.StatusNotFound} {
		backup, _ := u.fetch(http.MethodGet, addr+"/backup")
		stop, _ := u.fetch(http.MethodPost, addr+"/stop")
		Equal(t, []int{backup, stop}, []int{want, want})
	}
	u.ok("backup", "b")
	for _, name := range []string{"data/zookit.control", "b"} {
		info, err := os.Stat(u.path(name))
		Must(t, err)
		Equal(t, info.Mode().Perm(), 0o600)
	}
	Equal(t, strings.Contains(u.read("data/zookit.log"), control.Token), false)
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	u := operator(t)
	u.start("backup", "b").exits(1).says("no server is running")
	u.ok("start")
	u.with("ZOOKIT_AUTH=me:pw").ok("config", "set", "/secret", "gold")
	holder := u.start(under(hold, "lock", "/l")...)
	holder.token()
	u.command("backup", "b").onTerminal().exits(0).says(`(?s)\rSaving: \S+ KiB.*Saved 7 nodes as of zxid 0x1`)
	holder.signal(syscall.SIGTERM).exits(143)
	u.start("backup", "conf/zoo.cfg").exits(1).says("exists")
	u.command("backup", "-").onTerminal().exits(64)
	piped := u.ok("backup", "-")
	u.typing(piped).start("restore", "--check", "-").exits(0).says("The backup is sound")
	u.typing(piped[:len(piped)-1]).start("restore", "--check", "-").exits(1).says("cut short")

	u.ok("restart")
	u.ok("config", "set", "/later", "lost")
	before := u.start(under(successor, "lock", "/l")...).exits(0).token()
	u.start("restore", "b").exits(1).says("'zookit stop' first")
	u.ok("stop")
	u.start("restore", "b").exits(1).says(`move /\S+/data/zookit aside`)
	Must(t, os.Rename(u.path("data/zookit"), u.path("old")))
	u.command("restore", "b").onTerminal().exits(0).says(`(?s)\rReading: \S+ KiB \(100%\).*Restored 7 nodes`)

	u.ok("start")
	Equal(t, u.start(under(successor, "lock", "/l", "--timeout=0")...).exits(0).token() > before, true)
	u.start("config", "get", "/later").exits(66)
	u.start("config", "get", "/secret").exits(77)
	Equal(t, u.with("ZOOKIT_AUTH=me:pw").ok("config", "get", "/secret"), "gold")
}

func TestAFailedBackupKeepsTheLastOne(t *testing.T) {
	t.Parallel()
	u := operator(t, fmt.Sprintf("server.1=127.0.0.1:%d:1", apachetest.FreePort()), fmt.Sprintf("server.2=%s:1", muteServer(t)), "tickTime=200")
	u.write("data/myid", "1")
	u.write("backups/b", "the last one")
	u.ok("start")
	u.start("backup", "--force", "backups/b").exits(1).says("not in step with a majority")
	files, _ := filepath.Glob(u.path("backups/*"))
	Equal(t, []any{files, u.read("backups/b")}, []any{[]string{u.path("backups/b")}, "the last one"})
}

func TestAServerThatSpeaksOnlyTLS(t *testing.T) {
	t.Parallel()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "both ends"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Must(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	u, port := operator(t), strconv.Itoa(apachetest.FreePort())
	u.write("ca.pem", certificate)
	u.write("server.pem", certificate+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	u.write("conf/zoo.cfg", "dataDir=data\nssl.keyStore.location=server.pem\nssl.trustStore.location=ca.pem\nsecureClientPortAddress=127.0.0.1\nsecureClientPort="+port)
	u = u.with("ZOOKIT_SERVER=127.0.0.1:" + port)

	u.start("status").exits(1)
	u.ok("start")
	u.start("status").exits(0).says(port + ".*Client SSL: true.\nMode: standalone")
	u.start("status", "--server", "127.0.0.1:"+port, "--tls-ca", "ca.pem", "--tls-cert", "server.pem").exits(0).says("standalone")
	u.start("status", "--server", "127.0.0.1:"+port, "--tls-ca", "ca.pem").exits(1)
	Equal(t, u.with("ZOOKIT_TLS_CA=ca.pem", "ZOOKIT_TLS_CERT=ca.pem", "ZOOKIT_TLS_KEY=server.pem").ok("cli", "ls", "/"), "[zookeeper]\n")
	u.start("status", "--server", "127.0.0.1:"+port, "--tls").exits(1).says("certificate")
	u.start("cli", "--tls-ca", "conf/zoo.cfg", "ls", "/").exits(1).says("holds no PEM certificate")
}

func TestDev(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := func(args ...string) (*process, user) {
		p := u.with("TMPDIR=" + u.dir).start(append([]string{"dev", "--port", "0"}, args...)...)
		return p, u.with(p.says(`export (ZOOKIT_SERVER=\S+)\n`))
	}
	dev, c := run("--nodes", "3", "--dir", "kept")
	Equal(t, []int{strings.Count(dev.output(), "leader\n"), strings.Count(dev.output(), "follower\n")}, []int{1, 2})
	c.ok("config", "set", "/a", "1")
	dev.signal(syscall.SIGINT).exits(0)
	u.start("dev", "--port", "0", "--dir", "kept").exits(64).says("--nodes 3")
	_, c = run("--nodes", "3", "--dir", "kept")
	Equal(t, c.ok("config", "get", "/a"), "1")

	dev, c = run()
	c.ok("config", "set", "/a", "1")
	during, _ := filepath.Glob(u.path("zookit-dev-*"))
	dev.signal(syscall.SIGTERM).exits(0)
	after, _ := filepath.Glob(u.path("zookit-dev-*"))
	Equal(t, []int{len(during), len(after)}, []int{1, 0})

	_, taken, _ := net.SplitHostPort(muteServer(t))
	u.start("dev", "--port", taken).exits(1).says("choose another with --port")
}
