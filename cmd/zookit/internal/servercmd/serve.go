package servercmd

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/control"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/cmd/zookit/internal/monitor"
	"github.com/zookit/zookit/zkserver"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve [zoo.cfg]",
		Aliases: []string{"start-foreground"},
		Short:   "Run a server in the foreground",
		Long:    "Run a server until SIGTERM, Ctrl-C or 'zookit stop'.",
		Example: "  zookit serve\n  zookit serve conf/zoo.cfg --http 9141",
	}
	httpAddr := httpFlag(cmd)
	return withSetup(cmd, 0, func(cmd *cobra.Command, s setup, _ []string) error {
		s.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		s.Logger.Info("using config", "file", cmp.Or(s.file, "none"))
		if len(s.ignored) > 0 {
			s.Logger.Warn("these keys have no effect on this server", "file", s.file, "keys", s.ignored)
		}
		return serve(cmd.Context(), s.Config, *httpAddr)
	})
}

func httpFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("http", os.Getenv("ZOOKIT_HTTP"),
		"serve /healthz, /readyz and /metrics at this `address`; a bare port is on loopback ($ZOOKIT_HTTP)")
}

func serve(ctx context.Context, cfg zkserver.Config, httpAddr string) error {
	stopping, release := exit.OnSignal(ctx)
	defer release()

	// These ports open first, so that a long recovery does not pass for a dead server.
	var started atomic.Pointer[zkserver.Server]
	port, err := control.Open(cfg.DataDir, control.Target{HTTP: httpAddr, Server: started.Load, Stop: release})
	if err != nil {
		return err
	}
	defer port.Close()
	if httpAddr != "" {
		web, err := monitor.Start(httpAddr, started.Load)
		if err != nil {
			return err
		}
		defer web.Close()
		cfg.Logger.Info("serving /healthz, /readyz and /metrics", "http", web.Addr())
	}

	server, err := zkserver.Start(ctx, cfg)
	if err != nil {
		return err
	}
	started.Store(server)
	select {
	case <-stopping.Done():
		cfg.Logger.Info("stopping")
	case <-server.Done():
	}
	return server.Close()
}
