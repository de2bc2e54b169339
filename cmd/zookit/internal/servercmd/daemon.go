package servercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/control"
)

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start [zoo.cfg]",
		Short: "Start a server in the background",
		Long: `Start a server, and return once it has its data and its ports. It logs to
zookit.log in $ZOO_LOG_DIR, or else in its dataDir.`,
		Example: "  zookit start\n  zookit start --config /etc/zookit --http 9141",
	}
	httpAddr := httpFlag(cmd)
	return withSetup(cmd, 0, func(cmd *cobra.Command, s setup, _ []string) error {
		s.announce(cmd.OutOrStdout())
		return s.start(cmd.Context(), cmd.OutOrStdout(), *httpAddr)
	})
}

func stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stop [zoo.cfg]",
		Short:   "Stop a server, and wait until it has",
		Long:    "Stop the server that runs on this configuration's dataDir. It is no error if none does.",
		Example: "  zookit stop",
	}
	timeout := stopTimeoutFlag(cmd)
	return withSetup(cmd, 0, func(cmd *cobra.Command, s setup, _ []string) error {
		s.announce(cmd.OutOrStdout())
		_, err := s.stop(cmd.Context(), cmd.OutOrStdout(), *timeout)
		return err
	})
}

func restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restart [zoo.cfg]",
		Short:   "Stop a server and start it again",
		Long:    "Check the configuration, stop the server, and start it in the background. It keeps\nits HTTP port unless given another.",
		Example: "  zookit restart",
	}
	httpAddr, timeout := httpFlag(cmd), stopTimeoutFlag(cmd)
	return withSetup(cmd, 0, func(cmd *cobra.Command, s setup, _ []string) error {
		s.announce(cmd.OutOrStdout())
		old, err := s.stop(cmd.Context(), cmd.OutOrStdout(), *timeout)
		if err != nil {
			return err
		}
		if old != nil && !cmd.Flags().Changed("http") {
			*httpAddr = cmp.Or(*httpAddr, old.HTTP)
		}
		return s.start(cmd.Context(), cmd.OutOrStdout(), *httpAddr)
	})
}

func stopTimeoutFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("timeout", time.Minute, "how long to wait for the server to stop")
}

// stop returns the process that it has stopped, if there was one.
func (s setup) stop(ctx context.Context, out io.Writer, timeout time.Duration) (*control.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	fmt.Fprint(out, "Stopping zookit ... ")
	process, err := control.Find(s.DataDir)
	if errors.Is(err, control.ErrNotRunning) {
		fmt.Fprintf(out, "no zookit to stop (%v)\n", err)
		return nil, nil
	} else if err == nil {
		err = process.Stop(ctx)
	}
	if err != nil {
		fmt.Fprintln(out, "FAILED TO STOP")
		return nil, err
	}
	fmt.Fprintln(out, "STOPPED")
	return process, nil
}

func (s setup) start(ctx context.Context, out io.Writer, httpAddr string) error {
	fmt.Fprint(out, "Starting zookit ... ")
	logFile := filepath.Join(cmp.Or(os.Getenv("ZOO_LOG_DIR"), s.DataDir), "zookit.log")
	pid, err := s.launch(ctx, logFile, httpAddr)
	if err != nil {
		fmt.Fprintln(out, "FAILED TO START")
		return err
	}
	fmt.Fprintf(out, "STARTED\nProcess %d logs to %s\n", pid, logFile)
	return nil
}

func (s setup) launch(ctx context.Context, logFile, httpAddr string) (pid int, _ error) {
	if running, err := control.Find(s.DataDir); err == nil {
		return 0, fmt.Errorf("already running as process %d; see 'zookit status'", running.PID)
	} else if !errors.Is(err, control.ErrNotRunning) {
		return 0, err
	}
	program, err := os.Executable()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(logFile), 0o700)); err != nil {
		return 0, err
	}
	log, err := os.OpenFile(logFile, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	earlier, _ := log.Seek(0, io.SeekEnd) // at worst, more of the log is shown

	server := exec.Command(program, "serve", "--http="+httpAddr)
	if s.file != "" {
		server.Args = append(server.Args, s.file)
	}
	server.Stdout, server.Stderr, server.SysProcAttr = log, log, detached
	if err := server.Start(); err != nil {
		return 0, err
	}
	if err := s.awaitStart(ctx, server); err != nil {
		said, _ := io.ReadAll(io.NewSectionReader(log, earlier, 64<<10))
		return 0, fmt.Errorf("the server ended (%w), and %s says:\n%s", err, logFile, strings.TrimSpace(string(said)))
	}
	return server.Process.Pid, nil
}

// awaitStart sets no limit, since recovery takes as long as the data is large.
func (s setup) awaitStart(ctx context.Context, server *exec.Cmd) error {
	ended := make(chan error, 1)
	go func() { ended <- cmp.Or(server.Wait(), errors.New("it was stopped")) }()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(10 * time.Millisecond):
		}
		if process, err := control.Find(s.DataDir); err == nil && process.PID == server.Process.Pid {
			if _, err := process.Metrics(ctx); err == nil {
				return nil
			}
		}
	}
}
