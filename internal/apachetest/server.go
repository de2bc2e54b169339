package apachetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Server is one Apache ZooKeeper process, with its data and port.
type Server struct {
	dir  string
	port int
	jvm  []string

	program []string

	process *os.Process
	exited  chan struct{}
	output  bytes.Buffer // readable once exited is closed
	exit    error        // likewise
}

// Addr is the server's client address.
func (s *Server) Addr() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

// DataDir is the directory of the server's snapshots and logs.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

func (s *Server) configure(id int, config []string) error {
	config = append([]string{"dataDir=" + s.DataDir(), "clientPort=" + strconv.Itoa(s.port)}, config...)
	return errors.Join(
		os.MkdirAll(s.DataDir(), 0o700),
		os.WriteFile(filepath.Join(s.DataDir(), "myid"), []byte(strconv.Itoa(id)), 0o600),
		os.WriteFile(filepath.Join(s.dir, "zoo.cfg"), []byte(strings.Join(config, "\n")), 0o600),
	)
}

// Launch starts the process, also after Kill, without waiting for it to serve.
func (s *Server) Launch() error {
	cmd := exec.Command("java", slices.Concat(s.jvm, []string{"-cp", classPath,
		"org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(s.dir, "zoo.cfg")})...)
	if s.program != nil {
		cmd = exec.Command(s.program[0], slices.Concat(s.program[1:], []string{filepath.Join(s.dir, "zoo.cfg")})...)
	}
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	DieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		s.exit = cmd.Wait()
		close(exited)
	}()
	return nil
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (s *Server) Kill() {
	_ = s.process.Kill()
	<-s.exited
}

// Signal sends the process a signal, such as one that stops it.
func (s *Server) Signal(signal os.Signal) error { return s.process.Signal(signal) }

// WaitReady waits until the server takes clients.
func (s *Server) WaitReady() error {
	giveUp := time.After(2 * time.Minute)
	for s.Mode() == "" {
		select {
		case <-s.exited:
			return fmt.Errorf("the Apache server at %s exited: %s", s.Addr(), &s.output)
		case <-giveUp:
			return fmt.Errorf("the Apache server at %s does not serve", s.Addr())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// Mode is "standalone", "leader" or "follower", or empty while not serving.
func (s *Server) Mode() string { return Mode(s.Addr()) }

// Mode asks the server at addr, of any make, what [Server.Mode] does.
func Mode(addr string) string {
	_, rest, _ := strings.Cut(Word(addr, "srvr"), "Mode: ")
	mode, _, _ := strings.Cut(rest, "\n")
	return mode
}

// Word returns a server's answer to a four-letter word, or nothing if it gives none.
func Word(addr, word string) string {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, word)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}
