package apachetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Curator compiles Java sources against Debian's Curator, and returns the
// command that runs their class main.
func Curator(t testing.TB, main string, sources ...string) []string {
	t.Helper()
	Need(t, "Curator", CuratorInstalled())
	command, err := CompileCurator(t.TempDir(), main, sources...)
	if err != nil {
		t.Fatal(err)
	}
	return command
}

// CuratorInstalled reports why Curator programs cannot be built here, or nil if they can.
func CuratorInstalled() error {
	_, missing := exec.LookPath("javac")
	for _, jar := range curatorJars() {
		_, err := os.Stat(jar)
		missing = errors.Join(missing, err)
	}
	return missing
}

// CompileCurator is Curator for a caller that is no test. The classes go in dir.
func CompileCurator(dir, main string, sources ...string) (command []string, err error) {
	classPath := []string{"-cp", strings.Join(append(curatorJars(), dir), ":")}
	if output, err := exec.Command("javac", slices.Concat(classPath, []string{"-d", dir}, sources)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, output)
	}
	return slices.Concat([]string{"java"}, classPath, []string{main}), nil
}

func curatorJars() (jars []string) {
	for _, name := range []string{
		"curator-client", "curator-framework", "curator-recipes", "curator-x-discovery",
		"guava", "jackson-annotations", "jackson-core", "jackson-databind", "slf4j-nop", "zookeeper",
	} {
		jars = append(jars, "/usr/share/java/"+name+".jar")
	}
	return jars
}
