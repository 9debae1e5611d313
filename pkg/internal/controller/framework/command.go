package framework

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/util/heap"
)

// NewCommand returns the command for a controller program. setUp adds the program's controllers to the Manager.
func NewCommand(program, summary string, setUp func(*Manager) error) *cobra.Command {
	var options options
	return daemon.NewCommand(program, summary, options.addFlags, func(ctx context.Context) error {
		heap.TuneGC()
		manager, err := options.newManager(ctx, program)
		if err != nil {
			return err
		}
		if err := setUp(manager); err != nil {
			return err
		}
		return manager.Start(ctx)
	})
}
