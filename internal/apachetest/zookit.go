package apachetest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Zookit builds this project's server and returns it as an Options.Program, so
// that both servers can be measured under one configuration.
func Zookit(t testing.TB) []string {
	t.Helper()
	program, err := BuildZookit(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// BuildZookit is Zookit for a caller that is no test. The program goes in dir.
func BuildZookit(dir string) ([]string, error) {
	path := filepath.Join(dir, "zookit")
	build := exec.Command("go", "build", "-o", path, "github.com/zookit/zookit/cmd/zookit")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build zookit: %w\n%s", err, output)
	}
	return []string{path, "serve"}, nil
}

// Pid is the ID of the server's process.
func (s *Server) Pid() int { return s.process.Pid }

// Terminate sends SIGTERM, and returns all that the process printed and how it ended.
func (s *Server) Terminate() (output string, exit error) {
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return "", err
	}
	<-s.exited
	return s.output.String(), s.exit
}
