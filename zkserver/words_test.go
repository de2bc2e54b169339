package zkserver_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

func word(t *testing.T, addr, word string) string {
	t.Helper()
	answer, err := wiretest.Word(addr, word)
	must(t, err)
	return answer
}

func TestGoZookeeperParsesTheWords(t *testing.T) {
	t.Parallel()
	addr := zktest.Server(t).Addr()
	c := dial(t, addr)
	zxid := c.expect(wire.OK, wiretest.Create("/node", nil, wire.Persistent)).Zxid
	equal(t, "ruok", zk.FLWRuok([]string{addr}, patience), []bool{true})

	stats, _ := zk.FLWSrvr([]string{addr}, patience)
	must(t, stats[0].Error)
	equal(t, "mode", stats[0].Mode, zk.ModeStandalone)
	equal(t, "nodes and zxid", [2]int64{stats[0].NodeCount, int64(stats[0].Epoch)<<32 | int64(stats[0].Counter)}, [2]int64{5, zxid})

	servers, _ := zk.FLWCons([]string{addr}, patience)
	must(t, servers[0].Error)
	equal(t, "clients", len(servers[0].Clients), 1)
	got := servers[0].Clients[0]
	equal(t, "the client", []any{got.Addr, got.SessionID, got.LastOperation, got.Lcxid, got.Lzxid, got.Timeout, got.Received, got.Sent},
		[]any{c.LocalAddr().String(), c.Session.ID, "CREA", int64(1), zxid, int32(60000), int64(2), int64(2)})
}

// Each pattern describes Apache's answer, and must describe ours.
func TestTheWordsHaveApachesForm(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		path := s.create(s.root+"/e", nil, wire.Ephemeral)
		s.do(wiretest.Read(wire.OpGetData, path, true))
		const (
			version = `3\.\d+\.\d+-.*, built on .*\n`
			totals  = `Latency min/avg/max: \d+/[\d.]+/\d+\nReceived: \d+\nSent: \d+\nConnections: \d+\nOutstanding: \d+\nZxid: 0x\w+\nMode: \w+\nNode count: \d+\n`
			client  = ` /[\d.:]+\[\d+\]\(queued=-?\d+,recved=\d+,sent=\d+`
		)
		patterns := map[string][]string{
			"ruok": {`^imok$`},
			"isro": {`^rw$`},
			"srvr": {`^Zookeeper version: ` + version + totals},
			"stat": {`^Zookeeper version: ` + version + `Clients:\n(` + client + `\)\n)+\n` + totals},
			"envi": {`^Environment:\nzookeeper.version=` + version + `host.name=`},
			"conf": {`^clientPort=` + s.addr[len("127.0.0.1:"):] + `\nsecureClientPort=-1\ndataDir=`, `\ntickTime=50\nmaxClientCnxns=0\nminSessionTimeout=100\nmaxSessionTimeout=60000\n`, `\nserverId=\d\n`},
			"cons": {client + fmt.Sprintf(`,sid=%#x,lop=GETD,est=\d+,to=60000,lcxid=0x3,lzxid=0x\w+,lresp=\d+,llat=\d+,minlat=\d+,avglat=\d+,maxlat=\d+\)\n`, s.Session.ID)},
			"wchs": {`^[1-9]\d* connections watching [1-9]\d* paths\nTotal watches:[1-9]\d*\n$`},
			"dump": {`^SessionTracker dump:\n`, `\nephemeral nodes dump:\nSessions with Ephemerals \(\d+\):\n`, fmt.Sprintf(`\n%#x:\n\t%s\n`, s.Session.ID, path), `\nConnections dump:\n`},
			"mntr": {`^zk_version\t` + version + `zk_server_state\t\w+\n`},
		}
		for name := range strings.FieldsSeq(`avg_latency max_latency min_latency packets_received packets_sent num_alive_connections
			outstanding_requests znode_count watch_count ephemerals_count approximate_data_size global_sessions uptime`) {
			patterns["mntr"] = append(patterns["mntr"], `\nzk_`+name+`\t[\d.]+\n`)
		}
		for w, list := range patterns {
			answer := word(t, s.addr, w+"\n")
			for _, pattern := range list {
				if !regexp.MustCompile(pattern).MatchString(answer) {
					t.Errorf("%s does not match %s:\n%s", w, pattern, answer)
				}
			}
		}
	})
}

func TestMntrCountsDataAndFollowers(t *testing.T) {
	t.Parallel()
	cluster := steadyEnsemble(t)
	addr := cluster.MemberAddr(cluster.Leader())
	value := func(name string) (n int) {
		_, rest, _ := strings.Cut(word(t, addr, "mntr"), "zk_"+name+"\t")
		_, err := fmt.Sscan(rest, &n)
		must(t, err)
		return n
	}
	c := dial(t, addr)
	size := value("approximate_data_size")
	c.create("/four", []byte("1"), wire.Ephemeral)
	c.do(wiretest.SetData("/four", []byte("123"), -1))
	equal(t, "the figures", []int{value("approximate_data_size") - size, value("ephemerals_count"), value("synced_followers")}, []int{8, 1, 2})
	c.end()
	equal(t, "the figures", []int{value("approximate_data_size") - size, value("ephemerals_count")}, []int{0, 0})
}

func TestOnlyAllowedWordsAreAnswered(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{"": "ruok srvr", "mntr": "srvr mntr", "*": "ruok srvr mntr dump"} {
		cfg := zkserver.Config{InMemory: true}
		if list != "" {
			cfg.FourLetterWords = []string{list}
		}
		addr := start(t, cfg).Addr()
		answered := slices.DeleteFunc([]string{"ruok", "srvr", "mntr", "dump", "wchp"}, func(w string) bool {
			return strings.HasPrefix(word(t, addr, w), w+" is not executed because ")
		})
		equal(t, "the words answered", strings.Join(answered, " "), want)
	}
}

func TestADumpIsBounded(t *testing.T) {
	t.Parallel()
	addr := zktest.Server(t).Addr()
	dial(t, addr).do(wiretest.Multi(slices.Repeat([]wiretest.Request{wiretest.Create("/e", nil, wire.EphemeralSequential)}, 10_500)...))
	answer := word(t, addr, "dump")
	equal(t, "nodes listed", strings.Count(answer, "\t/e"), 10_000)
	equal(t, "whether it says so", strings.Contains(answer, "stops at 10000"), true)
}
