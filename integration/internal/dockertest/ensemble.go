//go:build unix

package dockertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tcnetwork "github.com/testcontainers/testcontainers-go/network"

	"github.com/zookit/zookit/integration/zkcontainer"
	"github.com/zookit/zookit/internal/apachetest"
)

// Ensemble is some voters and an observer, each a container with a zoo.cfg and a
// myid. They talk on a private network, and clients come in by another, so a
// member can be cut from its peers alone. Members count from 0.
type Ensemble struct {
	t       *testing.T
	config  []string
	network string
	logs    string // a directory
	members []*member
}

type member struct {
	*zkcontainer.Container
	ip   netip.Addr
	port string // stays the same across restarts
}

// StartEnsemble starts an ensemble that ends with the test, with config in each
// zoo.cfg. The members' logs go to the test's artifact directory.
func StartEnsemble(t *testing.T, voters int, config ...string) *Ensemble {
	t.Helper()
	Image(t)
	e := &Ensemble{t: t, config: slices.Clone(config), logs: t.ArtifactDir()}
	ip := e.makeNetwork().Addr().Next() // the gateway
	for i := range voters + 1 {
		ip = ip.Next()
		e.members = append(e.members, &member{ip: ip, port: strconv.Itoa(apachetest.FreePort())})
		e.config = append(e.config, fmt.Sprintf("server.%d=%s:2888:3888", i+1, ip))
	}
	e.config[len(e.config)-1] += ":observer"
	for i := range e.members {
		e.create(i)
	}
	return e
}

// makeNetwork picks a free subnet, as fixed addresses need, in the range that is set aside for tests.
func (e *Ensemble) makeNetwork() netip.Prefix {
	for tries := 0; ; tries++ {
		subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, rand.N[byte](255), rand.N[byte](16) << 4}), 28)
		made, err := tcnetwork.New(e.t.Context(), tcnetwork.WithInternal(), tcnetwork.WithLabels(Labels()),
			tcnetwork.WithIPAM(&network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet}}}))
		if err != nil && strings.Contains(err.Error(), "overlaps") && tries < 10 {
			continue
		}
		must(e.t, err)
		testcontainers.CleanupNetwork(e.t, made)
		e.network = made.ID
		return subnet
	}
}

func (e *Ensemble) create(i int) {
	m := e.members[i]
	join := func(ctx context.Context, c testcontainers.Container) error { return e.join(ctx, c, m.ip) }
	c := Run(e.t, m.port, zkcontainer.WithConfig(e.config...), zkcontainer.WithMyID(i+1), testcontainers.WithNoStart(),
		// Health checks of six members cost a small machine much of its time.
		testcontainers.WithConfigModifier(func(c *container.Config) { c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}} }),
		testcontainers.WithAdditionalLifecycleHooks(testcontainers.ContainerLifecycleHooks{PostCreates: []testcontainers.ContainerHook{join}}))
	m.Container = c
	e.t.Cleanup(func() {
		if m.Container == c {
			e.saveLog(i)
		}
	})
	e.Start(i)
}

func (e *Ensemble) join(ctx context.Context, c testcontainers.Container, ip netip.Addr) error {
	_, err := engine.NetworkConnect(ctx, e.network, client.NetworkConnectOptions{
		Container:      c.GetContainerID(),
		EndpointConfig: &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: ip}},
	})
	return err
}

func (e *Ensemble) saveLog(i int) {
	name := fmt.Sprintf("server-%d-%.8s.log", i+1, e.id(i))
	must(e.t, os.WriteFile(filepath.Join(e.logs, name), []byte(e.Log(i)), 0o600))
}

func (e *Ensemble) id(i int) string { return e.members[i].GetContainerID() }

func (e *Ensemble) check(_ any, err error) {
	e.t.Helper()
	must(e.t, err)
}

// Addrs returns the members' client addresses, with the observer's last.
func (e *Ensemble) Addrs() (addrs []string) {
	for _, m := range e.members {
		addrs = append(addrs, "127.0.0.1:"+m.port)
	}
	return addrs
}

// Log returns what member i has printed since it last had an empty disk.
func (e *Ensemble) Log(i int) string { return Logs(e.t, e.members[i]) }

// Start starts a member that is down, without waiting for it to serve.
func (e *Ensemble) Start(i int) {
	e.check(engine.ContainerStart(e.t.Context(), e.id(i), client.ContainerStartOptions{}))
}

// Kill is kill -9, of all the members before it waits for any.
func (e *Ensemble) Kill(members ...int) {
	failures := make(chan error)
	for _, i := range members {
		go func() {
			_, err := e.signal(i, "KILL")
			failures <- err
		}()
	}
	var all error
	for range members {
		all = errors.Join(all, <-failures)
	}
	must(e.t, all)
}

// Stop ends a member with SIGTERM, which it must take in good order.
func (e *Ensemble) Stop(i int) {
	status, err := e.signal(i, "TERM")
	if must(e.t, err); status != 0 {
		e.t.Errorf("server %d answered SIGTERM with exit status %d", i+1, status)
	}
}

func (e *Ensemble) signal(i int, signal string) (status int64, err error) {
	ctx := e.t.Context()
	if _, err := engine.ContainerKill(ctx, e.id(i), client.ContainerKillOptions{Signal: signal}); err != nil {
		return 0, err
	}
	wait := engine.ContainerWait(ctx, e.id(i), client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case exit := <-wait.Result:
		return exit.StatusCode, nil
	case err := <-wait.Error:
		return 0, err
	}
}

// StartEmpty starts a member that is down on a new, empty volume.
func (e *Ensemble) StartEmpty(i int) {
	e.saveLog(i)
	must(e.t, removeContainer(e.t.Context(), engine, e.id(i)))
	e.create(i)
}

// SetPaused freezes or thaws a member.
func (e *Ensemble) SetPaused(i int, paused bool) {
	if paused {
		e.check(engine.ContainerPause(e.t.Context(), e.id(i), client.ContainerPauseOptions{}))
	} else {
		e.check(engine.ContainerUnpause(e.t.Context(), e.id(i), client.ContainerUnpauseOptions{}))
	}
}

// SetCut takes a member off the private network, without a word to its peers, or puts it back.
func (e *Ensemble) SetCut(i int, cut bool) {
	if cut {
		e.check(engine.NetworkDisconnect(e.t.Context(), e.network, client.NetworkDisconnectOptions{Container: e.id(i)}))
	} else {
		must(e.t, e.join(e.t.Context(), e.members[i], e.members[i].ip))
	}
}
