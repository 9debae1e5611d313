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

var errTerminal = errors.New("a snapshot cannot pass through a terminal: name a file or redirect it, and leave out kubectl's -t")

func newSnapshotCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Back up and restore the embedded etcd",
		// Left to cobra, a mistyped subcommand would succeed, with the help text for a backup.
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say what to do: save, verify or restore") },
	}
	command.PersistentFlags().StringVar(&dir, "data-dir", apiserver.DefaultDataDir, "The server's --data-dir.")
	command.AddCommand(&cobra.Command{
		Use:   "save [FILE]",
		Short: "Write a snapshot to a new file or to standard output, whether the server is running or not",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withOutput(args, func(out io.Writer) error { return etcd.Save(command.Context(), dir, out) })
		},
	}, &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that the snapshot in a file or on standard input is whole",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := withInput(args, etcd.Verify); err != nil {
				return err
			}
			command.Println("The snapshot is whole.")
			return nil
		},
	}, &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Go back to the snapshot in a file or on standard input, with every Release suspended",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := withInput(args, func(in io.Reader) error { return etcd.Restore(dir, in) }); err != nil {
				return err
			}
			command.Printf("The server's next start in %s is from the snapshot, with every Release suspended. If it is running, it exits now.\n", dir)
			return nil
		},
	})
	return command
}

func isStandardStream(args []string) bool {
	return len(args) == 0 || args[0] == "-"
}

// withOutput never overwrites a file, and leaves none that is half written.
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
