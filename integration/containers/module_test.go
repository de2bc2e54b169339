package containers

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// modules lists all the modules that the one in dir is built from, as its users get it.
func modules(t *testing.T, dir string) string {
	t.Helper()
	list := exec.Command("go", "list", "-mod=readonly", "-deps", "-test", "-f", "{{with .Module}}{{if not .Main}}{{.}}{{end}}{{end}}", "./...")
	list.Dir, list.Env, list.Stderr = dir, append(os.Environ(), "GOWORK=off"), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// Users get neither the workspace nor a replace line.
func TestTheHelperStandsAlone(t *testing.T) {
	if needs := modules(t, "../zkcontainer"); strings.Contains(needs, "zookit") || strings.Contains(needs, "=>") {
		t.Errorf("zkcontainer needs:\n%s", needs)
	}
	root, err := os.ReadFile("../../go.mod")
	if err != nil || strings.Contains(string(root), "testcontainers") {
		t.Errorf("the root module needs testcontainers, or cannot be read: %v", err)
	}
}
