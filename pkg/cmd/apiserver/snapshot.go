package apiserver

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/convoy-release/convoy/pkg/internal/apiserver"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
)

var errTerminal = errors.New("cannot read or write a snapshot through a terminal; pass a file name or redirect the stream, " +
	"and do not use -t with kubectl exec")

func newSnapshotCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Back up and restore the embedded etcd",
		// By default cobra prints the help text and succeeds for a mistyped subcommand, so a script would save the help text as
		// its backup.
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("a subcommand is required: save, verify or restore")
		},
	}
	command.PersistentFlags().StringVar(&dir, "data-dir", apiserver.DefaultDataDir, "The directory of the embedded etcd. It must match the server's --data-dir.")
	command.AddCommand(&cobra.Command{
		Use:   "save [FILE]",
		Short: "Write a snapshot to a new file or to standard output, whether the server is running or not",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withOutput(args, func(out io.Writer) error { return etcd.Save(command.Context(), dir, out) })
		},
	}, &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that the snapshot in a file or on standard input is complete and undamaged",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := withInput(args, etcd.Verify); err != nil {
				return err
			}
			command.Println("The snapshot is valid.")
			return nil
		},
	}, &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Restore the snapshot in a file or on standard input, and suspend every Release",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := withInput(args, func(in io.Reader) error { return etcd.Restore(dir, in) }); err != nil {
				return err
			}
			command.Printf("Restored the snapshot to %s. The server will use it from its next start, with every Release suspended. "+
				"If the server is running, it exits now.\n", dir)
			return nil
		},
	})
	return command
}

func isStandardStream(args []string) bool {
	return len(args) == 0 || args[0] == "-"
}

// withOutput calls write with standard output or with a new file. It never overwrites an existing file, and it removes the new
// file if the write fails.
func withOutput(args []string, write func(io.Writer) error) error {
	if isStandardStream(args) {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			return errTerminal
		}
		return write(os.Stdout)
	}
	file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(args[0]))
	}
	return nil
}

func withInput(args []string, read func(io.Reader) error) error {
	if isStandardStream(args) {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return errTerminal
		}
		return read(os.Stdin)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}
