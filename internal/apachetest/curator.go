package apachetest

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var curatorJars = []string{
	"curator-client", "curator-framework", "curator-recipes", "curator-x-discovery",
	"guava", "jackson-annotations", "jackson-core", "jackson-databind", "slf4j-nop", "zookeeper",
}

// Curator compiles Java sources against Debian's Curator, and returns the
// command that runs their class main.
func Curator(t testing.TB, main string, sources ...string) []string {
	t.Helper()
	classes := t.TempDir()
	path := []string{classes}
	_, missing := exec.LookPath("javac")
	for _, name := range curatorJars {
		jar := "/usr/share/java/" + name + ".jar"
		_, err := os.Stat(jar)
		path, missing = append(path, jar), errors.Join(missing, err)
	}
	Need(t, "Curator", missing)
	classPath := []string{"-cp", strings.Join(path, ":")}
	if output, err := exec.Command("javac", slices.Concat(classPath, []string{"-d", classes}, sources)...).CombinedOutput(); err != nil {
		t.Fatalf("javac: %v\n%s", err, output)
	}
	return slices.Concat([]string{"java"}, classPath, []string{main})
}
