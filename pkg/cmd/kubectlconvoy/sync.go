package kubectlconvoy

import (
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

const syncWaitUsage = "Show the sync's progress, and fail if it fails or is blocked"

func (p plugin) syncCommand() *cobra.Command {
	var flags syncFlags
	var wait cli.Wait
	cmd := &cobra.Command{
		Use:   "sync NAME",
		Short: "Look at the source now and begin a sync, in which every hook runs",
		Long: `Look at the source now and begin a sync, in which every hook runs.

The flags make this one sync differ from the Release's others. -f takes a whole
SyncRequest, or its spec, to which they are added.`,
		Example: `  kubectl convoy release sync shop --wait

  # See what another branch would change
  kubectl convoy release sync shop --dry-run --revision next

  # Sync one object, and run no hook
  kubectl convoy release sync shop --resource Deployment/web`,
	}
	input := addInputFlags(cmd, "a SyncRequest")
	flags.addTo(cmd)
	addWaitFlags(cmd, &wait, syncWaitUsage)
	return p.onRelease(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		spec, err := readInput(input, client, name, inputfile.ParseSyncRequest)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("prune") {
			spec.Prune = &flags.prune
		}
		if err := errors.Join(flags.addOptions(&spec), flags.addContent(&spec)); err != nil {
			return err
		}
		return client.Sync(ctx, name, spec, wait)
	})
}

type syncFlags struct {
	dryRun, prune, noHooks, force     bool
	resources, revisions, info, local []string
}

func (f *syncFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "Have the target check the objects, print what would change, and change nothing")
	flags.BoolVar(&f.prune, "prune", false, "Whether to delete what is no longer rendered, in place of syncPolicy.prune.orphaned")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "Run no hook")
	flags.BoolVar(&f.force, "force", false, "Delete an object and create it anew if an immutable field is to change")
	flags.StringArrayVar(&f.resources, "resource", nil,
		"Sync only this object, and run no hook: KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME. May be repeated")
	flags.StringArrayVar(&f.revisions, "revision", nil, "The ref or version to sync in place of the source's. Repeat it for each of spec.additional")
	flags.StringArrayVar(&f.info, "info", nil, "NAME=VALUE to keep with the sync, for its history. May be repeated")
	flags.StringArrayVar(&f.local, "local", nil, "A file, or a directory tree, of manifests to sync in place of the content. May be repeated")
	cmd.MarkFlagsMutuallyExclusive("revision", "local")
}

func (f *syncFlags) addOptions(spec *core.SyncRequestSpec) error {
	spec.DryRun, spec.NoHooks, spec.Force = spec.DryRun || f.dryRun, spec.NoHooks || f.noHooks, spec.Force || f.force
	for _, typed := range f.resources {
		selector, err := inputfile.ParseResource(typed)
		if err != nil {
			return fmt.Errorf("--resource: %w", err)
		}
		spec.Resources = append(spec.Resources, selector)
	}
	for _, typed := range f.info {
		name, value, found := strings.Cut(typed, "=")
		if !found || name == "" {
			return fmt.Errorf("--info: %q is not NAME=VALUE", typed)
		}
		spec.Info = append(spec.Info, core.NameValue{Name: name, Value: value})
	}
	return nil
}

func (f *syncFlags) addContent(spec *core.SyncRequestSpec) error {
	switch {
	case len(f.revisions) == 0:
	case slices.Max(f.revisions) == "":
		// It is how an unset variable in a script looks, and would sync the source's own revision.
		return errors.New("--revision is empty")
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
