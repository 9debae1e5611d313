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

// The diff command uses the same exit statuses as kubectl diff, and one more.
const (
	exitDiffers      = 1
	exitDiffFailed   = 2
	exitInconclusive = 3
)

func (p plugin) previewCommand() *cobra.Command {
	var format terminal.Format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "preview NAME",
		Short: "Print the rendered objects and hooks of a Release",
		Long: `Print the objects and hooks that convoy has rendered from the sources of a
Release, in the order of their waves. The values of Secrets are masked.

If the Release was just edited, the command waits until convoy has rendered the
change.`,
		Example: `  # Print the rendered objects of the Release shop as YAML documents
  kubectl convoy release preview shop

  # List the rendered objects in a table
  kubectl convoy release preview shop -o table`,
	}
	addOutputFlag(cmd, &format, terminal.FormatManifests, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	addTimeoutFlag(cmd, &timeout, defaultTimeout)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.Preview(ctx, name, format, timeout)
	})
}

func (p plugin) diffCommand() *cobra.Command {
	var format terminal.Format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "diff NAME",
		Short: "Show what a sync of a Release would change",
		Long: `Show what a sync of a Release would change. The values of Secrets are masked.

If the Release was just edited, the command waits until convoy has rendered the
change.

With --revision or --local, convoy renders another version of the source, such
as a pull request, and the command also lists the hooks that would run. Nothing
is changed, and you need only permission to create releases/diffrequest. Unless
you may update the Release, that render reads no Secret and cannot use lookup.

As with kubectl diff, the exit status is 0 if there are no differences, 1 if
there are differences, and 2 if an error occurred. It is 3 if no differences
were found, but the diff is incomplete.`,
		Example: `  # Show what a sync of the Release shop would change
  kubectl convoy release diff shop

  # List only the objects that would be created, updated or deleted
  kubectl convoy release diff shop -o table

  # Describe what a pull request would change, as a comment
  kubectl convoy release diff shop --revision refs/pull/42/head -o markdown

  # Show what the files in the current directory would change
  kubectl convoy release diff shop --local .`,
	}
	addOutputFlag(cmd, &format, terminal.FormatDiff, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON, terminal.FormatMarkdown)
	version := addVersionFlags(cmd)
	addTimeoutFlag(cmd, &timeout, defaultTimeout)
	var differs bool
	p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) (err error) {
		switch request, specErr := version.spec(); {
		case specErr != nil:
			return specErr
		case request != nil:
			differs, err = client.DiffVersion(ctx, name, *request, format, timeout)
		default:
			differs, err = client.Diff(ctx, name, format, timeout)
		}
		return err
	})
	return withDiffExitStatus(cmd, &differs)
}

// withDiffExitStatus makes a command exit with status 1 if it has set differs. No error may therefore use that status, not even
// an error in flags and arguments.
func withDiffExitStatus(cmd *cobra.Command, differs *bool) *cobra.Command {
	asDiffFailure := func(err error) error {
		if errors.Is(err, cli.ErrInconclusive) {
			return exec.CodeExitError{Err: err, Code: exitInconclusive}
		} else if err != nil {
			return exec.CodeExitError{Err: err, Code: exitDiffFailed}
		}
		return nil
	}
	checkArgs, run := cmd.Args, cmd.RunE
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return asDiffFailure(explainFlagError(err)) })
	cmd.Args = func(cmd *cobra.Command, args []string) error { return asDiffFailure(checkArgs(cmd, args)) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil || !*differs {
			return asDiffFailure(err)
		}
		cmd.SilenceErrors = true
		return exec.CodeExitError{Err: errors.New("there are differences"), Code: exitDiffers}
	}
	return cmd
}

func (p plugin) healthCommand() *cobra.Command {
	return p.viewCommand((*cli.Client).Health, &cobra.Command{
		Use:   "health NAME",
		Short: "Show the health of each object of a Release",
		Long: `Show the health of each object in the current sync of a Release, and whether the
object has drifted from its rendered state.`,
		Example: `  # Show the health of the objects of the Release shop
  kubectl convoy release health shop`,
	})
}

func (p plugin) historyCommand() *cobra.Command {
	return p.viewCommand((*cli.Client).History, &cobra.Command{
		Use:   "history NAME",
		Short: "List the syncs of a Release",
		Long: `List the syncs of a Release whose renders are still stored. You can roll back to
any of these syncs. The field spec.retentionPolicy.keepHistory of the Release
sets how many are kept.`,
		Example: `  # List the syncs of the Release shop
  kubectl convoy release history shop

  # Print all details, including the objects that each sync deleted
  kubectl convoy release history shop -o yaml`,
	})
}

func (p plugin) viewCommand(show func(*cli.Client, context.Context, string, terminal.Format) error, cmd *cobra.Command) *cobra.Command {
	var format terminal.Format
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return show(client, ctx, name, format)
	})
}
