package zkserver_test

import (
	"testing"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

func TestMetricsFollowWhatClientsDo(t *testing.T) {
	t.Parallel()
	var servers []*zkserver.Server
	for _, cfg := range threeMembers(t) {
		servers = append(servers, start(t, cfg))
	}
	eventually(t, "a leader with two followers", func() bool {
		return servers[0].Metrics().SyncedFollowers+servers[1].Metrics().SyncedFollowers+servers[2].Metrics().SyncedFollowers == 2
	})
	s := servers[0]
	must(t, s.WaitReady(t.Context()))
	c := dial(t, s.Addr())
	before := s.Metrics()
	c.create("/a", []byte("12345"), wire.Ephemeral)
	c.get("/a")
	eventually(t, "two more replies", func() bool { return s.Metrics().Sent == before.Sent+2 })
	m := s.Metrics()
	equal(t, "connections and ephemerals", [2]int{m.Connections, m.Ephemerals}, [2]int{1, 1})
	equal(t, "the growth", [3]int64{m.Received - before.Received, m.DataSize - before.DataSize, m.SampledWrites - before.SampledWrites}, [3]int64{2, 7, 1})
}
