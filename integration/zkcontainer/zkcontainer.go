// Package zkcontainer starts zookit's server in a container, in the manner of
// testcontainers' modules.
//
// It is a module of its own that imports nothing else of zookit, so it serves
// the tests of any ZooKeeper client, and testcontainers stays out of the
// programs that use only the recipes.
package zkcontainer

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

// The ports of the image.
const (
	ClientPort = "2181/tcp"
	HTTPPort   = "9141/tcp" // /healthz, /readyz and /metrics
)

// Container is a running server.
type Container struct {
	testcontainers.Container
}

// Run starts img, an image built from zookit's Dockerfile, and waits until it
// takes clients. A container that is returned with an error must be terminated too.
func Run(ctx context.Context, img string, opts ...testcontainers.ContainerCustomizer) (*Container, error) {
	defaults := []testcontainers.ContainerCustomizer{testcontainers.WithExposedPorts(ClientPort, HTTPPort), waitFor("/readyz")}
	started, err := testcontainers.Run(ctx, img, append(defaults, opts...)...)
	var c *Container
	if started != nil {
		c = &Container{started}
	}
	if err != nil {
		return c, fmt.Errorf("run zookit: %w", err)
	}
	return c, nil
}

// ConnectionString returns the host:port for clients. Docker picks a new port
// each time the container starts.
func (c *Container) ConnectionString(ctx context.Context) (string, error) {
	return c.PortEndpoint(ctx, ClientPort, "")
}

// WithConfig gives the server these lines of zoo.cfg, such as "tickTime=100".
// They must leave dataDir and clientPort as they are. Of several uses, the last counts.
func WithConfig(lines ...string) testcontainers.CustomizeRequestOption {
	return withFile("/conf/zoo.cfg", "dataDir=/data\nclientPort=2181\nmaxClientCnxns=0\n"+strings.Join(lines, "\n"))
}

// WithMyID makes the server the member of an ensemble that the line server.id
// of [WithConfig] names. A member takes no clients until a majority is up, so
// Run then waits only until its process answers.
func WithMyID(id int) testcontainers.CustomizeRequestOption {
	return func(req *testcontainers.GenericContainerRequest) error {
		if err := withFile("/data/myid", strconv.Itoa(id))(req); err != nil {
			return err
		}
		return waitFor("/healthz")(req)
	}
}

func withFile(path, text string) testcontainers.CustomizeRequestOption {
	// A reader is good for one container, and the option may serve several.
	return func(req *testcontainers.GenericContainerRequest) error {
		file := testcontainers.ContainerFile{Reader: strings.NewReader(text + "\n"), ContainerFilePath: path, FileMode: 0o644}
		return testcontainers.WithFiles(file)(req)
	}
}

// waitFor asks over HTTP, because Docker's proxy accepts connections before the server does.
func waitFor(path string) testcontainers.CustomizeRequestOption {
	return testcontainers.WithWaitStrategy(wait.ForHTTP(path).WithPort(HTTPPort))
}
