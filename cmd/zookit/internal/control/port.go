// Package control lets whoever can read a server's data directory stop that
// server and back it up.
//
// The server listens on a free loopback port, and answers only to a random token.
// Both are in a file there that only its owner can read, so reaching the port
// gains nobody anything. A lock beside it shows that the server is alive, which
// a process ID, being reused, could not.
package control

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/zookit/zookit/zkserver"
)

const (
	lockName   = "zookit.lock"
	recordName = "zookit.control"
	infoHeader = "Backup-Info"
	pollEvery  = 10 * time.Millisecond
)

// record is the content of the file.
type record struct {
	PID   int    `json:"pid"`
	HTTP  string `json:"http"` // as the server was told it
	Port  int    `json:"port"`
	Token string `json:"token"`
}

// Target is what the port controls.
type Target struct {
	HTTP   string
	Server func() *zkserver.Server // nil until it has started
	Stop   func()
}

// Port is a server's end.
type Port struct {
	file string
	lock *flock.Flock
	http *http.Server
}

// Open claims a data directory for this process.
func Open(dataDir string, target Target) (_ *Port, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	p := &Port{file: filepath.Join(dataDir, recordName), lock: flock.New(filepath.Join(dataDir, lockName))}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // Find takes the lock for a moment
	defer cancel()
	if _, err := p.lock.TryLockContext(ctx, pollEvery); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: another server is using it; see 'zookit status'", dataDir)
	} else if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, p.lock.Close())
	}
	r := record{os.Getpid(), target.HTTP, listener.Addr().(*net.TCPAddr).Port, rand.Text()}
	p.http = &http.Server{Handler: target.handler(r.Token), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 4 << 10}
	p.http.SetKeepAlivesEnabled(false)
	go func() { _ = p.http.Serve(listener) }() // it ends only through Close
	if err := r.write(p.file); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// write makes a new file, since an old one may be open to others.
func (r record) write(path string) error {
	f, err := os.CreateTemp(filepath.Dir(path), recordName+"-*")
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(f).Encode(r), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Close tells those who wait that the server has stopped.
func (p *Port) Close() error {
	_ = os.Remove(p.file) // without the lock it means nothing
	return errors.Join(p.http.Close(), p.lock.Close())
}

func (t Target) handler(token string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", t.whenStarted(func(w http.ResponseWriter, _ *http.Request, s *zkserver.Server) {
		_ = json.NewEncoder(w).Encode(s.Metrics())
	}))
	mux.HandleFunc("GET /backup", t.whenStarted(sendBackup))
	mux.HandleFunc("POST /stop", func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		t.Stop()
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 0 {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (t Target) whenStarted(serve func(http.ResponseWriter, *http.Request, *zkserver.Server)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if server := t.Server(); server != nil {
			serve(w, r, server)
		} else {
			http.Error(w, "the server is still recovering its data", http.StatusServiceUnavailable)
		}
	}
}

// sendBackup reports in a trailer, so that a backup without one is known to be incomplete.
func sendBackup(w http.ResponseWriter, r *http.Request, server *zkserver.Server) {
	w.Header().Set("Trailer", infoHeader)
	var o outcome
	var err error
	if o.Info, err = server.Backup(r.Context(), w); err != nil {
		o.Error = err.Error()
	}
	text, _ := json.Marshal(o) // it holds nothing that could fail
	w.Header().Set(infoHeader, string(text))
}

type outcome struct {
	Info  zkserver.BackupInfo
	Error string
}
