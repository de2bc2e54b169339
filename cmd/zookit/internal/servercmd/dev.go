package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/zkserver"
)

type devFlags struct {
	nodes int
	port  uint16
	dir   string
}

func devCommand() *cobra.Command {
	var f devFlags
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a local server or ensemble with no configuration",
		Long: `Run servers on loopback, in this process, until SIGTERM or Ctrl-C. Their data
is deleted at the end, unless --dir is given.`,
		Example: "  zookit dev\n  zookit dev --nodes 3 --dir ./dev-data",
		Args:    cobra.NoArgs,
		RunE:    f.run,
	}
	cmd.Flags().IntVar(&f.nodes, "nodes", 1, "how many servers, up to 9")
	cmd.Flags().Uint16Var(&f.port, "port", 2181, "the first server's client port, which the others follow; 0 picks free ones")
	cmd.Flags().StringVar(&f.dir, "dir", "", "keep the data in this `directory`")
	return cmd
}

func (f *devFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if f.nodes < 1 || f.nodes > 9 || int(f.port)+f.nodes-1 > math.MaxUint16 {
		return exit.Usage.Errorf("--nodes must be from 1 to 9, and their ports at most 65535")
	}
	ctx, release := exit.OnSignal(cmd.Context())
	defer release()
	fate := "The data is kept in " + f.dir
	if f.dir == "" {
		if f.dir, err = os.MkdirTemp("", "zookit-dev-"); err != nil {
			return err
		}
		defer os.RemoveAll(f.dir)
		fate = "The data is deleted at the end (--dir keeps it)"
	}
	var level slog.LevelVar
	level.Set(slog.LevelWarn)
	configs, err := f.plan(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: &level})))
	if err != nil {
		return err
	}

	var servers []*zkserver.Server
	defer func() {
		level.Set(slog.LevelError) // members that lose each other now are no news
		for _, server := range servers {
			err = errors.Join(err, server.Close())
		}
	}()
	for _, cfg := range configs {
		server, err := zkserver.Start(ctx, cfg)
		if err != nil {
			return exit.Interrupted(ctx, err)
		}
		servers = append(servers, server)
		go func() {
			<-server.Done()
			release()
		}()
	}
	if err := introduce(ctx, cmd.OutOrStdout(), servers, fate); err != nil {
		return exit.Interrupted(ctx, err)
	}
	<-ctx.Done()
	return nil
}

var memberDir = regexp.MustCompile(`^\d-of-(\d)$`)

// plan opens all the ports. If it fails, the end of the program closes them.
func (f *devFlags) plan(logger *slog.Logger) (configs []zkserver.Config, err error) {
	entries, _ := os.ReadDir(f.dir) // the servers make it, or say why they cannot
	for _, entry := range entries {
		if match := memberDir.FindStringSubmatch(entry.Name()); match != nil && match[1] != fmt.Sprint(f.nodes) {
			return nil, exit.Usage.Errorf("%s holds the data of --nodes %s: use that, or another directory", f.dir, match[1])
		}
	}
	var members []zkserver.Member
	for i := range f.nodes {
		id, port := int64(i+1), 0
		if f.port != 0 {
			port = int(f.port) + i
		}
		cfg := zkserver.Config{
			ID: id, DataDir: filepath.Join(f.dir, fmt.Sprintf("%d-of-%d", id, f.nodes)), MaxConnsPerAddress: -1,
			FourLetterWords: []string{"*"}, Logger: logger.With("server", id),
		}
		if cfg.Listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
			return nil, fmt.Errorf("%w; choose another with --port", err)
		}
		if f.nodes > 1 {
			if cfg.PeerListener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
				return nil, err
			}
			members = append(members, zkserver.Member{ID: id, Addr: cfg.PeerListener.Addr().String()})
		}
		configs = append(configs, cfg)
	}
	for i := range configs {
		configs[i].Members = members
	}
	return configs, nil
}

func introduce(ctx context.Context, out io.Writer, servers []*zkserver.Server, fate string) error {
	rows := [][]string{{"SERVER", "MODE"}}
	var addrs []string
	for _, server := range servers {
		if err := server.WaitReady(ctx); err != nil {
			return err
		}
		rows, addrs = append(rows, []string{server.Addr(), string(server.Status().Mode)}), append(addrs, server.Addr())
	}
	if err := display.Table(out, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\n%s. Ctrl-C stops. In another shell:\n\n  export ZOOKIT_SERVER=%s\n  zookit cli\n", fate, strings.Join(addrs, ","))
	return err
}
