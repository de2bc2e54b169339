package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/zookit/zookit/zkserver"
)

// ErrNotRunning means that no zookit serve has the data directory.
var ErrNotRunning = errors.New("no server is running")

// Process is a running server, seen from outside.
type Process struct {
	record
	lock *flock.Flock
}

// Find returns the server that has a data directory.
func Find(dataDir string) (*Process, error) {
	p := &Process{lock: flock.New(filepath.Join(dataDir, lockName), flock.SetFlag(os.O_RDONLY))}
	free, err := p.lock.TryRLock()
	var text []byte
	if err == nil && !free {
		text, err = os.ReadFile(filepath.Join(dataDir, recordName))
	}
	switch _ = p.lock.Unlock(); {
	case free || errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w on %s", ErrNotRunning, dataDir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: run this as the user that the server runs as", err)
	case err != nil:
		return nil, err
	}
	return p, json.Unmarshal(text, &p.record)
}

func (p *Process) ask(ctx context.Context, method, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", p.Port, path), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+p.Token)
	response, err := new(http.Transport).RoundTrip(request) // through no proxy, and to no other address
	if err != nil {
		return nil, fmt.Errorf("process %d does not answer (if it is in a container, run this there): %w", p.PID, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, fmt.Errorf("process %d: %s", p.PID, strings.TrimSpace(string(reason)))
	}
	return response, nil
}

// Metrics fails while the server is recovering its data.
func (p *Process) Metrics(ctx context.Context) (m zkserver.Metrics, _ error) {
	response, err := p.ask(ctx, http.MethodGet, "/metrics")
	if err != nil {
		return m, err
	}
	defer response.Body.Close()
	return m, json.NewDecoder(response.Body).Decode(&m)
}

// Stop returns once the server has let go of its ports and its data.
func (p *Process) Stop(ctx context.Context) error {
	response, err := p.ask(ctx, http.MethodPost, "/stop")
	if err == nil {
		defer response.Body.Close()
		_, err = p.lock.TryRLockContext(ctx, pollEvery)
	} else if free, _ := p.lock.TryRLock(); free { // it was stopping already
		err = nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("process %d has not stopped in time; killing it loses no acknowledged write", p.PID)
	}
	return errors.Join(err, p.lock.Unlock())
}

// Backup copies a backup to w.
func (p *Process) Backup(ctx context.Context, w io.Writer) (zkserver.BackupInfo, error) {
	var o outcome
	response, err := p.ask(ctx, http.MethodGet, "/backup")
	if err != nil {
		return o.Info, err
	}
	defer response.Body.Close()
	if _, err := io.Copy(w, response.Body); err != nil {
		return o.Info, fmt.Errorf("the backup is incomplete: %w", err)
	}
	if err := json.Unmarshal([]byte(response.Trailer.Get(infoHeader)), &o); err != nil {
		return o.Info, fmt.Errorf("the server did not confirm the backup: %w", err)
	} else if o.Error != "" {
		return o.Info, errors.New(o.Error)
	}
	return o.Info, nil
}
