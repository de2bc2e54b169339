package servercmd

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/connect"
	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
)

type statusFlags struct {
	servers string
	json    bool
	timeout time.Duration
	tls     connect.TLS
}

func statusCommand() *cobra.Command {
	var f statusFlags
	cmd := withSetup(&cobra.Command{
		Use:   "status [zoo.cfg]",
		Short: "Say whether a server, or each of several, is serving",
		Long: `Print the mode of the local server or, with --server, a table of roles, zxids and
lag. The exit status is 0 if every server asked is serving and 1 if not, which
suits a container's health check.`,
		Example: "  zookit status\n  zookit status --server zk1,zk2,zk3:2182",
	}, 0, f.local)
	cmd.Flags().StringVar(&f.servers, "server", "", "ask this comma-separated `list` of host[:port], and read no zoo.cfg")
	cmd.Flags().BoolVar(&f.json, "json", false, "print a JSON array")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 3*time.Second, "how long to wait for an answer")
	f.tls.AddTo(cmd.Flags())

	local := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		servers := splitServers(f.servers)
		switch {
		case !cmd.Flags().Changed("server"):
			return local(cmd, args)
		case len(servers) == 0 || len(args) > 0:
			return exit.Usage.Errorf("give either a zoo.cfg, or --server and a list such as a:2181,b:2181")
		}
		config, err := f.tls.Config()
		if err != nil {
			return err
		}
		return f.show(cmd, prober{config, f.timeout}.askAll(cmd.Context(), servers), printTable)
	}
	return cmd
}

func (f *statusFlags) local(cmd *cobra.Command, s setup, _ []string) error {
	if !f.json {
		s.announce(cmd.OutOrStdout())
	}
	p := prober{timeout: f.timeout}
	if s.onlyTLS() {
		return f.show(cmd, []report{p.askProcess(cmd.Context(), s)}, printMode)
	}
	return f.show(cmd, p.askAll(cmd.Context(), []string{s.localAddr()}), printMode)
}

func (f *statusFlags) show(cmd *cobra.Command, reports []report, asText func(*cobra.Command, []report) error) (err error) {
	if f.json {
		err = display.JSON(cmd.OutOrStdout(), reports)
	} else {
		err = asText(cmd, reports)
	}
	if err == nil && slices.ContainsFunc(reports, func(r report) bool { return r.Error != "" }) {
		return exit.Failed
	}
	return err
}

func printMode(cmd *cobra.Command, reports []report) error {
	r := reports[0]
	line := "Mode: " + r.Mode
	switch r.Error {
	case "":
	case errNotServing.Error():
		line = "Error contacting service: " + r.Error + ". See its log, and the other members."
	default:
		line = "Error contacting service. It is probably not running.\n" + r.Error
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), line)
	return err
}

func printTable(cmd *cobra.Command, reports []report) error {
	rows := [][]string{{"SERVER", "MODE", "ZXID", "LAG", "NODES", "CONNECTIONS"}}
	for _, r := range reports {
		row := []string{r.Server, r.Mode, fmt.Sprintf("%#x", r.Zxid), "", strconv.Itoa(r.Nodes), strconv.Itoa(r.Connections)}
		switch {
		case r.Error == errNotServing.Error():
			row = []string{r.Server, "not serving", "", "", "", ""}
		case r.Error != "":
			row = []string{r.Server, "unreachable", "", "", "", ""}
		case r.Lag != nil:
			row[3] = strconv.FormatInt(*r.Lag, 10)
		}
		rows = append(rows, row)
	}
	err := display.Table(cmd.OutOrStdout(), rows)
	for _, r := range reports {
		if r.Error != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "zookit: %s: %s\n", r.Server, r.Error)
		}
	}
	return err
}
