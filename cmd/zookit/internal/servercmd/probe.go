package servercmd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zookit/zookit/cmd/zookit/internal/control"
	"github.com/zookit/zookit/zkserver"
)

// report is what one server says of itself.
type report struct {
	Server      string `json:"server"`
	Mode        string `json:"mode,omitempty"`
	Zxid        int64  `json:"zxid,string,omitempty"`
	Lag         *int64 `json:"lag,omitempty"` // transactions behind the leader, if they can be counted
	Nodes       int    `json:"nodes"`
	Connections int    `json:"connections"`
	Error       string `json:"error,omitempty"`
}

// prober asks with the four-letter word srvr, which needs no session and which
// Apache ZooKeeper allows by default.
type prober struct {
	tls     *tls.Config
	timeout time.Duration
}

var errNotServing = errors.New("it is running but not serving: it is starting, or has no majority")

func (p prober) askAll(ctx context.Context, servers []string) []report {
	reports := make([]report, len(servers))
	var all sync.WaitGroup
	for i, server := range servers {
		all.Go(func() {
			var err error
			if reports[i], err = p.ask(ctx, server); err != nil {
				reports[i].Error = err.Error()
			}
		})
	}
	all.Wait()
	countLag(reports)
	return reports
}

func (p prober) ask(ctx context.Context, server string) (report, error) {
	r := report{Server: server}
	answer, err := p.exchange(ctx, server)
	if err != nil {
		return r, err
	}
	for line := range strings.Lines(answer) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Mode":
			r.Mode = value
		case "Zxid":
			r.Zxid, _ = strconv.ParseInt(value, 0, 64)
		case "Node count":
			r.Nodes, _ = strconv.Atoi(value)
		case "Connections":
			r.Connections, _ = strconv.Atoi(value)
			r.Connections = max(r.Connections-1, 0) // without ours
		}
	}
	switch {
	case r.Mode != "":
		return r, nil
	case strings.Contains(answer, "not currently serving"):
		return r, errNotServing
	case answer == "":
		return r, errors.New("it hung up: the port may need --tls, or have too many connections")
	}
	return r, fmt.Errorf("it answered srvr with %.80q", answer)
}

// askProcess is for a local server that speaks only TLS, so that a health check needs no certificate.
func (p prober) askProcess(ctx context.Context, s setup) report {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	var m zkserver.Metrics
	process, err := control.Find(s.DataDir)
	if err == nil {
		m, err = process.Metrics(ctx)
	}
	if err == nil && m.Mode == zkserver.NotServing {
		err = errNotServing
	}
	if err != nil {
		return report{Server: s.localAddr(), Error: err.Error()}
	}
	return report{Server: s.localAddr(), Mode: string(m.Mode), Zxid: m.Zxid, Nodes: m.Nodes, Connections: m.Connections}
}

func (p prober) exchange(ctx context.Context, server string) (string, error) {
	deadline := time.Now().Add(p.timeout)
	dialer := &net.Dialer{Deadline: deadline}
	dial := dialer.DialContext
	if p.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: p.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", server)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(deadline) // it fails only where the write will
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, 64<<10))
	if len(answer) > 0 { // Apache may reset the connection behind its answer
		err = nil
	}
	return string(answer), err
}

// countLag compares with the leader of the latest epoch. Until an epoch's first
// write, Apache's leader reports its counter as 0 and the others an earlier epoch.
func countLag(reports []report) {
	var leader *report
	for i, r := range reports {
		if r.Mode == "leader" && (leader == nil || r.Zxid > leader.Zxid) {
			leader = &reports[i]
		}
	}
	for i, r := range reports {
		switch {
		case leader == nil || r.Mode == "" || r.Mode == "standalone":
		case r.Zxid>>32 == leader.Zxid>>32:
			reports[i].Lag = new(max(leader.Zxid-r.Zxid, 0)) // the leader may have answered first
		case uint32(leader.Zxid) == 0 && r.Mode != "leader":
			reports[i].Lag = new(int64(0))
		}
	}
}

// splitServers takes a connect string, whose chroot does not matter here.
func splitServers(list string) (servers []string) {
	list, _, _ = strings.Cut(list, "/")
	for server := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
			server += ":2181"
		}
		servers = append(servers, server)
	}
	return servers
}
