package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
	env []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t}
	u.env = []string{"GOWORK=off"}
	u.run(checkout, "go", "mod", "download")
	cache := strings.TrimSpace(u.run(".", "go", "env", "GOMODCACHE"))
	u.env = []string{
		"GOWORK=off", "GOSUMDB=off", "GOFLAGS=-modcacherw -trimpath", "GOMODCACHE=" + t.TempDir(),
		"GOPROXY=file://" + filepath.ToSlash(filepath.Join(cache, "cache", "download")),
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

// publishInGit tags a copy of the working tree, and points the module's URL at it.
func (u *user) publishInGit() {
	_, noGit := exec.LookPath("git")
	apachetest.Need(u, "git", noGit)
	repo := u.TempDir()
	entries, err := os.ReadDir(checkout)
	u.must(err)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			u.copyEntry(repo, entry)
		}
	}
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

func TestFromAGitURL(t *testing.T) {
	u := newUser(t)
	u.publishInGit()
	u.runQuickstartInAModuleOfTheirOwn()
}
