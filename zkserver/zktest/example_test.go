package zktest_test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/zookit/zookit/zkserver/zktest"
)

func Example() {
	inTest(func(t testing.TB) {
		cluster := zktest.Ensemble(t, 3)
		// Connect the code under test to cluster.Addr(), then break something.
		first := cluster.Leader()
		cluster.Stop(first)
		second := cluster.Leader()
		fmt.Println(cluster.Status(second).Mode, second != first)
	})
	// Output: leader true
}

// inTest stands in for the go command's test runner, which examples lack.
func inTest(test func(testing.TB)) {
	t := new(exampleT)
	test(t)
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

type exampleT struct {
	testing.TB
	cleanups []func()
}

func (t *exampleT) Helper()           {}
func (t *exampleT) Output() io.Writer { return os.Stderr }
func (t *exampleT) Cleanup(f func())  { t.cleanups = append(t.cleanups, f) }

func (t *exampleT) TempDir() string {
	dir, err := os.MkdirTemp("", "zktest")
	if err != nil {
		panic(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
