package syncer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// If the values of a drifted field keep changing, the comparison is stored comparisonBurst times without delay, and after that
// once in each comparisonInterval.
const (
	comparisonBurst    = 3
	comparisonInterval = 30 * time.Second
)

// maxListedChanges keeps status.dryRun small.
const maxListedChanges = 100

// lastComparison is the last comparison that was made for releases/diff.
type lastComparison struct {
	id string
	// stored is false if the comparison could not be made or stored. The API server then compares the stored renders instead.
	stored bool
}

// storeComparison makes sure that the comparison with this ID is the stored one. An empty ID means that none is needed.
func (r *reconciler) storeComparison(ctx context.Context, id string) (outcome syncplan.Outcome, err error) {
	last, inStatus := &r.memory.comparison, r.Release.Status.Objects.Comparison
	if syncplan.DifferOnlyInValues(id, inStatus) && id != last.id && !r.memory.comparisonRate.AllowN(r.Now, 1) {
		id, outcome.RetryAt = inStatus, r.Now.Add(comparisonInterval)
	}
	if last.id != id {
		// If the write of the status met a conflict, no status names the last comparison, and nothing else would delete it.
		if last.stored && last.id != inStatus {
			if err := r.revisions.Detach(ctx, r.Release, revision.ComparisonName(r.Release, last.id)); err != nil {
				return outcome, err
			}
		}
		*last = lastComparison{}
	}
	if id != "" && id != inStatus && id != last.id {
		stored, err := r.attachComparison(ctx, id)
		if err != nil {
			return outcome, err
		}
		*last = lastComparison{id, stored}
	}
	if id == inStatus || last.stored {
		outcome.Comparison = id
	}
	return outcome, nil
}

// attachComparison compares a render with the cluster, and returns true if it could store the result.
func (r *reconciler) attachComparison(ctx context.Context, id string) (bool, error) {
	number, renderRef := protocol.RenderToCompare(r.Release)
	content, err := r.readOrEmpty(ctx, number)
	if err != nil || content.Render.Ref != renderRef {
		return false, err
	}
	objects := syncplan.WithoutUnchanged(r.Input, syncplan.ObjectsToDryRun(content, nil))
	diffs, failures := r.diff(ctx, content, objects, nil, false)
	if ctx.Err() != nil || slices.ContainsFunc(failures, func(failure syncplan.Failure) bool { return failure.Unreachable }) {
		return false, ctx.Err()
	}
	err = r.revisions.Attach(ctx, r.Release, revision.ComparisonName(r.Release, id),
		revision.Comparison{RenderRef: content.Render.Ref, ComparedAt: metav1.NewTime(r.Now), Objects: diffs})
	if errors.Is(err, revision.ErrTooLarge) || isRejection(err) {
		return false, nil
	}
	return err == nil, err
}

// dryRunRequest says what a sync of a render would change, and what the cluster would reject. It stores nothing.
func (r *reconciler) dryRunRequest(ctx context.Context, rendered revision.Rendered, overrides *core.SyncOverrides) (*core.DryRunStatus, error) {
	content, err := r.contentOfNextSync(ctx, rendered, false)
	if err != nil {
		return nil, err
	}
	diffs, failures := r.diff(ctx, content, syncplan.ObjectsToDryRun(content, overrides), overrides, true)
	// Unlike a sync, a requested dry run reports the errors that the sync might fix by itself, because it cannot find out.
	createsNamespace := protocol.Policy(r.Release, overrides).CreateNamespace != nil
	failures = slices.DeleteFunc(failures, func(failure syncplan.Failure) bool {
		return failure.IsMissingDependency(content) || createsNamespace && failure.IsMissingTargetNamespace(r.Release)
	})
	redactFailures(failures, text.NewSecrets(revision.DecryptedIn(content)))
	result := &core.DryRunStatus{
		RenderRef: content.Render.Ref, Revision: content.Revision, Changed: int32(len(diffs)),
		Failure: text.Truncate(syncplan.DescribeWithRemedies(r.Release, failures)),
	}
	for _, change := range diffs[:min(len(diffs), maxListedChanges)] {
		result.Changes = append(result.Changes, change.ObjectChange)
	}
	return result, nil
}

// diff returns what a sync of the content would change in the objects, and what it would prune.
// With dryRunNew, the objects that do not exist yet are also sent as a dry run, so that the cluster can reject them.
func (r *reconciler) diff(ctx context.Context, content *revision.Content, objects []manifest.Object, overrides *core.SyncOverrides, dryRunNew bool,
) (diffs []core.ObjectDiff, failures []syncplan.Failure) {
	orphans := r.wouldPrune(ctx, content, overrides)
	results := make([]*core.ObjectDiff, len(objects)+len(orphans))
	masker := diff.NewMasker(revision.DecryptedIn(content, r.Content))
	record := func(i int, before, after *unstructured.Unstructured) {
		if change, differs := masker.Objects(before, after); differs {
			results[i] = &change
		}
	}

	applier := r.applier(overrides)
	applier.Autoscalers = apply.AutoscalersIn(content.Render.Objects)
	failures = r.sendAll(ctx, objects, func(i int, _ view) error {
		comparison, err := applier.Preview(ctx, objects[i])
		if err == nil && comparison.Live == nil && dryRunNew {
			_, err = applier.DryRun(ctx, objects[i])
		}
		if comparison.Applied == nil {
			// This cannot fail, because the body was encoded from an object.
			comparison.Applied, _ = objects[i].Decode()
		}
		record(i, comparison.Live, comparison.Applied)
		return err
	})
	failures = append(failures, failuresOf(r.inParallel(ctx, len(orphans), func(i int) error {
		live, err := apply.Get(ctx, r.destination.Target, orphans[i].Ref)
		if live != nil {
			record(len(objects)+i, live, nil)
		}
		return err
	})...)...)

	for _, result := range results {
		if result != nil {
			diffs = append(diffs, *result)
		}
	}
	return diffs, failures
}

// wouldPrune returns the objects that a sync of the content would prune.
func (r *reconciler) wouldPrune(ctx context.Context, content *revision.Content, overrides *core.SyncOverrides) []manifest.Placed {
	var orphans []manifest.Ref
	for _, object := range content.Orphans() {
		orphans = append(orphans, object.Ref)
	}
	input := r.Input
	input.Content, input.Live = content, maps.Clone(r.Live)
	maps.Copy(input.Live, r.Observe(ctx, orphans))
	return syncplan.WouldPrune(input, overrides)
}
