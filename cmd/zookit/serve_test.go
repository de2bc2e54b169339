//go:build unix

package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
)

func serveAll(t *testing.T, n int, config ...string) []*apachetest.Server {
	t.Parallel()
	return apachetest.Ensemble(t, n, apachetest.Options{Program: []string{program, "serve"}, Config: config})
}

func dial(t *testing.T, servers ...*apachetest.Server) *zk.Conn {
	conn, _, err := zk.Connect(strings.Split(apachetest.ConnectString(servers), ","), 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func revive(t *testing.T, servers ...*apachetest.Server) {
	for _, s := range servers {
		Must(t, s.Launch())
	}
	for _, s := range servers {
		Must(t, s.WaitReady())
	}
}

// loseNothing strikes several times amid writes, and then looks on every server
// for all that was acknowledged.
func loseNothing(t *testing.T, servers []*apachetest.Server, strikes ...func()) {
	var (
		conn         = dial(t, servers...)
		writers      sync.WaitGroup
		stop         atomic.Bool
		acknowledged sync.Map
		count        atomic.Int64
	)
	defer writers.Wait()
	defer stop.Store(true)
	for range 8 {
		writers.Go(func() {
			for !stop.Load() {
				if path, err := conn.Create("/n", nil, zk.FlagSequence, zk.WorldACL(zk.PermAll)); err == nil {
					if _, repeated := acknowledged.Swap(path[1:], true); repeated {
						t.Errorf("%s was created twice", path)
					}
					count.Add(1)
				}
			}
		})
	}
	for _, strike := range append(strikes, func() { stop.Store(true) }) {
		for goal, giveUp := count.Load()+200, time.Now().Add(time.Minute); count.Load() < goal; time.Sleep(time.Millisecond) {
			if time.Now().After(giveUp) {
				t.Fatal("writes do not resume")
			}
		}
		strike()
	}
	writers.Wait()
	for _, s := range servers {
		names, _, err := dial(t, s).Children("/")
		Must(t, err)
		slices.Sort(names)
		for name := range acknowledged.Range {
			if _, found := slices.BinarySearch(names, name.(string)); !found {
				t.Fatalf("%s has lost %s", s.Addr(), name)
			}
		}
	}
}

func TestKill9LosesNoAcknowledgedWrite(t *testing.T) {
	servers := serveAll(t, 1, "snapCount=70")
	strike := func() {
		servers[0].Kill()
		revive(t, servers[0])
	}
	loseNothing(t, servers, strike, strike, strike, strike)
}

func TestAnEnsembleSurvivesKill9OfItsLeaderAndOfAll(t *testing.T) {
	servers := serveAll(t, 3, "snapCount=70")
	leader := servers[0]
	killLeader := func() {
		for _, s := range servers {
			if s.Mode() == "leader" {
				leader = s
			}
		}
		leader.Kill()
	}
	reviveLeader := func() { revive(t, leader) }
	loseNothing(t, servers, killLeader, reviveLeader, killLeader, reviveLeader, func() {
		for _, s := range servers {
			s.Kill()
		}
		revive(t, servers...)
	})
}

func TestMembersOnSeveralLoopbackAddressesKnowEachOther(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127/8 on its loopback interface")
	}
	port := apachetest.FreePort()
	line := func(id int) string { return fmt.Sprintf("server.%d=127.0.0.%d:%d:3888", id, id, port) }
	servers := serveAll(t, 4, line(1), line(2), line(3), line(4)+":observer")
	var modes []string
	for _, s := range servers {
		modes = append(modes, s.Mode())
	}
	if slices.Sort(modes[:3]); !slices.Equal(modes, []string{"follower", "follower", "leader", "observer"}) {
		t.Fatalf("the modes are %v", modes)
	}
	loseNothing(t, servers)
}

func TestSIGTERMStopsTheServerCleanly(t *testing.T) {
	s := serveAll(t, 1)[0]
	_, err := dial(t, s).Set("/", []byte("kept"), -1)
	Must(t, err)
	output, exit := s.Terminate()
	if exit != nil || !strings.Contains(output, s.DataDir()) || !strings.Contains(output, "admin.enableServer") {
		t.Fatalf("it ended with %v, and should have named its directory and the ignored keys:\n%s", exit, output)
	}
	revive(t, s)
	if data, _, err := dial(t, s).Get("/"); err != nil || string(data) != "kept" {
		t.Fatalf("after the restart: %q, %v", data, err)
	}
}

func TestASecondProcessOnTheSameDirectoryFails(t *testing.T) {
	s, path := serveAll(t, 1)[0], filepath.Join(t.TempDir(), "zoo.cfg")
	Must(t, os.WriteFile(path, []byte("clientPort=0\nclientPortAddress=127.0.0.1\ndataDir="+s.DataDir()), 0o600))
	second := exec.CommandContext(t.Context(), program, "serve", path)
	if output, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "another server is using it") {
		t.Fatalf("%v: %s", second.ProcessState, output)
	}
}
