// Package hookexecutor is the command line of convoy-hook-executor.
package hookexecutor

import (
	"github.com/spf13/cobra"

	"github.com/convoy-release/convoy/pkg/internal/controller/executor"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
)

// NewCommand returns the convoy-hook-executor command.
func NewCommand() *cobra.Command {
	return framework.NewCommand("convoy-hook-executor", "Run the hooks of Releases", func() (framework.SetUp, error) { return executor.Add, nil })
}
