package kubectlconvoy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
)

const syncWaitUsage = "If true, print the progress of the sync until it finishes, and exit with an error if it fails or is blocked."

func (p plugin) syncCommand() *cobra.Command {
	var flags syncFlags
	var wait cli.Wait
	cmd := &cobra.Command{
		Use:   "sync NAME",
		Short: "Start a sync of a Release",
		Long: `Start a sync of a Release. convoy polls the source immediately, applies the
rendered objects and runs the hooks, even if nothing has changed.

The flags apply only to this sync, and do not change the spec of the Release.
You can also pass the options as a SyncRequest, or as the spec of a SyncRequest,
with --filename or --from-string. The other flags are then added to that
request.

If the Release syncs automatically or is pinned, --revision and --local can be
used only with --dry-run.`,
		Example: `  # Sync the Release shop and wait for the result
  kubectl convoy release sync shop --wait

  # Sync, and fail unless the new version becomes healthy within 10 minutes
  kubectl convoy release sync shop --wait-for=ready --timeout=10m

  # Show what a sync of the branch next would change
  kubectl convoy release sync shop --dry-run --revision=next

  # Show what a sync of the manifests in a local directory would change
  kubectl convoy release sync shop --dry-run --local=./manifests

  # Sync only the Deployment web, without running hooks
  kubectl convoy release sync shop --resource=Deployment/web

  # Sync, and record a ticket number in the history
  kubectl convoy release sync shop --info=ticket=OPS-123`,
	}
	input := addInputFlags(cmd, "a SyncRequest")
	flags.addTo(cmd)
	addWaitFlags(cmd, &wait, syncWaitUsage)
	addWaitForFlag(cmd, &wait)
	return p.withReleaseArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		spec, err := readInput(input, client, name, inputfile.ParseSyncRequest)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("prune") {
			spec.Prune = &flags.prune
		}
		if err := errors.Join(checkNotEmpty(cmd, "render-ref"), flags.addOptions(&spec), flags.addContent(&spec)); err != nil {
			return err
		}
		return client.Sync(ctx, name, spec, wait)
	})
}

type syncFlags struct {
	dryRun, prune, noHooks, force, refresh bool
	resources, revisions, info, local      []string
	overrideWindow                         bool
	renderRef, reason                      string
}

func (f *syncFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false,
		"If true, only validate the objects in the target cluster and print what would change. No hooks run.")
	flags.BoolVar(&f.prune, "prune", false,
		"Whether to delete objects that are no longer rendered. If not set, spec.syncPolicy.prune.orphaned of the Release decides.")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "If true, do not run any hooks, except those of a ReleasePolicy.")
	flags.BoolVar(&f.force, "force", false, "If true, delete and recreate an object when one of its immutable fields must change.")
	flags.BoolVar(&f.refresh, "refresh", false,
		"If true, render again even if no input has changed. A chart then generates new random values, unless it keeps them with lookup.")
	flags.StringArrayVar(&f.resources, "resource", nil,
		"Sync only this object, given as KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME. No hooks run. Can be repeated.")
	flags.StringArrayVar(&f.revisions, "revision", nil,
		"The Git ref or version to sync instead of the one in the Release. If the Release has spec.additional, "+
			"repeat the flag once for each source, in order.")
	flags.StringArrayVar(&f.info, "info", nil, "A note to record in the history of the sync, given as NAME=VALUE. Can be repeated.")
	flags.StringArrayVar(&f.local, "local", nil,
		"A file or directory of manifests to sync instead of the sources of the Release. Directories are read recursively. Can be repeated.")
	flags.StringVar(&f.renderRef, "render-ref", "", "The digest of the render to deliver. If the sources produce another render, the command fails.")
	flags.BoolVar(&f.overrideWindow, "override-window", false, "If true, sync even if a window does not allow it. Requires --reason.")
	flags.StringVar(&f.reason, "reason", "", "The reason for --override-window. It is recorded in the history of the sync.")
	cmd.MarkFlagsRequiredTogether("override-window", "reason")
	cmd.MarkFlagsMutuallyExclusive("revision", "local")
}

func (f *syncFlags) addOptions(spec *core.SyncRequestSpec) error {
	spec.DryRun, spec.NoHooks, spec.Force = spec.DryRun || f.dryRun, spec.NoHooks || f.noHooks, spec.Force || f.force
	spec.Refresh, spec.RenderRef = spec.Refresh || f.refresh, cmp.Or(f.renderRef, spec.RenderRef)
	if f.overrideWindow {
		spec.OverrideWindow = &core.WindowOverride{Reason: f.reason}
	}
	for _, arg := range f.resources {
		selector, err := inputfile.ParseResource(arg)
		if err != nil {
			return fmt.Errorf("--resource: %w", err)
		}
		spec.Resources = append(spec.Resources, selector)
	}
	for _, arg := range f.info {
		name, value, found := strings.Cut(arg, "=")
		if !found || name == "" {
			return fmt.Errorf("--info: %q must have the form NAME=VALUE", arg)
		}
		spec.Info = append(spec.Info, core.NameValue{Name: name, Value: value})
	}
	return nil
}

func (f *syncFlags) addContent(spec *core.SyncRequestSpec) error {
	switch {
	case len(f.revisions) == 0:
	case slices.Max(f.revisions) == "":
		// An empty value usually comes from an unset variable in a script. Accepting the value would silently sync the revision
		// that is in the Release's spec.
		return errors.New("--revision must not be empty; to sync the revision in the Release, omit the flag")
	case len(f.revisions) == 1:
		spec.Revision, spec.Revisions = f.revisions[0], nil
	default:
		spec.Revision, spec.Revisions = "", f.revisions
	}
	for _, path := range f.local {
		texts, err := inputfile.ReadManifests(path)
		if err != nil {
			return fmt.Errorf("--local: %w", err)
		}
		spec.Manifests = append(spec.Manifests, texts...)
	}
	return nil
}
