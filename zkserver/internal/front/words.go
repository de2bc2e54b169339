package front

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// version claims the release whose protocol is spoken, in the form that clients
// and monitoring tools parse.
const version = "3.9.0-zookit, built on 01/01/1970 00:00 UTC"

// maxDumped bounds each list of the word dump, which holds up writes while it is made.
const maxDumped = 10_000

// report is the answer to a four-letter word, in the making.
type report struct {
	strings.Builder
	*Front
	mode string
}

func (r *report) printf(format string, args ...any) { fmt.Fprintf(r, format, args...) }

// reports holds the words that need a server which is serving.
var reports = map[string]func(*report){
	"srvr": (*report).srvr, "stat": (*report).stat, "mntr": (*report).mntr, "conf": (*report).conf,
	"cons": (*report).cons, "wchs": (*report).wchs, "dump": (*report).dump,
}

// answerWord answers a four-letter word. No request starts like one, since as
// a length it would be far too large.
func (f *Front) answerWord(word string) (answer string, isWord bool) {
	switch {
	case strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "":
		return "", false
	case word != "srvr" && !slices.Contains(f.cfg.Words, word) && !slices.Contains(f.cfg.Words, "*"):
		return word + " is not executed because it is not in the whitelist.\n", true
	}
	switch r := (&report{Front: f, mode: f.backend.Mode()}); {
	case word == "ruok":
		return "imok", true
	case word == "envi":
		return environment(), true
	case word == "isro" && r.mode == "":
		return "null", true
	case word == "isro":
		return "rw", true
	case reports[word] == nil:
		return word + " is not executed because this server does not have it.\n", true
	case r.mode == "":
		return "This ZooKeeper instance is not currently serving requests\n", true
	default:
		reports[word](r)
		return r.String(), true
	}
}

func (c *conn) sendWord(answer string) error {
	if _, err := io.WriteString(c.stream, answer); err != nil {
		return err
	}
	// Closing with input unread, such as a newline, would reset the connection
	// and might cost the client the answer.
	if half, ok := c.stream.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.CopyN(io.Discard, c.stream, 1<<10)
	}
	return io.EOF
}

func environment() string {
	host, _ := os.Hostname()
	dir, _ := os.Getwd()
	return fmt.Sprintf("Environment:\nzookeeper.version=%s\nhost.name=%s\ngo.version=%s\nos.name=%s\nos.arch=%s\nuser.dir=%s\n",
		version, cmp.Or(host, "<NA>"), runtime.Version(), runtime.GOOS, runtime.GOARCH, cmp.Or(dir, "<NA>"))
}

func (r *report) conf() { r.WriteString(r.cfg.Settings) }

func (r *report) srvr() {
	r.printf("Zookeeper version: %s\n", version)
	r.totals()
}

func (r *report) stat() {
	r.printf("Zookeeper version: %s\nClients:\n", version)
	r.connections(false)
	r.totals()
}

func (r *report) cons() { r.connections(true) }

func (r *report) totals() {
	t, conns := r.totalTraffic()
	r.printf("Latency min/avg/max: %d/%.4f/%d\nReceived: %d\nSent: %d\nConnections: %d\nOutstanding: %d\n",
		t.latency.least.Milliseconds(), t.latency.meanMillis(), t.latency.most.Milliseconds(), t.taken, t.sent, conns, t.unanswered)
	r.tree.RLock()
	defer r.tree.RUnlock()
	r.printf("Zxid: %#x\nMode: %s\nNode count: %d\n", r.tree.Zxid(), r.mode, r.tree.NodeCount())
}

func (r *report) mntr() {
	line := func(name string, value any) { r.printf("zk_%s\t%v\n", name, value) }
	t, conns := r.totalTraffic()
	line("version", version)
	line("server_state", r.mode)
	line("avg_latency", fmt.Sprintf("%.4f", t.latency.meanMillis()))
	line("max_latency", t.latency.most.Milliseconds())
	line("min_latency", t.latency.least.Milliseconds())
	line("packets_received", t.taken)
	line("packets_sent", t.sent)
	line("num_alive_connections", conns)
	line("outstanding_requests", t.unanswered)
	line("watch_count", r.WatchCount())
	line("uptime", time.Since(r.started).Milliseconds())
	if l, leading := r.backend.Learners(); leading {
		line("learners", l.All)
		line("synced_followers", l.SyncedVoters)
		line("synced_observers", l.SyncedObservers)
	}
	r.tree.RLock()
	defer r.tree.RUnlock()
	line("znode_count", r.tree.NodeCount())
	line("ephemerals_count", r.tree.EphemeralCount())
	line("approximate_data_size", r.tree.DataSize())
	line("global_sessions", r.tree.SessionCount())
}

func (r *report) wchs() {
	s := r.watches.Summary()
	r.printf("%d connections watching %d paths\nTotal watches:%d\n", s.Watchers, s.Paths, s.Watches)
}

var opNames = map[wire.Op]string{
	wire.OpConnect: "SESS", wire.OpCloseSession: "CLOS", wire.OpPing: "PING", wire.OpSync: "SYNC",
	wire.OpCreate: "CREA", wire.OpCreate2: "CREA", wire.OpCreateContainer: "CREA", wire.OpCreateTTL: "CREA",
	wire.OpDelete: "DELE", wire.OpSetData: "SETD", wire.OpSetACL: "SETA", wire.OpMulti: "MULT", wire.OpMultiRead: "MLTR",
	wire.OpExists: "EXIS", wire.OpGetData: "GETD", wire.OpGetACL: "GETA", wire.OpGetChildren: "GETC", wire.OpGetChildren2: "GETC",
	wire.OpCountDescendants: "GETACN", wire.OpGetEphemerals: "GETE", wire.OpWhoAmI: "HOMI",
	wire.OpSetWatches: "SETW", wire.OpSetWatches2: "STW2", wire.OpAddWatch: "ADDW", wire.OpCheckWatches: "CHKW", wire.OpRemoveWatches: "REMW",
}

func (r *report) connections(detailed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range slices.SortedFunc(maps.Keys(r.conns), func(a, b *conn) int { return a.opened.Compare(b.opened) }) {
		t := c.traffic()
		r.printf(" /%s[1](queued=%d,recved=%d,sent=%d", c.socket.RemoteAddr(), t.unanswered, t.taken, t.sent)
		if detailed && c.session != 0 {
			c.mu.Lock()
			last := c.last
			c.mu.Unlock()
			r.printf(",sid=%#x,lop=%s,est=%d,to=%d,lcxid=%#x,lzxid=%#x,lresp=%d,llat=%d,minlat=%d,avglat=%d,maxlat=%d",
				uint64(c.session), cmp.Or(opNames[last.op], "NA"), c.opened.UnixMilli(), c.hello.timeout,
				last.xid, last.zxid, r.started.Add(last.sent).UnixMilli(), last.took.Milliseconds(),
				t.latency.least.Milliseconds(), int64(t.latency.meanMillis()), t.latency.most.Milliseconds())
		}
		r.WriteString(")\n")
	}
	r.WriteString("\n")
}

// dump lists sessions as Apache's followers do, since only a leader knows when they expire.
func (r *report) dump() {
	r.tree.RLock()
	defer r.tree.RUnlock()
	var sessions, ephemerals []string
	owners, left := 0, maxDumped
	r.tree.Sessions(func(id int64, timeout int32) {
		if len(sessions) < maxDumped {
			sessions = append(sessions, fmt.Sprintf("%#x\t%dms\n", uint64(id), timeout))
		}
		if paths := r.tree.Ephemerals(id); len(paths) > 0 {
			if owners++; left > 0 {
				paths = paths[:min(len(paths), left)]
				ephemerals, left = append(ephemerals, fmt.Sprintf("%#x:\n\t%s\n", uint64(id), strings.Join(paths, "\n\t"))), left-len(paths)
			}
		}
	})
	r.printf("SessionTracker dump:\nGlobal Sessions(%d):\n%s", r.tree.SessionCount(), strings.Join(sessions, ""))
	r.printf("ephemeral nodes dump:\nSessions with Ephemerals (%d):\n%s", owners, strings.Join(ephemerals, ""))
	if r.tree.SessionCount() > maxDumped || r.tree.EphemeralCount() > maxDumped {
		r.printf("(each list stops at %d)\n", maxDumped)
	}
	r.WriteString("Connections dump:\n")
	r.connections(false)
}
