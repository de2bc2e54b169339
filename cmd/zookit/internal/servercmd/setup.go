package servercmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/zkserver"
)

const (
	defaultAddr    = "127.0.0.1:2181"
	defaultDataDir = "zookit-data"

	configHelp = `Without a file, zoo.cfg is looked for in ./conf, in the working directory, and in
conf beside the program's directory; or only in the directory that --config or
$ZOOCFGDIR names. If there is none, the server is ` + defaultAddr + ` with its
data in ./` + defaultDataDir + `.`
)

// setup is the configuration that a command works on.
type setup struct {
	zkserver.Config
	file    string // empty for the defaults
	ignored []string
}

// withSetup completes a command that takes a zoo.cfg after its own arguments.
func withSetup(cmd *cobra.Command, ownArgs int, run func(cmd *cobra.Command, s setup, args []string) error) *cobra.Command {
	dir := cmd.Flags().String("config", os.Getenv("ZOOCFGDIR"), "the `directory` of zoo.cfg ($ZOOCFGDIR)")
	cmd.Long += "\n\n" + configHelp
	cmd.Args = cobra.RangeArgs(ownArgs, ownArgs+1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := loadSetup(*dir, strings.Join(args[ownArgs:], ""))
		if err != nil {
			return err
		}
		return run(cmd, s, args)
	}
	return cmd
}

func loadSetup(dir, name string) (s setup, err error) {
	switch s.file, err = findConfig(dir, name); {
	case err != nil:
		return s, err
	case s.file == "":
		s.Config = zkserver.Config{Addr: defaultAddr, DataDir: defaultDataDir}
	default:
		if s.Config, s.ignored, err = zkserver.LoadConfig(s.file); err != nil {
			return s, err
		}
	}
	s.DataDir, err = filepath.Abs(s.DataDir)
	return s, err
}

// findConfig returns "" only if the user has named nothing and there is no zoo.cfg.
func findConfig(dir, name string) (string, error) {
	file := cmp.Or(name, "zoo.cfg")
	program, _ := os.Executable() // without it there is one place less to look
	places := []string{filepath.Join("conf", file), file, filepath.Join(program, "..", "..", "conf", file)}
	switch {
	case file != filepath.Base(file):
		places = []string{file}
	case dir != "":
		places = []string{filepath.Join(dir, file)}
	case name != "":
		places[0], places[1] = places[1], places[0]
	}
	for _, place := range places {
		if _, err := os.Stat(place); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Abs(place)
		}
	}
	if dir == "" && name == "" {
		return "", nil
	}
	return "", fmt.Errorf("there is no file %s", strings.Join(places, ", nor "))
}

// announce says which server is meant, in zkServer.sh's words.
func (s setup) announce(w io.Writer) {
	s.announceFile(w)
	host, port, _ := net.SplitHostPort(s.localAddr())
	fmt.Fprintf(w, "Client port found: %s. Client address: %s. Client SSL: %t.\n", port, host, s.onlyTLS())
}

func (s setup) announceFile(w io.Writer) {
	fmt.Fprintln(w, "Using config:", cmp.Or(s.file, "none found, so the defaults, with data in "+s.DataDir))
}

func (s setup) onlyTLS() bool { return s.Addr == "" }

// localAddr is where this machine reaches the server. A scratch container has no name for loopback.
func (s setup) localAddr() string {
	host, port, _ := net.SplitHostPort(cmp.Or(s.Addr, s.SecureAddr))
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
