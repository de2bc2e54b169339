package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/zkserver"
)

const (
	defaultAddr    = "127.0.0.1:2181"
	defaultDataDir = "zookit-data"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve [zoo.cfg]",
		Short: "Run a server in the foreground",
		Long: "Run a server until SIGTERM or Ctrl-C. With no file it serves " + defaultAddr +
			" and keeps its data in ./" + defaultDataDir + ".",
		Example: "  zookit serve\n  zookit serve conf/zoo.cfg",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			cfg, err := serverConfig(args, logger)
			if err != nil {
				return err
			}
			cfg.Logger = logger
			return serve(cmd.Context(), cfg)
		},
	}
}

func serverConfig(args []string, logger *slog.Logger) (zkserver.Config, error) {
	if len(args) == 0 {
		return zkserver.Config{Addr: defaultAddr, DataDir: defaultDataDir}, nil
	}
	cfg, ignored, err := zkserver.LoadConfig(args[0])
	if len(ignored) > 0 {
		logger.Warn("these keys have no effect on this server", "file", args[0], "keys", ignored)
	}
	return cfg, err
}

func serve(ctx context.Context, cfg zkserver.Config) error {
	signalled, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restore()
	server, err := zkserver.Start(ctx, cfg)
	if err != nil {
		return err
	}
	select {
	case <-signalled.Done():
		restore() // a second signal ends the process at once
		cfg.Logger.Info("stopping")
	case <-server.Done():
	}
	return server.Close()
}
