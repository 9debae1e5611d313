package kubectlconvoy

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/exec"

	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

// The exit statuses of kubectl diff.
const (
	exitDiffers    = 1
	exitDiffFailed = 2
)

func (p plugin) previewCommand() *cobra.Command {
	var format terminal.Format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "preview NAME",
		Short:   "Print the objects and hooks that a Release renders to now, with Secrets masked",
		Example: "  kubectl convoy release preview shop | less",
	}
	addOutputFlag(cmd, &format, terminal.FormatManifests, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	addTimeoutFlag(cmd, &timeout, defaultTimeout)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Preview(ctx, name, format, timeout)
	})
}

func (p plugin) diffCommand() *cobra.Command {
	var format terminal.Format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "diff NAME",
		Short: "Show what a sync would change, with Secrets masked",
		Long: `Show what a sync would change, with Secrets masked. After an edit of the Release,
this waits for the new render.

As with kubectl diff, the exit status is 0 if nothing differs, 1 if something
does, and 2 on an error.`,
		Example: "  kubectl convoy release diff shop",
	}
	addOutputFlag(cmd, &format, terminal.FormatDiff, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	addTimeoutFlag(cmd, &timeout, defaultTimeout)
	var differs bool
	p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) (err error) {
		differs, err = client.Diff(ctx, name, format, timeout)
		return err
	})

	// No error, not even a mistyped flag, may be taken for a difference.
	failure := func(_ *cobra.Command, err error) error {
		if err != nil {
			return exec.CodeExitError{Err: err, Code: exitDiffFailed}
		}
		return nil
	}
	checkArgs, run := cmd.Args, cmd.RunE
	cmd.SetFlagErrorFunc(failure)
	cmd.Args = func(cmd *cobra.Command, args []string) error { return failure(cmd, checkArgs(cmd, args)) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil || !differs {
			return failure(cmd, err)
		}
		cmd.SilenceErrors = true
		return exec.CodeExitError{Err: errors.New("there are differences"), Code: exitDiffers}
	}
	return cmd
}

func (p plugin) healthCommand() *cobra.Command {
	return p.printing((*cli.Client).Health, &cobra.Command{
		Use:     "health NAME",
		Short:   "Show how each object of a Release stands",
		Example: "  kubectl convoy release health shop",
	})
}

func (p plugin) historyCommand() *cobra.Command {
	return p.printing((*cli.Client).History, &cobra.Command{
		Use:     "history NAME",
		Short:   "List the syncs of a Release whose renders are kept",
		Example: "  kubectl convoy release history shop",
	})
}

func (p plugin) printing(show func(*cli.Client, context.Context, string, terminal.Format) error, cmd *cobra.Command) *cobra.Command {
	var format terminal.Format
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return show(client, ctx, name, format)
	})
}
