package apachetest

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Zookit builds this project's server and returns it as an Options.Program, so
// that both servers can be measured under one configuration.
func Zookit(t testing.TB) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "zookit")
	build := exec.Command("go", "build", "-o", path, "github.com/zookit/zookit/cmd/zookit")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build zookit: %v\n%s", err, output)
	}
	return []string{path, "serve"}
}

// Terminate sends SIGTERM, and returns all that the process printed and how it ended.
func (s *Server) Terminate() (output string, exit error) {
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return "", err
	}
	<-s.exited
	return s.output.String(), s.exit
}
