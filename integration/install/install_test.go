package install

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/zookit/zookit/internal/apachetest"
)

const (
	module   = "github.com/zookit/zookit"
	version  = "v0.1.0"
	checkout = "../.."
)

// user is someone with an empty module cache. Other modules come from this
// machine's cache, so nothing leaves it.
type user struct {
	*testing.T
	env        []string
	localProxy string
}

func newUser(t *testing.T) *user {
	u := &user{T: t}
	u.env = []string{"GOWORK=off"}
	u.run(checkout, "go", "mod", "download")
	cache := strings.TrimSpace(u.run(".", "go", "env", "GOMODCACHE"))
	u.localProxy = "file://" + filepath.ToSlash(filepath.Join(cache, "cache", "download"))
	u.env = []string{
		"GOWORK=off", "GOSUMDB=off", "CGO_ENABLED=0", "GOPRIVATE=", "GONOPROXY=none", "GOFLAGS=-modcacherw -trimpath", "GOMODCACHE=" + t.TempDir(),
		"GOPROXY=" + u.localProxy,
	}
	return u
}

func (u *user) run(dir string, command ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), u.env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// release copies the working tree, without what is hidden in it.
func (u *user) release() (dir string) {
	dir = u.TempDir()
	entries, err := os.ReadDir(checkout)
	u.must(err)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			u.copyEntry(dir, entry)
		}
	}
	return dir
}

// publishAsZip serves a release from a directory that is laid out as a module proxy.
func (u *user) publishAsZip() {
	source, proxy := u.release(), u.TempDir()
	var archive bytes.Buffer
	u.must(zip.CreateFromDir(&archive, gomodule.Version{Path: module, Version: version}, source))
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	u.must(err)
	dir := filepath.Join(proxy, module, "@v")
	u.must(os.MkdirAll(dir, 0o700))
	for name, content := range map[string][]byte{
		"list": []byte(version), version + ".info": []byte(`{"Version":"` + version + `"}`), version + ".mod": goMod, version + ".zip": archive.Bytes(),
	} {
		u.must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	u.env = append(u.env, "GOPROXY=file://"+filepath.ToSlash(proxy)+","+u.localProxy)
}

// publishInGit tags a release, and points the module's URL at it.
func (u *user) publishInGit() {
	_, noGit := exec.LookPath("git")
	apachetest.Need(u, "git", noGit)
	repo := u.release()
	u.env = append(u.env, "GONOPROXY="+module, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+filepath.ToSlash(repo)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	u.run(repo, "git", "init")
	u.run(repo, "git", "add", ".")
	u.run(repo, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "release")
	u.run(repo, "git", "tag", version)
}

func (u *user) copyEntry(dir string, entry fs.DirEntry) {
	from, to := filepath.Join(checkout, entry.Name()), filepath.Join(dir, entry.Name())
	if entry.IsDir() {
		u.must(os.CopyFS(to, os.DirFS(from)))
		return
	}
	data, err := os.ReadFile(from)
	u.must(err)
	u.must(os.WriteFile(to, data, 0o600))
}

var quickstartOutput = regexp.MustCompile(`^Lock
(  worker-\d has the lock, with fencing token \d+
  worker-\d is done
){3}Election
  replica-1 leads; cutting its network
  replica-2 leads
  replica-1 had stepped down by then: true
Config
  the limit is 10 a second
  the limit is 50 a second
Registry
  orders is up at 192.0.2.7:8080
  orders has left
$`)

func (u *user) runQuickstartInAModuleOfTheirOwn() {
	app := u.TempDir()
	u.must(os.CopyFS(app, os.DirFS(filepath.Join(checkout, "examples", "quickstart"))))
	u.run(app, "go", "mod", "init", "example.com/app")
	u.run(app, "go", "get", module+"@"+version)
	u.run(app, "go", "build", "-mod=mod", "-o", "app")
	if output := u.run(app, filepath.Join(app, "app")); !quickstartOutput.MatchString(output) {
		u.Errorf("the quickstart printed:\n%s", output)
	}
}

func (u *user) installTheProgramAndUseIt() {
	home := u.TempDir()
	u.env = append(u.env, "GOBIN="+home, "ZOOCFGDIR="+home, "ZOO_LOG_DIR=", "ZOOKIT_HTTP=")
	u.run(home, "go", "install", module+"/cmd/zookit@"+version)
	zookit, port := filepath.Join(home, "zookit"), strconv.Itoa(apachetest.FreePort())
	if output := u.run(home, zookit, "--version"); !strings.HasPrefix(output, "zookit version "+version+" ") {
		u.Errorf("--version printed %q", output)
	}
	u.must(os.WriteFile(filepath.Join(home, "zoo.cfg"), []byte("dataDir=data\nclientPortAddress=127.0.0.1\nclientPort="+port), 0o600))
	u.run(home, zookit, "start")
	defer u.run(home, zookit, "stop")
	if output := u.run(home, zookit, "lock", "--server", "127.0.0.1:"+port, "/l", "--", zookit, "status"); !strings.HasSuffix(output, "Mode: standalone\n") {
		u.Errorf("status, under a lock, printed:\n%s", output)
	}
}

func TestFromAGitURLAndFromAModuleZip(t *testing.T) {
	for name, publish := range map[string]func(*user){"git": (*user).publishInGit, "zip": (*user).publishAsZip} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			publish(u)
			u.runQuickstartInAModuleOfTheirOwn()
			u.installTheProgramAndUseIt()
		})
	}
}

func TestTheProgramBuildsForOtherSystems(t *testing.T) {
	for _, target := range []struct{ system, arch, magic string }{{"darwin", "arm64", "\xcf\xfa\xed\xfe"}, {"windows", "amd64", "MZ"}} {
		u := &user{T: t, env: []string{"GOWORK=off", "GOFLAGS=", "CGO_ENABLED=0", "GOOS=" + target.system, "GOARCH=" + target.arch}}
		program := filepath.Join(t.TempDir(), "zookit")
		// It is never run, and all of the standard library must be compiled for it.
		u.run(checkout, "go", "build", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s", "-o", program, "./cmd/zookit")
		built, err := os.ReadFile(program)
		if u.must(err); !bytes.HasPrefix(built, []byte(target.magic)) {
			t.Errorf("the program for %s starts with %.4q", target.system, built)
		}
	}
}
