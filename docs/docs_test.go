package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/zookit/zookit/"

// importable is what a snippet may use.
var importable = []string{
	"context", "errors", "fmt", "testing", "time",
	module + "config", module + "election", module + "lock", module + "queue", module + "recipes",
	module + "registry", module + "rwlock", module + "zkserver", module + "zkserver/zktest",
}

// surroundings is what a snippet may take as given.
const surroundings = `
var (
	ctx         context.Context
	t           *testing.T
	c           *recipes.Client
	lease       *recipes.Lease
	password    string
	postEntries func(context.Context, int64) error
	send        func(context.Context, []byte) error
)
`

func pages(t *testing.T) map[string]string {
	names, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, name := range append(names, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(text)
	}
	return texts
}

func TestTheCodeCompiles(t *testing.T) {
	code := surroundings
	for name, text := range pages(t) {
		for _, at := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatchIndex(text, -1) {
			line := strings.Count(text[:at[2]], "\n") + 1
			code += fmt.Sprintf("func _() error {\n//line %s:%d\n%s\nreturn nil\n}\n", name, line, text[at[2]:at[3]])
		}
	}
	if code == surroundings {
		t.Fatal("the manual has no Go in it")
	}
	source := "package snippets\n"
	for _, pkg := range importable {
		if regexp.MustCompile(`\b` + path.Base(pkg) + `\.[A-Z]`).MatchString(code) {
			source += fmt.Sprintf("import %q\n", pkg)
		}
	}
	file := filepath.Join(t.TempDir(), "snippets.go")
	if err := os.WriteFile(file, []byte(source+code), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestTheLinksHold(t *testing.T) {
	for name, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(name), link[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
