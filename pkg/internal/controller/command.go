package controller

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/heap"
	"github.com/convoy-release/convoy/pkg/internal/logging"
	"github.com/convoy-release/convoy/pkg/internal/version"
)

// NewCommand returns the command of a program that runs the controllers which setUp adds.
func NewCommand(program, summary string, setUp func(*Manager) error) *cobra.Command {
	var options options
	command := &cobra.Command{
		Use:     program,
		Short:   summary,
		Version: version.Get(),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			heap.Pace()
			manager, err := options.newManager(ctx, program)
			if err != nil {
				return err
			}
			if err := setUp(manager); err != nil {
				return err
			}
			return manager.Start(ctx)
		},
	}
	command.CompletionOptions.DisableDefaultCmd = true
	options.addFlags(command.Flags())
	logging.AddFlags(command)
	return command
}
