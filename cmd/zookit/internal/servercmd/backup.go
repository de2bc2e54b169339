package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/zookit/zookit/cmd/zookit/internal/control"
	"github.com/zookit/zookit/cmd/zookit/internal/display"
	"github.com/zookit/zookit/cmd/zookit/internal/exit"
	"github.com/zookit/zookit/zkserver"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE [zoo.cfg]",
		Short: "Save all data of a running server",
		Long: `Save the local server's nodes, as of one moment, to FILE or, for -, to standard
output. Any member of an ensemble will do. Run it as the server's user: a backup
holds everybody's data, whatever its ACL.`,
		Example: "  zookit backup monday.zkb\n  zookit backup - | gzip > monday.zkb.gz",
	}
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists, once the new backup is whole")
	return withSetup(cmd, 1, func(cmd *cobra.Command, s setup, args []string) error {
		ctx, release := exit.OnSignal(cmd.Context())
		defer release()
		return exit.Interrupted(ctx, s.backUp(ctx, cmd, args[0], *force))
	})
}

func (s setup) backUp(ctx context.Context, cmd *cobra.Command, file string, force bool) error {
	if existing, err := os.Lstat(file); file == "-" && display.IsTerminal(cmd.OutOrStdout()) {
		return exit.Usage.Errorf("a backup is not for a terminal: name a file, or redirect it")
	} else if file != "-" && err == nil && (!force || !existing.Mode().IsRegular()) {
		return fmt.Errorf("%s exists; --force replaces a plain file, and - is standard output", file)
	}
	s.announceFile(cmd.ErrOrStderr())
	process, err := control.Find(s.DataDir)
	if errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("%w: start it, or copy its directories instead", err)
	} else if err != nil {
		return err
	}
	var info zkserver.BackupInfo
	progress := display.NewProgress("Saving", 0)
	save := func(w io.Writer) (err error) {
		defer progress.Close()
		info, err = process.Backup(ctx, io.MultiWriter(w, progress))
		return err
	}
	if file == "-" {
		err = save(cmd.OutOrStdout())
	} else {
		err = writeWhole(file, save)
	}
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "Saved %s, in %s\n", describe(info), progress)
	}
	return err
}

// writeWhole gives a file its name only once it is complete and on disk. Only its owner can read it.
func writeWhole(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(f.Name())
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	if d, err := os.Open(dir); err == nil {
		defer d.Close()
		_ = d.Sync() // not every system can
	}
	return nil
}

func describe(info zkserver.BackupInfo) string {
	return fmt.Sprintf("%d nodes as of zxid %#x, %s", info.Nodes, info.Zxid, info.Taken.Format(time.RFC3339))
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE [zoo.cfg]",
		Short: "Fill a stopped server's empty directories from a backup",
		Long: `Restore FILE or, for -, standard input. It never replaces data. For an ensemble,
stop every member, restore the same backup on each, and only then start them.

Sessions and ephemeral nodes are dropped, and the epoch jumps ahead, so that
fencing tokens do not fall.`,
		Example: "  zookit restore monday.zkb\n  gunzip < monday.zkb.gz | zookit restore --check -",
	}
	check := cmd.Flags().Bool("check", false, "only read the backup, and say whether it is sound")
	restore := withSetup(cmd, 1, func(cmd *cobra.Command, s setup, args []string) error {
		s.announceFile(cmd.ErrOrStderr())
		if running, err := control.Find(s.DataDir); err == nil {
			return fmt.Errorf("the server is running as process %d; run 'zookit stop' first", running.PID)
		}
		info, err := readBackup(cmd, args[0], func(r io.Reader) (zkserver.BackupInfo, error) { return zkserver.Restore(s.Config, r) })
		if err == nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "Restored %s, to %s\n", describe(info), s.DataDir)
		}
		if err == nil && len(s.Members) > 1 {
			fmt.Fprintln(cmd.ErrOrStderr(), "Restore the same backup on every other member before you start any.")
		}
		return err
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*check {
			return restore(cmd, args)
		}
		info, err := readBackup(cmd, args[0], zkserver.CheckBackup)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "The backup is sound: %s\n", describe(info))
		}
		return err
	}
	return cmd
}

func readBackup(cmd *cobra.Command, file string, read func(io.Reader) (zkserver.BackupInfo, error)) (zkserver.BackupInfo, error) {
	input, size := cmd.InOrStdin(), int64(0)
	if file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return zkserver.BackupInfo{}, err
		}
		defer f.Close()
		if stat, err := f.Stat(); err == nil {
			size = stat.Size()
		}
		input = f
	}
	progress := display.NewProgress("Reading", size)
	defer progress.Close()
	return read(io.TeeReader(input, progress))
}
