//go:build unix

package containers

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	tcnetwork "github.com/testcontainers/testcontainers-go/network"

	"github.com/zookit/zookit/integration/internal/dockertest"
	"github.com/zookit/zookit/internal/testenv"
)

const (
	doomedVariable = "ZOOKIT_DOOMED_RUN"
	announcement   = "my label is "
)

// beDoomed is a run that has a paused container on a network when it is killed.
func beDoomed(t *testing.T) {
	network, err := tcnetwork.New(t.Context(), tcnetwork.WithLabels(dockertest.Labels()))
	testenv.Must(t, err)
	c := dockertest.Run(t, "", tcnetwork.WithNetwork(nil, network))
	_, err = dockertest.Engine(t).ContainerPause(t.Context(), c.GetContainerID(), client.ContainerPauseOptions{})
	testenv.Must(t, err)
	for key, value := range dockertest.Labels() {
		fmt.Printf("%s%s=%s\n", announcement, key, value)
	}
	_, _ = io.ReadAll(os.Stdin)
}

func TestOnlyADeadRunIsSwept(t *testing.T) {
	t.Parallel()
	engine := dockertest.Engine(t)
	if os.Getenv(doomedVariable) != "" {
		beDoomed(t)
		return
	}
	dockertest.Image(t) // so that the other run finds the program compiled
	run := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	run.Env = append(os.Environ(), doomedVariable+"=yes")
	input, err := run.StdinPipe()
	testenv.Must(t, err)
	defer input.Close()
	output, err := run.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, run.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	label, announced := strings.CutPrefix(strings.TrimSpace(line), announcement)
	if !announced {
		rest, _ := io.ReadAll(output)
		t.Fatalf("the other run failed: %v\n%s%s", err, line, rest)
	}

	its := client.Filters{}.Add("label", label)
	afterASweep := func() [3]int {
		testenv.Must(t, dockertest.SweepDead(t.Context(), engine))
		containers, err := engine.ContainerList(t.Context(), client.ContainerListOptions{All: true, Filters: its})
		testenv.Must(t, err)
		networks, err := engine.NetworkList(t.Context(), client.NetworkListOptions{Filters: its})
		testenv.Must(t, err)
		images, err := engine.ImageList(t.Context(), client.ImageListOptions{Filters: its})
		testenv.Must(t, err)
		return [3]int{len(containers.Items), len(networks.Items), len(images.Items)}
	}
	testenv.Equal(t, afterASweep(), [3]int{1, 1, 1})
	testenv.Must(t, run.Process.Kill())
	_ = run.Wait() // it was killed
	// A run that has just begun may be sweeping them too.
	await(t, "all is swept", func() bool { return afterASweep() == [3]int{} })
}
