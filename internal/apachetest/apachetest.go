// Package apachetest runs real Apache ZooKeeper servers on loopback, from
// Debian's zookeeper package, for tests and benchmarks.
package apachetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	jar = "/usr/share/java/zookeeper.jar"
	// The jar's manifest leaves out two libraries that TLS needs.
	classPath = jar + ":/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar"
)

var usualConfig = []string{"tickTime=2000", "initLimit=10", "syncLimit=5", "maxClientCnxns=0",
	"clientPortAddress=127.0.0.1", "admin.enableServer=false", "4lw.commands.whitelist=*"}

// Options adjust a server. The zero value gives Apache's usual settings.
type Options struct {
	Config []string // zoo.cfg lines, which override the defaults
	JVM    []string // arguments for java, such as system properties
	// Program, if set, runs in place of Apache with the same zoo.cfg as its
	// last argument. See Zookit.
	Program []string
}

// Installed reports why Apache ZooKeeper cannot run here, or nil if it can.
func Installed() error {
	_, noJava := exec.LookPath("java")
	_, noJar := os.Stat(jar)
	return errors.Join(noJava, noJar)
}

// Need skips the test if missing is an error. Under CI=true it fails instead,
// so that a suite cannot drop out unnoticed.
func Need(t testing.TB, what string, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("%s is not installed: %v", what, missing)
	default:
		t.Skipf("%s is not installed: %v", what, missing)
	}
}

// Ensemble starts n servers that end with the test. One is a standalone server.
func Ensemble(t testing.TB, n int, opts Options) []*Server {
	t.Helper()
	if opts.Program == nil {
		Need(t, "Apache ZooKeeper", Installed())
	}
	servers, err := Start(t.TempDir(), n, opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range servers {
		t.Cleanup(s.Kill)
	}
	return servers
}

// Start runs n servers under dir and waits until all serve. The caller kills them.
func Start(dir string, n int, opts Options) (servers []*Server, err error) {
	defer func() {
		if err != nil {
			for _, s := range servers {
				s.Kill()
			}
		}
	}()
	config := slices.Clone(usualConfig)
	for id := 1; n > 1 && id <= n; id++ {
		config = append(config, fmt.Sprintf("server.%d=127.0.0.1:%d:%d", id, FreePort(), FreePort()))
	}
	for id := 1; id <= n; id++ {
		s := &Server{dir: filepath.Join(dir, strconv.Itoa(id)), port: FreePort(), jvm: opts.JVM, program: opts.Program}
		if err := s.configure(id, append(config, opts.Config...)); err != nil {
			return servers, err
		}
		if err := s.Launch(); err != nil {
			return servers, err
		}
		servers = append(servers, s)
	}
	for _, s := range servers {
		if err := s.WaitReady(); err != nil {
			return servers, err
		}
	}
	return servers, nil
}

// ConnectString joins the servers' client addresses.
func ConnectString(servers []*Server) string {
	addrs := make([]string, len(servers))
	for i, s := range servers {
		addrs[i] = s.Addr()
	}
	return strings.Join(addrs, ",")
}

// picked holds the ports given out, which stay unbound until their servers start.
var picked sync.Map

// FreePort picks an unused port below the range that the kernel hands out, so
// that no outgoing connection takes it while its server is down.
func FreePort() int {
	for {
		port := 10000 + rand.IntN(22000)
		if _, taken := picked.LoadOrStore(port, true); taken {
			continue
		}
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			_ = l.Close()
			return port
		}
	}
}
