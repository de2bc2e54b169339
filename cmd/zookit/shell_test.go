//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/zkserver/zktest"
)

// readTranscript returns the lines after a prompt, and the others.
func readTranscript(t *testing.T) (script, output string) {
	text, err := os.ReadFile("testdata/transcript.txt")
	Must(t, err)
	typed := regexp.MustCompile(`(?m)^> (.*\n)`)
	for _, match := range typed.FindAllStringSubmatch(string(text), -1) {
		script += match[1]
	}
	return script, typed.ReplaceAllString(string(text), "")
}

func withoutTimesAndZxids(output string) string {
	output = regexp.MustCompile(`Zxid = 0x[1-9a-f][0-9a-f]*`).ReplaceAllString(output, "Zxid = ZXID")
	return regexp.MustCompile(`time = \w{3} \w{3} \d\d \d\d:\d\d:\d\d UTC 2\d{3}`).ReplaceAllString(output, "time = TIME")
}

func TestTheTranscript(t *testing.T) {
	script, want := readTranscript(t)
	Run(t, func(e *Env) {
		p := client(e).typing(script).command("cli")
		p.cmd.Stderr = p.cmd.Stdout
		Equal(e, withoutTimesAndZxids(p.launch().exits(1).output()), want)
	})
}

func TestTheTranscriptIsWhatZkCliPrints(t *testing.T) {
	const zkCli = "/usr/share/zookeeper/bin/zkCli.sh"
	script, want := readTranscript(t)
	Run(t, func(e *Env) {
		if e.Kind != Apache {
			return
		}
		_, missing := os.Stat(zkCli)
		apachetest.Need(e, "zkCli.sh", missing)
		cmd := exec.CommandContext(e.Ctx, zkCli, "-server", e.Server.Addr+e.Chroot)
		cmd.Stdin, cmd.Env = strings.NewReader(script), append(os.Environ(), client(e).env...)
		output, err := cmd.CombinedOutput()
		Must(e, err)
		got := regexp.MustCompile(`(?m)^SLF4J.*\n`).ReplaceAllString(string(output), "")
		Equal(e, withoutTimesAndZxids(got[max(strings.Index(got, "Sync is OK"), 0):]), want)
	})
}

func TestOneCommandAtATime(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		flags := []string{"cli", "-timeout", "30000", "-server", e.Server.Addr + e.Chroot}
		Equal(e, u.with("ZOOKIT_SERVER=,").ok(append(flags, "create", "/a", "two words")...), "Created /a\n")
		Equal(e, e.Data("/a"), "two words")
		u.ok("cli", "set", "/a", "--", "-server")
		Equal(e, u.ok("cli", "get", "/a"), "-server\n")
		u.ok("cli", "create", "-e", "/brief")
		Equal(e, e.Exists("/brief"), false)

		missing := u.start("cli", "get", "/b").exits(1)
		Equal(e, []string{missing.stdout.String(), missing.stderr.String()}, []string{"", "Node does not exist: /b\n"})
		u.start("cli", "fetch", "/a").exits(127).says("Command not found: fetch; type help")
	})
}

func TestTreeAndJSON(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		e.Put("/app/bin", "\xff\x00")
		e.Put("/app/db/url", "line 1\nline 2")
		e.Put("/app/long", strings.Repeat("é", 61))
		_, err := e.Admin.Create(e.Ctx, "/app/me", nil, recipes.Ephemeral())
		Must(e, err)
		_, err = e.Admin.Create(e.Ctx, "/app/locked", nil, recipes.WithACL(recipes.DigestACL(recipes.PermAll, "a", "b")))
		Must(e, err)
		Equal(e, u.start("cli", "tree", "/app").exits(1).output(), `/app
├── bin (2 bytes, binary)
├── db
│   └── url = line 1\nline 2
├── locked (no permission)
├── long = `+strings.Repeat("é", 60)+`… (122 bytes)
└── me (ephemeral)
Insufficient permission : /app/locked
`)
		Equal(e, u.ok("cli", "tree", "-d", "1"), "/\n└── app (children: 5)\n")

		type node struct {
			Path, Data, Error, Event string
			DataBase64               []byte
			Children                 json.RawMessage
			Stat                     struct{ Version int }
		}
		script := "get -w /app/bin\nset -b /app/bin aGk=\nls /app/db\nls /app/me\nget /none\ntree /app/long\n"
		var got []node
		for line := range strings.Lines(u.typing(script).start("cli", "--json").exits(1).stdout.String()) {
			got = append(got, node{})
			Must(e, json.Unmarshal([]byte(line), &got[len(got)-1]))
		}
		Equal(e, got, []node{
			{Path: "/app/bin", DataBase64: []byte("\xff\x00")},
			{Path: "/app/bin", Event: "NodeDataChanged"},
			{Path: "/app/bin", Stat: struct{ Version int }{1}},
			{Path: "/app/db", Children: []byte(`["url"]`)},
			{Path: "/app/me", Children: []byte(`[]`)},
			{Error: "Node does not exist: /none"},
			{Path: "/app/long", Data: strings.Repeat("é", 61)},
		})
		Equal(e, u.ok("cli", "ls", "-R", "--json", "/app/db"), `["/app/db","/app/db/url"]`+"\n")
	})
}

func TestANodeWithATimeToLive(t *testing.T) {
	Run(t, func(e *Env) {
		Equal(e, client(e).ok("cli", "create", "-s", "-t", "1", "/brief"), "Created /brief0000000000\n")
		e.AwaitChildren("/", 0)
	})
}

// alone is a user with a server to themselves, for what does not depend on its kind.
func alone(t *testing.T) (user, *zktest.Cluster) {
	t.Parallel()
	server := zktest.Server(t)
	return newUser(t, "ZOOKIT_SERVER="+server.Addr()), server
}

func TestAScriptAsAnEditorSavesIt(t *testing.T) {
	u, _ := alone(t)
	u.typing("\ufeff# set up\r\n\r\n  create\t/a   'x y'  \r\n\tcreate /b -5\r\ngetacl /a\r\ncreate /c \"-e\"").ok("cli")
	Equal(t, u.typing("get /a\nget /b\nget /c\nquit\nget /a").ok("cli"), "x y\n-5\n-e\n")
	Equal(t, u.typing("# old\rget /a\rget /b\r").ok("cli"), "x y\n-5\n")
	Equal(t, u.typing("\xff\xfeg\x00e\x00t\x00 \x00/\x00b\x00\r\x00\n\x00").ok("cli"), "-5\n")
}

func TestABadLineChangesNothing(t *testing.T) {
	u, _ := alone(t)
	u.ok("cli", "create", "/a", "kept")
	for line, complaint := range map[string]string{
		`set /a two words`:                          "put quotes around",
		`create /b two words`:                       "put quotes around",
		`set /a "unclosed`:                          "not closed",
		`set /a "{\"a\":1}"`:                        "closing quote",
		`set -v one /a x`:                           "whole number",
		`set -v 4294967296 /a x`:                    "whole number",
		`set /a x -v`:                               "needs a value",
		`set -b /a !!`:                              "base64",
		`delete /a 3`:                               `delete \[-v version\] path`,
		`deleteall -R /a`:                           "unknown flag -R",
		`deleteall /`:                               "Arguments are not valid : /",
		`create -c -e /b`:                           "container cannot be ephemeral",
		`create /a//b`:                              "a name is empty",
		`setAcl /a world:anyone:r,oops`:             "entry 2",
		`setAcl /a world:anyone:read`:               "letters cdrwa",
		`setAcl /a digest:me:hunter2:cdrwa`:         "hash",
		`addauth me:hunter2`:                        "addauth digest user:password",
		"set /a " + strings.Repeat("x", 1<<20):      "about 1 MiB",
		"set /a " + strings.Repeat("x", 4<<20):      "line 1 is longer",
		"close\nset /a x":                           "Not connected",
		"addauth digest me:hunter2\nhistory\nls /b": `0 - addauth \*\*\*`,
	} {
		p := u.typing(line).start("cli").exits(1)
		if p.says(complaint); strings.Contains(p.output(), "hunter2") {
			t.Errorf("the password is shown: %s", p.output())
		}
	}
	Equal(t, u.typing("ls /\nget /a\ngetAcl /a").ok("cli"), "[a, zookeeper]\nkept\n'world,'anyone\n: cdrwa\n")
}

func TestAScriptFailsIfAnyLineDoes(t *testing.T) {
	u, _ := alone(t)
	u.typing("get /none\ncreate /a").start("cli").exits(1)
	u.typing("# first\nget /none\ncreate /b").start("cli", "--fail-fast").exits(1).says("stopped at line 2")
	Equal(t, u.ok("cli", "ls", "/"), "[a, zookeeper]\n")
}

// muteServer takes connections and never answers.
func muteServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestAScriptStopsWithoutAServer(t *testing.T) {
	t.Parallel()
	p := newUser(t).typing("ls /\nls /").start("cli", "-server", muteServer(t), "--connect-timeout", "100ms").exits(69)
	p.says(`(?s)^not connected to a server: 127\S+ gave no session in 100ms.*ZOOKIT_SERVER.*stopped at line 1\n$`)
}

// converse starts a script whose lines are yet to come.
func (u user) converse(args ...string) (p *process, say func(string)) {
	r, w, err := os.Pipe()
	Must(u, err)
	defer r.Close()
	u.Cleanup(func() { _ = w.Close() })
	u.stdin = r
	return u.start(args...), func(line string) {
		_, err := io.WriteString(w, line+"\n")
		Must(u, err)
	}
}

func TestTheShellReportsOthersChangesAndALostSession(t *testing.T) {
	u, server := alone(t)
	link := server.Link()
	shell, say := u.converse("cli", "-server", link.Addr())
	say("create -e /mine\nstat -w /theirs\nstat -w /unwanted\nremovewatches /unwanted\ngetEphemerals")
	shell.says(`\[/mine\]`)
	link.Expire()
	shell.says("state:Expired")
	u.typing("create /unwanted\ncreate /theirs").ok("cli")
	shell.says("type:NodeCreated path:/theirs")
	say("create -e /mine2")
	shell.says("Created /mine2")
	shell.signal(syscall.SIGTERM).exits(143)
	Equal(t, strings.Contains(shell.output(), "path:/unwanted"), false)
	Equal(t, u.ok("cli", "ls", "/"), "[theirs, unwanted, zookeeper]\n")
}

func TestAWriteWithoutAReplyIsNeitherSuccessNorFailure(t *testing.T) {
	u, server := alone(t)
	link := server.Link()
	shell, say := u.converse("cli", "-server", link.Addr(), "-timeout", "3000")
	say("sync /")
	shell.says("Sync is OK")
	link.Cut()
	say("create /maybe\ncreate /never")
	shell.exits(74).says("(?s)may have been applied.*stopped at line 2")
}

func TestAPasswordComesFromAFileOrTheEnvironment(t *testing.T) {
	Run(t, func(e *Env) {
		u := client(e)
		u.with("ZOOKIT_AUTH=me:pass:word").ok("cli", "create", "/mine", "secret", "auth::cdrwa")
		u.start("cli", "get", "/mine").exits(1).says("Insufficient permission")
		u.write("auth", "\ufeffme:pass:word \r\n\r\n")
		Equal(e, u.ok("cli", "--auth-file", "auth", "get", "/mine"), "secret\n")
		Equal(e, u.with("ZOOKIT_AUTH_FILE=auth").ok("cli", "get", "/mine"), "secret\n")

		careless := u.with("ZOOKIT_AUTH=hunter2")
		output := careless.start("cli", "ls", "/").exits(64).output() + careless.ok("cli", "--help")
		Equal(e, []bool{strings.Contains(output, "must hold one line"), strings.Contains(output, "hunter2")}, []bool{true, false})
	})
}
