package framework

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/util/daemon"
	"github.com/convoy-release/convoy/pkg/internal/util/heap"
)

// SetUp adds a program's controllers to the Manager of a shard. It is called each time that the process acquires a shard.
type SetUp func(*Manager) error

// NewCommand returns the command for a controller program. prepare is called once, and creates what all shards share.
func NewCommand(program, summary string, prepare func() (SetUp, error)) *cobra.Command {
	var options options
	return daemon.NewCommand(program, summary, options.addFlags, func(ctx context.Context) error {
		heap.TuneGC()
		if err := options.validate(); err != nil {
			return err
		}
		setUp, err := prepare()
		if err != nil {
			return err
		}
		return options.run(ctx, program, setUp)
	})
}
