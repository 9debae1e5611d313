package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/helmrecord"
	"github.com/convoy-release/convoy/pkg/internal/cli/newrelease"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// annotationHelmRevision is set on an imported Release, and contains the number of the Helm revision that was imported. With this
// annotation, the command recognizes an import that was interrupted, and continues it.
const annotationHelmRevision = "convoy.kumodo.io/imported-helm-revision"

// takeOver replaces the Helm release with a Release. It may be interrupted after any step, and then be run again:
//
//  1. Create a Release that does not sync automatically, and whose deletion would leave the objects alone.
//  2. Compare its render with Helm's manifest and with the live objects.
//  3. Sync exactly what Helm has deployed, without hooks. The inventory then contains every object of Helm's manifest.
//  4. If the render differs and the user has accepted that, sync the render like any upgrade.
//  5. Give the Release its final settings, and retire Helm's records.
func (h *helmImport) takeOver(ctx context.Context, objects *newrelease.Objects) error {
	release, err := h.stage(ctx, objects)
	if err != nil {
		return err
	}
	var first core.SyncRequestSpec
	if release.Status.LastAttempted == nil {
		if first, err = h.compare(ctx, release); err != nil {
			needsPermissions, err := h.withGrantCommands(ctx, release, err)
			h.discard(ctx, release)
			if needsPermissions {
				return fmt.Errorf("%w.\n\nThe Helm release was not changed. Run the import again once the permissions are granted", err)
			}
			return err
		}
	}
	if err := h.complete(ctx, release, first); err != nil {
		return fmt.Errorf("%w\n\nThe import is not complete, and Helm still has its records. Do not run \"helm uninstall\". "+
			"Fix the cause, and run the same command again. For details, run: %s", err, protocol.Command(release, "status"))
	}
	return nil
}

// stage creates the Release, or returns the Release of an import that was interrupted.
func (h *helmImport) stage(ctx context.Context, objects *newrelease.Objects) (*core.Release, error) {
	wanted, number := objects.Release, strconv.Itoa(h.deployed.Number)
	wanted.Annotations = map[string]string{annotationHelmRevision: number}
	wanted.Spec.DeletionPolicy.KeepWorkloads = true

	existing, err := h.releases().Get(ctx, wanted.Name, metav1.GetOptions{})
	exists := err == nil
	switch {
	case !exists && !isObjectNotFound(err):
		return nil, err
	case !exists:
	case existing.DeletionTimestamp != nil:
		return nil, fmt.Errorf("release/%s is being deleted; run the command again when it no longer exists", wanted.Name)
	case existing.Status.LastAttempted != nil && existing.Annotations[annotationHelmRevision] == number:
		h.printLine("release/%s exists; continuing its import", wanted.Name)
		return existing, nil
	case existing.Status.LastAttempted != nil || existing.Annotations[annotationHelmRevision] == "":
		return nil, fmt.Errorf("release/%s already exists, and was not imported from revision %s of the Helm release; "+
			"to delete the Release and keep its objects, run: kubectl delete cvrel %[1]s -n %[3]s --cascade=orphan", wanted.Name, number, h.Namespace)
	}
	if err := h.createDependencies(ctx, objects); err != nil {
		return nil, err
	}
	if !exists {
		return h.createRelease(ctx, wanted)
	}
	// The earlier import has applied nothing, so the flags of this command replace its flags.
	return h.updateRelease(ctx, existing, func(release *core.Release) {
		release.Annotations[annotationHelmRevision], release.Spec = number, wanted.Spec
	})
}

func (h *helmImport) updateRelease(ctx context.Context, known *core.Release, change func(*core.Release)) (updated *core.Release, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		release, err := h.releases().Get(ctx, known.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if release.UID != known.UID {
			return errReleaseDeleted
		}
		change(release)
		updated, err = h.releases().Update(ctx, release, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
	return updated, err
}

// compare prints what the takeover would change, and returns the request for the first sync. Unless the user accepts differences,
// it returns an error if there are any.
func (h *helmImport) compare(ctx context.Context, release *core.Release) (first core.SyncRequestSpec, err error) {
	if release, err = h.await(ctx, release, checkRendered); err != nil {
		return first, withIntegerAdvice(err)
	}
	content, err := h.ReadRevision(ctx, release, release.Status.Render.Number)
	if err != nil {
		return first, fmt.Errorf("reading the render: %w", err)
	}
	diffs, err := h.deployed.Compare(&content.Render)
	if err != nil {
		return first, err
	}
	if err := h.printDiffs(diffs); err != nil {
		return first, err
	}
	if len(diffs) > 0 && !h.options.AcceptDiff {
		return first, fmt.Errorf("the render differs from revision %d of the Helm release in %s, so nothing was taken over; "+
			"check the repository and the diff above, or add --accept-diff to deploy the difference as an upgrade", h.deployed.Number, text.Count(len(diffs), "object"))
	}
	live, err := h.dryRun(ctx, release)
	switch {
	case err != nil:
		return first, err
	case live.RenderRef != content.Render.Ref:
		return first, errors.New("the render has changed while it was being compared; run the command again")
	case len(diffs) > 0:
		return core.SyncRequestSpec{Manifests: []string{h.deployed.Manifest}}, nil
	case live.Changed > 0:
		if err := h.printDrift(ctx, release, live); err != nil {
			return first, err
		}
		if !h.options.AcceptDiff {
			return first, fmt.Errorf("the cluster differs from what the chart renders in %s, so nothing was taken over; "+
				"put the changes above into the values with \"helm upgrade\", or add --accept-diff to overwrite them; for CRDs, you can add --skip-crds",
				text.Count(int(live.Changed), "object"))
		}
	}
	return core.SyncRequestSpec{RenderRef: content.Render.Ref}, nil
}

// withIntegerAdvice adds the remedy to the error of a template that may have got a float instead of an integer.
func withIntegerAdvice(err error) error {
	if !strings.Contains(err.Error(), "float") {
		return err
	}
	return fmt.Errorf("%w\n\nThe chart may need an integer that Helm got from --set. Helm does not record that type, so the chart got a float. "+
		"Run the command without --apply, append {type: set, set: {name: NAME, value: \"NUMBER\"}} to spec.content.helm.values in the "+
		"printed Release, and follow \"Import by hand\" in docs/helm.md", err)
}

// printDrift prints how the live objects differ from the render. If the diff is too large to be stored, it only lists the objects.
func (h *helmImport) printDrift(ctx context.Context, release *core.Release, live *core.DryRunStatus) error {
	if diff, err := getWhenRendered(ctx, h.releases().GetDiff, release.Name, h.timeout); err == nil && diff.ComparedAt != nil && len(diff.Objects) == int(live.Changed) {
		return h.printDiffs(diff.Objects)
	}
	for _, change := range live.Changes {
		h.printLine("%s %s: %s", change.Kind, change.Name, change.Change)
	}
	return nil
}

func (h *helmImport) printDiffs(diffs []core.ObjectDiff) error {
	for _, object := range diffs {
		if _, err := io.WriteString(terminal.NewEscapingWriter(h.Out), object.Diff); err != nil {
			return err
		}
	}
	return nil
}

// complete does everything after the comparison. first is ignored if the Release has already begun a sync.
func (h *helmImport) complete(ctx context.Context, release *core.Release, first core.SyncRequestSpec) (err error) {
	if _, err := h.unchangedHistory(ctx); err != nil {
		return err
	}
	wait := Wait{Enabled: true, Timeout: h.timeout}
	if sync := release.Status.LastAttempted; sync != nil {
		err = h.awaitSync(ctx, release, &requestedSync{number: sync.Number}, wait)
	} else {
		first.NoHooks, first.Info = true, []core.NameValue{{Name: "helm-revision", Value: strconv.Itoa(h.deployed.Number)}}
		err = h.Sync(ctx, release.Name, first, wait)
	}
	if err != nil {
		return err
	}
	if release, err = h.getRelease(ctx, release.Name); err != nil {
		return err
	}
	if release, err = h.await(ctx, release, checkRendered); err != nil {
		return err
	}
	if release.Status.Render.RenderRef != protocol.CurrentSync(release).RenderRef {
		if !h.options.AcceptDiff {
			return fmt.Errorf("the render differs from what is deployed; to deploy it, add --accept-diff; to see the difference, run: %s", protocol.Command(release, "diff"))
		}
		if err := h.Sync(ctx, release.Name, core.SyncRequestSpec{}, wait); err != nil {
			return err
		}
	}
	history, err := h.unchangedHistory(ctx)
	if err != nil {
		return err
	}
	_, err = h.updateRelease(ctx, release, func(release *core.Release) {
		release.Spec.SyncPolicy.Automatic, release.Spec.DeletionPolicy.KeepWorkloads = !h.options.Manual, false
	})
	if err != nil {
		return err
	}
	return h.retire(ctx, history)
}

// unchangedHistory reads Helm's records again, and returns an error if someone has used Helm since the import began.
func (h *helmImport) unchangedHistory(ctx context.Context) (helmrecord.History, error) {
	records, err := h.listHelmRecords(ctx, h.history.Name())
	if err != nil {
		return nil, err
	}
	releases := helmrecord.Installed(records)
	if len(releases) != 1 || releases[0].Latest().UID != h.history.Latest().UID || releases[0].Latest().Data != h.history.Latest().Data {
		return nil, errors.New("the Helm release has changed during the import; stop whatever runs Helm for this release")
	}
	return releases[0], nil
}

// retire hides the records from Helm, so that "helm uninstall" cannot delete the objects. It changes only a label, which the user
// can change back. The latest record comes last, so that after an interruption Helm does not take an older revision for the current one.
func (h *helmImport) retire(ctx context.Context, history helmrecord.History) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, helmrecord.OwnerLabel, helmrecord.RetiredOwner)
	for _, record := range history {
		resource := h.dynamic.Resource(corev1.SchemeGroupVersion.WithResource(record.Resource)).Namespace(h.Namespace)
		if _, err := resource.Patch(ctx, record.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
			return fmt.Errorf("retiring Helm's record %s: %w", record.Name, err)
		}
	}
	h.printLine("release/%s has taken over revision %d of the Helm release, and Helm no longer sees the release", history.Name(), h.deployed.Number)
	h.printLine("To give it back to Helm, run:")
	h.printLine("  kubectl delete cvrel %s -n %s --cascade=orphan", history.Name(), h.Namespace)
	h.printLine("  kubectl label %s -n %s -l %s=%s,%s=%s --overwrite %[3]s=%[7]s", history.Latest().Resource, h.Namespace,
		helmrecord.OwnerLabel, helmrecord.RetiredOwner, helmrecord.NameLabel, history.Name(), helmrecord.Owner)
	return nil
}
