//go:build unix

package containers

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tcnetwork "github.com/testcontainers/testcontainers-go/network"

	"github.com/zookit/zookit/integration/internal/dockertest"
	"github.com/zookit/zookit/integration/zkcontainer"
	"github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestMain(m *testing.M) { os.Exit(dockertest.Main(m)) }

const patience = 90 * time.Second

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func visit(t *testing.T, addr string, use func(context.Context, *recipes.Client)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	zk, err := recipes.Connect(ctx, addr)
	testenv.Must(t, err)
	defer zk.Close()
	use(ctx, zk)
}

func write(t *testing.T, addr string) {
	t.Helper()
	visit(t, addr, func(ctx context.Context, zk *recipes.Client) {
		_, err := zk.Create(ctx, "/greeting", []byte("hello"))
		testenv.Must(t, err)
	})
}

func read(t *testing.T, addr string) {
	t.Helper()
	visit(t, addr, func(ctx context.Context, zk *recipes.Client) {
		testenv.Must(t, zk.Sync(ctx, "/"))
		data, _, err := zk.Get(ctx, "/greeting")
		testenv.Must(t, err)
		testenv.Equal(t, string(data), "hello")
	})
}

func addrOf(t *testing.T, c *zkcontainer.Container) string {
	t.Helper()
	addr, err := c.ConnectionString(t.Context())
	testenv.Must(t, err)
	return addr
}

func TestTheImage(t *testing.T) {
	t.Parallel()
	first := dockertest.Run(t, "")
	write(t, addrOf(t, first))

	processes, err := dockertest.Engine(t).ContainerTop(t.Context(), first.GetContainerID(), client.ContainerTopOptions{})
	testenv.Must(t, err)
	if user := processes.Processes[0][0]; user == "root" || user == "0" {
		t.Errorf("the server runs as %s", user)
	}
	await(t, "Docker finds it healthy", func() bool {
		state, err := first.State(t.Context())
		testenv.Must(t, err)
		return state.Health.Status == container.Healthy
	})

	testenv.Must(t, first.Stop(t.Context(), new(patience)))
	state, err := first.State(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, state.ExitCode, 0)
	heir := dockertest.Run(t, "", testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
		host.VolumesFrom = []string{first.GetContainerID()}
	}))
	read(t, addrOf(t, heir))
}

func TestTheHelperMakesAnEnsemble(t *testing.T) {
	t.Parallel()
	dockertest.Engine(t)
	network, err := tcnetwork.New(t.Context(), tcnetwork.WithLabels(dockertest.Labels()))
	testenv.Must(t, err)
	testcontainers.CleanupNetwork(t, network)
	config := zkcontainer.WithConfig("maxSessionTimeout=7000", "server.1=zk1:2888:3888", "server.2=zk2:2888:3888")

	first := dockertest.Run(t, "", config, zkcontainer.WithMyID(1), tcnetwork.WithNetwork([]string{"zk1"}, network))
	info, err := first.Inspect(t.Context())
	testenv.Must(t, err)
	status, output, err := first.Exec(t.Context(), info.Config.Healthcheck.Test[1:])
	testenv.Must(t, err)
	if said, _ := io.ReadAll(output); status != 1 || !strings.Contains(string(said), "not serving") {
		t.Errorf("without a majority, the health check gave %d: %s", status, said)
	}

	second := dockertest.Run(t, "", config, zkcontainer.WithMyID(2), tcnetwork.WithNetwork([]string{"zk2"}, network))
	write(t, addrOf(t, first))
	read(t, addrOf(t, second))
	visit(t, addrOf(t, second), func(_ context.Context, zk *recipes.Client) {
		testenv.Equal(t, zk.State().SessionTimeout, 7*time.Second)
	})
}
