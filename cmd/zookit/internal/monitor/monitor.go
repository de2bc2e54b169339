// Package monitor is a server's optional HTTP port: health, readiness and
// metrics. It shows no paths or data, and changes nothing.
package monitor

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver"
)

// Monitor is an open HTTP port.
type Monitor struct {
	http *http.Server
	addr string
}

// Start serves on addr, where a bare port means loopback. server is nil while
// it recovers its data.
func Start(addr string, server func() *zkserver.Server) (*Monitor, error) {
	read := func() (m zkserver.Metrics) {
		if s := server(); s != nil {
			m = s.Metrics()
		}
		return m
	}
	metrics, err := metricsHandler(read)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		read() // a server that is stuck does not answer
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if mode := read().Mode; mode == zkserver.NotServing {
			http.Error(w, "not serving", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, mode)
		}
	})

	if !strings.Contains(addr, ":") {
		addr = "127.0.0.1:" + addr
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("the HTTP port: %w", err)
	}
	m := &Monitor{addr: listener.Addr().String(), http: &http.Server{
		Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}}
	go func() { _ = m.http.Serve(listener) }() // it ends only through Close
	return m, nil
}

// Addr returns the host:port that is served.
func (m *Monitor) Addr() string { return m.addr }

// Close closes the port and its connections.
func (m *Monitor) Close() error { return m.http.Close() }
