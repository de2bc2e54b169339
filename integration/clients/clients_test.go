package clients

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/apachetest"
)

var onApache = flag.Bool("apache", false, "run the clients against Apache ZooKeeper in place of zookit")

const (
	patience = 3 * time.Minute
	zkCli    = "/usr/share/zookeeper/bin/zkCli.sh"
)

var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, what string, files ...string) {
	t.Helper()
	for _, file := range files {
		_, err := os.Stat(file)
		apachetest.Need(t, what, err)
	}
}

func jars(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, "/usr/share/java/"+name+".jar")
	}
	return paths
}

// jaas is the setting that gives servers and Java clients their SASL users.
func jaas(t *testing.T) string {
	path, err := filepath.Abs("testdata/jaas.conf")
	must(t, err)
	return "java.security.auth.login.config=" + path
}

func serve(t *testing.T, n int, config ...string) []*apachetest.Server {
	opts := apachetest.Options{Config: append(config,
		"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider", "enforceQuota=true", "extendedTypesEnabled=true")}
	if *onApache {
		opts.JVM = append(slices.Clip(quickJVM), "-D"+jaas(t))
	} else {
		opts.Program, opts.Config = apachetest.Zookit(t), append(opts.Config, jaas(t))
	}
	return apachetest.Ensemble(t, n, opts)
}

func command(t *testing.T, program ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	cmd.WaitDelay = time.Second
	return cmd
}

func run(t *testing.T, program ...string) {
	t.Helper()
	if output, err := command(t, program...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program[0], err, output)
	}
}

// converse runs a program that checks its own results, on three servers. When it
// prints "kill the leader", that is done, and it is sent a line.
func converse(t *testing.T, program ...string) {
	servers := serve(t, 3)
	cmd := command(t, append(program, apachetest.ConnectString(servers))...)
	var log strings.Builder
	cmd.Stderr = &log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	var said []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if said = append(said, lines.Text()); lines.Text() == "kill the leader" {
			servers[slices.IndexFunc(servers, func(s *apachetest.Server) bool { return s.Mode() == "leader" })].Kill()
			fmt.Fprintln(in)
		}
	}
	if err := cmd.Wait(); err != nil || !slices.Equal(said, []string{"kill the leader", "ok"}) {
		t.Fatalf("%s said %q and ended with %v:\n%s", program[0], said, err, &log)
	}
}

func TestTheCClient(t *testing.T) {
	t.Parallel()
	need(t, "the C client", "/usr/include/zookeeper/zookeeper.h", "/usr/bin/gcc")
	program := filepath.Join(t.TempDir(), "client")
	run(t, "gcc", "-DTHREADED", "-o", program, "testdata/client.c", "-lzookeeper_mt")
	converse(t, program)
}

func TestKazoo(t *testing.T) {
	t.Parallel()
	need(t, "kazoo", "/usr/lib/python3/dist-packages/kazoo", "/usr/lib/python3/dist-packages/puresasl")
	converse(t, "/usr/bin/python3", "testdata/client.py")
}

func TestCurator(t *testing.T) {
	t.Parallel()
	classPath := jars("zookeeper", "curator-client", "curator-framework", "curator-recipes", "guava")
	need(t, "Curator", classPath...)
	converse(t, slices.Concat([]string{"java"}, quickJVM, []string{"-D" + jaas(t), "-cp", strings.Join(classPath, ":"), "testdata/Client.java"})...)
}

// typeInto gives zkCli.sh the commands of a script, and requires what it prints
// to match, in order, the patterns that follow them after " => ".
func typeInto(t *testing.T, servers, script string, flags ...string) {
	need(t, "zkCli.sh", zkCli)
	var commands, patterns []string
	for line := range strings.Lines(strings.TrimSpace(script)) {
		typed, pattern, _ := strings.Cut(strings.TrimSpace(line), " => ")
		commands, patterns = append(commands, typed), append(patterns, pattern)
	}
	cmd := command(t, zkCli, "-server", servers)
	cmd.Env = append(os.Environ(), "CLIENT_JVMFLAGS="+strings.Join(slices.Concat(quickJVM, flags), " "))
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\nquit\n")
	output, _ := cmd.CombinedOutput() // its status is that of its last command
	rest := output
	for i, pattern := range patterns {
		match := regexp.MustCompile(pattern).FindIndex(rest)
		if match == nil {
			t.Fatalf("%s did not print %s:\n%s", commands[i], pattern, output)
		}
		rest = rest[match[1]:]
	}
}

func TestZkCli(t *testing.T) {
	t.Parallel()
	typeInto(t, apachetest.ConnectString(serve(t, 3)), `
		create /a hello => Created /a
		create -s -e /a/e => Created /a/e0000000000
		create -c /a/c => Created /a/c
		create -t 60000 /a/t => Created /a/t
		ls /a => \[c, e0000000000, t\]
		set -v 1 /a x => version No is not valid
		get -s /a => hello\n(?s:.*)cversion = 3\ndataVersion = 0\n(?s:.*)numChildren = 3
		getEphemerals => \[/a/e0000000000\]
		getAllChildrenNumber /a => (?m)^3$
		config => server.1=127.0.0.1:\d+:\d+:participant\n(?s:.*)version=0
		reconfig -remove 3 => Reconfig is disabled
		setquota -N 5 /a
		listquota /a => countHardLimit=5\nOutput stat for /a count=4,bytes=5
		create /a/fifth => Created /a/fifth
		create /a/sixth => Quota has exceeded
		delquota /a
		create /a/sixth => Created /a/sixth
		addauth digest app:secret
		setAcl /a/sixth auth::r,ip:127.0.0.1:a
		getAcl /a/sixth => 'digest,'app:\S+=\n: r\n
		set /a/sixth x => Insufficient permission
		whoami => digest: app
		deleteall /a
		ls / => \[zookeeper\]`)
}

func TestZkCliOverTLSWithKeytoolsStores(t *testing.T) {
	t.Parallel()
	need(t, "zkCli.sh", zkCli)
	dir := t.TempDir()
	keys, trusted, certificate := filepath.Join(dir, "keys.p12"), filepath.Join(dir, "trusted.jks"), filepath.Join(dir, "own.crt")
	keytool := func(args ...string) {
		run(t, append([]string{"keytool", "-J" + quickJVM[0], "-noprompt", "-alias", "own", "-storepass", "changeit"}, args...)...)
	}
	keytool("-genkeypair", "-keystore", keys, "-keyalg", "RSA", "-dname", "CN=app, O=Example", "-ext", "san=ip:127.0.0.1")
	keytool("-exportcert", "-keystore", keys, "-file", certificate)
	keytool("-importcert", "-keystore", trusted, "-storetype", "JKS", "-file", certificate)
	stores := []string{
		"ssl.keyStore.location=" + keys, "ssl.keyStore.password=changeit", "ssl.trustStore.location=" + trusted, "ssl.trustStore.password=changeit",
	}
	port := apachetest.FreePort()
	serve(t, 1, append(stores, fmt.Sprint("secureClientPort=", port), "secureClientPortAddress=127.0.0.1",
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory")...)

	// Debian's jar leaves out two libraries that TLS needs.
	flags := []string{"-cp", strings.Join(jars("zookeeper", "netty-codec", "netty-resolver"), ":")}
	for _, setting := range append(stores, "client.secure=true", "clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty") {
		flags = append(flags, "-Dzookeeper."+setting)
	}
	typeInto(t, fmt.Sprint("127.0.0.1:", port), `
		create /mine x auth::cdrwa => Created /mine
		getAcl /mine => 'x509,'CN=app%2CO=Example`, flags...)
}
