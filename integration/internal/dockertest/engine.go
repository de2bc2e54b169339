//go:build unix

package dockertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/zookit/zookit/integration/zkcontainer"
	"github.com/zookit/zookit/internal/apachetest"
)

// Checkout is the project's root, from a package directly under integration.
const Checkout = "../.."

// Main runs a package's tests, and then removes whatever they made.
func Main(m *testing.M) int {
	// The reaper's image would have to be pulled. And inside a container,
	// testcontainers would look for published ports on a gateway.
	err := errors.Join(os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"), os.Setenv("TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1"))
	status := m.Run()
	if engine != nil {
		err = errors.Join(err, sweep(context.Background(), engine, func(owner string) bool { return owner == self }))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

var engine *client.Client // once a test has reached it

var connect = sync.OnceValue(func() (err error) {
	// This is how testcontainers says that it finds no engine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	docker, err := testcontainers.NewDockerClientWithOpts(context.Background())
	if err != nil {
		return err
	}
	if _, err := docker.Ping(context.Background(), client.PingOptions{}); err != nil {
		return err
	}
	engine = docker.Client
	return nil
})

// Engine returns a client of the engine, or skips the test if there is none.
func Engine(t testing.TB) *client.Client {
	t.Helper()
	apachetest.Need(t, "Docker", connect())
	return engine
}

// Image returns the name of an image of the working tree, built from its Dockerfile.
func Image(t testing.TB) string {
	t.Helper()
	Engine(t)
	name, err := image()
	must(t, err)
	return name
}

var image = sync.OnceValues(func() (string, error) {
	ctx := context.Background()
	if err := SweepDead(ctx, engine); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "zookit-image")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := fillContext(dir); err != nil {
		return "", err
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return "", err
	}
	defer provider.Close()
	return provider.BuildImage(ctx, &testcontainers.ContainerRequest{FromDockerfile: testcontainers.FromDockerfile{
		Context: dir, Repo: "zookit-test", KeepImage: true,
		// A layer shared with another run could be removed in the middle of this build.
		BuildOptionsModifier: func(o *client.ImageBuildOptions) { o.Labels, o.NoCache = Labels(), true },
	}})
})

// fillContext does in dir what the Dockerfile asks a user to do in the checkout.
func fillContext(dir string) error {
	for _, name := range []string{"Dockerfile", ".dockerignore"} {
		text, err := os.ReadFile(filepath.Join(Checkout, name))
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o600)); err != nil {
			return err
		}
	}
	build := exec.Command("go", "build", "-race=false", "-o", dir, "./cmd/zookit")
	build.Dir, build.Env = Checkout, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build zookit: %w\n%s", err, output)
	}
	return os.CopyFS(filepath.Join(dir, "docker"), os.DirFS(filepath.Join(Checkout, "docker")))
}

// Run starts the image until the test ends. Its ports are published on loopback
// only, that for clients as clientPort unless that is empty.
func Run(t testing.TB, clientPort string, opts ...testcontainers.ContainerCustomizer) *zkcontainer.Container {
	t.Helper()
	loopback := netip.MustParseAddr("127.0.0.1")
	opts = append(opts, testcontainers.WithLabels(Labels()), testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
		host.DNS = []netip.Addr{loopback} // a name that Docker does not know is asked of nobody else
		host.PortBindings = network.PortMap{
			network.MustParsePort(zkcontainer.ClientPort): {{HostIP: loopback, HostPort: clientPort}},
			network.MustParsePort(zkcontainer.HTTPPort):   {{HostIP: loopback}},
		}
	}))
	c, err := zkcontainer.Run(t.Context(), Image(t), opts...)
	if c != nil {
		t.Cleanup(func() { must(t, removeContainer(context.Background(), engine, c.GetContainerID())) })
	}
	must(t, err)
	return c
}

// Logs returns all that a container has printed.
func Logs(t testing.TB, c testcontainers.Container) string {
	t.Helper()
	logs, err := c.Logs(context.Background())
	must(t, err)
	defer logs.Close()
	var text strings.Builder
	_, err = io.Copy(&text, logs)
	must(t, err)
	return text.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
