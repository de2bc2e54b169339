//go:build unix

package containers

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zookit/zookit/integration/internal/dockertest"
	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/internal/testenv"
)

var services = []string{"zk1", "zk2", "zk3", "zk4"}

// ownedOverride writes a compose file that only marks all as this run's, and keeps look-ups on this machine.
func ownedOverride(t *testing.T) string {
	type object = map[string]any
	owned := object{"labels": dockertest.Labels()}
	containers, volumes := object{}, object{}
	for _, name := range services {
		containers[name], volumes[name] = object{"labels": dockertest.Labels(), "dns": "127.0.0.1"}, owned
	}
	text, err := json.Marshal(object{"services": containers, "volumes": volumes, "networks": object{"default": owned}})
	testenv.Must(t, err)
	file := filepath.Join(t.TempDir(), "owned.yaml")
	testenv.Must(t, os.WriteFile(file, text, 0o600))
	return file
}

func TestTheComposeFile(t *testing.T) {
	t.Parallel()
	env := append(os.Environ(), "ZOOKIT_IMAGE="+dockertest.Image(t))
	command := []string{"docker", "compose"}
	if exec.Command("docker", "compose", "version").Run() != nil {
		command = []string{"docker-compose"}
		_, missing := exec.LookPath(command[0])
		apachetest.Need(t, "Docker Compose", missing)
	}
	command = append(command, "-p", "zookit-test-"+strings.ToLower(rand.Text()), "-f", "compose.yaml", "-f", ownedOverride(t))
	var addrs []string
	for _, name := range services {
		port := apachetest.FreePort()
		env = append(env, fmt.Sprintf("%s_PORT=%d", strings.ToUpper(name), port))
		addrs = append(addrs, fmt.Sprintf("127.0.0.1:%d", port))
	}
	compose := func(args ...string) {
		cmd := exec.Command(command[0], slices.Concat(command[1:], args)...)
		cmd.Dir, cmd.Env = dockertest.Checkout, env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("compose %v: %v\n%s", args, err, output)
		}
	}
	up := func() {
		compose("up", "--detach")
		await(t, "three vote and one observes", func() bool {
			var modes []string
			for _, addr := range addrs {
				modes = append(modes, apachetest.Mode(addr))
			}
			slices.Sort(modes[:3])
			return slices.Equal(modes, []string{"follower", "follower", "leader", "observer"})
		})
	}
	t.Cleanup(func() { compose("down", "--volumes") })

	up()
	write(t, addrs[3])
	compose("down")
	up()
	for _, addr := range addrs {
		read(t, addr)
	}
}
