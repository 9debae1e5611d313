package syncer

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

func (r *reconciler) applier(overrides *core.SyncOverrides) apply.Applier {
	return apply.Applier{
		Target: r.destination.Target, Release: r.Release, Sync: r.Content.Number, Options: protocol.Policy(r.Release, overrides).Options,
		Autoscalers: apply.AutoscalersIn(r.Content.Render.Objects),
		BelongsToAnotherRelease: func(ctx context.Context, ref manifest.Ref, ownership apply.Ownership) bool {
			return r.checkOwner(ctx, ref, ownership) != nil
		},
	}
}

// overrides returns the options that were requested for the current sync only.
func (r *reconciler) overrides() *core.SyncOverrides {
	return protocol.CurrentSync(r.Release).Overrides
}

func (r *reconciler) policy() core.SyncPolicy {
	return protocol.Policy(r.Release, r.overrides())
}

func (r *reconciler) createNamespace(ctx context.Context) []syncplan.Failure {
	return failuresOf(r.applier(nil).ApplyNamespace(ctx, protocol.TargetNamespace(r.Release), *r.policy().CreateNamespace))
}

// dryRun sends the objects of the current sync as a dry run, and reserves them if the cluster accepts them all.
func (r *reconciler) dryRun(ctx context.Context, step syncplan.Step) []syncplan.Failure {
	if failures := r.checkOwnersAboutToDrop(ctx, step.Objects); len(failures) > 0 {
		return failures
	}
	applier, objects := r.applier(r.overrides()), step.ToSend(step.Objects)
	failures := r.sendAll(ctx, objects, func(i int, _ view) error {
		_, err := applier.DryRun(ctx, objects[i])
		return err
	})
	failures = slices.DeleteFunc(failures, func(failure syncplan.Failure) bool { return failure.MayBeFixedBy(r.Content, r.Deployed) })
	if len(failures) > 0 {
		return failures
	}
	return r.reserve(ctx)
}

// apply applies objects of the current sync tier by tier, and stops after the first tier with a failure.
func (r *reconciler) apply(ctx context.Context, step syncplan.Step) syncplan.Outcome {
	outcome := syncplan.Outcome{Failures: r.reserve(ctx), DriftChecks: syncplan.DriftChecks{}}
	if len(outcome.Failures) > 0 {
		return outcome
	}
	applier := r.applier(r.overrides())
	for tier := range tiers(step.Objects) {
		if outcome.Failures = r.applyKeepingRotatedKeys(ctx, applier, step.ToSend(tier), outcome.DriftChecks); len(outcome.Failures) > 0 {
			break
		}
		outcome.Applied += len(tier)
	}
	return outcome
}

// applyKeepingRotatedKeys is applyTier for a sync. It may change the objects.
func (r *reconciler) applyKeepingRotatedKeys(ctx context.Context, applier apply.Applier, objects []manifest.Object, checks syncplan.DriftChecks) []syncplan.Failure {
	var changed []manifest.ID
	for i := range objects {
		if isChanged, err := renderer.KeepRotatedKeys(ctx, r.destination.Target, r.Content.Reads, &objects[i]); err != nil {
			return []syncplan.Failure{classify(objects[i], err)}
		} else if isChanged {
			changed = append(changed, objects[i].ID())
		}
	}
	failures := r.applyTier(ctx, applier, objects, checks)
	// These objects differ from the render, which a drift check has to find and report.
	for _, id := range changed {
		delete(checks, id)
	}
	return failures
}

// tiers yields each group of consecutive objects that may be applied in parallel.
func tiers(objects []manifest.Object) iter.Seq[[]manifest.Object] {
	return func(yield func([]manifest.Object) bool) {
		for len(objects) > 0 {
			end := slices.IndexFunc(objects, func(object manifest.Object) bool {
				return manifest.CompareApplyOrder(object.Placed, objects[0].Placed) != 0
			})
			if end < 0 {
				end = len(objects)
			}
			if !yield(objects[:end]) {
				return
			}
			objects = objects[end:]
		}
	}
}

// applyTier applies objects in parallel, and adds a result to checks for each object that was applied.
func (r *reconciler) applyTier(ctx context.Context, applier apply.Applier, objects []manifest.Object, checks syncplan.DriftChecks) []syncplan.Failure {
	if failures := r.checkObstacles(ctx, objects); len(failures) > 0 {
		return failures
	}
	results := make([]*syncplan.DriftCheck, len(objects))
	failures := r.sendAll(ctx, objects, func(i int, view view) error {
		applier := applier
		cached := view.get(objects[i].Ref)
		applier.AppliedBefore = cached != nil && cached.OwnerUID != "" && !cached.MayInherit
		live, err := applier.Apply(ctx, objects[i])
		if err != nil {
			return err
		}
		results[i] = &syncplan.DriftCheck{Digest: objects[i].Digest, Fingerprint: fingerprint(apply.FingerprintOf(live)), OwnsAllFields: true}
		if view.View != nil {
			view.RecordWrite(live)
		}
		return nil
	})
	addDriftChecks(checks, objects, results)
	for _, failure := range failures {
		if failure.Obstacle != nil {
			r.memory.obstacles[failure.Object.ID()] = failure.Obstacle.ObjectDeletion
		}
	}
	// The tier may have added a kind or a permission, so the watches that could not be opened are tried again.
	maps.DeleteFunc(r.views, func(_ viewKey, view view) bool { return view.View == nil })
	return failures
}

// sendAll calls send, in parallel, for each of the objects that no other Release owns. It skips a shared CRD that has another owner.
func (r *reconciler) sendAll(ctx context.Context, objects []manifest.Object, send func(i int, view view) error) []syncplan.Failure {
	views := make([]view, len(objects))
	for i, object := range objects {
		views[i] = r.view(ctx, object.Ref)
	}
	return r.forEachObject(ctx, objects, func(i int) error {
		if err := views[i].err; err != nil {
			return err
		}
		switch err := r.checkOwner(ctx, objects[i].Ref, views[i].ownerOf(objects[i].Ref)); {
		case err == nil:
			return send(i, views[i])
		case objects[i].Shared && errors.Is(err, errOwnedByOther):
			return nil
		default:
			return err
		}
	})
}

func (r *reconciler) restoreJobTTLs(ctx context.Context, jobs []manifest.Ref) (failures []syncplan.Failure) {
	for _, job := range jobs {
		live := r.Live[job]
		if patched, err := apply.RestoreTTL(ctx, r.destination.Target, job, &apply.Live{UID: live.UID, DeferredTTL: live.DeferredTTL}); err != nil {
			failures = append(failures, classify(manifest.Object{}, err))
		} else {
			r.view(ctx, job).RecordWrite(patched)
		}
	}
	return failures
}
