package syncer

import (
	"context"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// gather fills in the parts of the Input that stay the same during a reconcile. The live objects come from Observe.
func (r *reconciler) gather(ctx context.Context) (err error) {
	if r.destination, err = r.Scope().Destination(ctx, r.Release); err != nil {
		return err
	}
	r.ClusterProblem = r.destination.UnavailableReason
	r.assessor.Discovery = r.destination.Target
	if r.assessor.Rules, err = health.SelectedRules(ctx, r.GetClient(), r.Release); err != nil {
		return err
	}
	if err := r.loadRevisions(ctx); err != nil {
		return err
	}
	r.Policies = r.policies(ctx)
	if r.Release.DeletionTimestamp != nil {
		return r.gatherForDeletion(ctx)
	}
	if syncplan.NeedsRender(r.Release) {
		if r.Render, err = r.render(ctx); err != nil {
			return err
		}
	}
	if syncplan.MayBeginSync(r.Release, r.Render) {
		r.DependencyWait, err = r.dependencyWait(ctx)
	}
	return err
}

func (r *reconciler) gatherForDeletion(ctx context.Context) (err error) {
	r.renderer.Forget(r.key)
	if deletion := r.Release.Status.Deletion; deletion == nil || deletion.Stage == "" {
		if r.Dependents, err = r.dependents(ctx); err != nil {
			return err
		}
	}
	r.PostDeleteNeeds, err = r.postDeleteNeeds(ctx)
	return err
}

func (r *reconciler) loadRevisions(ctx context.Context) (err error) {
	isDeleting, current := r.Release.DeletionTimestamp != nil, protocol.CurrentSync(r.Release).Number
	// The bodies of the objects are needed only to apply them, and to build the delete hooks.
	withBodies := isDeleting || !protocol.Reached(r.Release, core.StagePrune)
	if r.Content, err = orEmpty(r.revisions.Load(ctx, r.Release, current, withBodies)); err != nil {
		return err
	}
	r.ContentLost, r.Deployed = r.Content.Number != current, r.Content
	if baseline := syncplan.DriftBaseline(r.Release); baseline != current && !isDeleting {
		r.Deployed, err = orEmpty(r.revisions.Load(ctx, r.Release, baseline, false))
	}
	return err
}

// postDeleteNeeds returns the objects that the postDelete hooks use. It returns none once the deletion has reached those hooks.
func (r *reconciler) postDeleteNeeds(ctx context.Context) (needs []manifest.Object, err error) {
	release, deletion := r.Release, r.Release.Status.Deletion
	if deletion == nil {
		// The deletion is about to take its snapshots of the policies.
		release = new(*release)
		release.Status.PolicySnapshots = policy.Snapshots(r.Policies.Selected)
	}
	isPast := deletion != nil && (deletion.Stage == core.DeletionPostDelete || deletion.Stage == core.DeletionFinish)
	if isPast || r.ClusterProblem != "" || r.ContentLost || !protocol.HasHooks(release, core.PhasePostDelete) {
		return nil, nil
	}
	deployed, err := orEmpty(r.revisions.Load(ctx, r.Release, protocol.DeployedSync(r.Release).Number, true))
	if err != nil {
		return nil, err
	}
	scope := hook.NewScope(release, r.destination.Cluster, deployed)
	for _, postDelete := range scope.Hooks(core.PhasePostDelete) {
		// A hook whose workload cannot be built needs nothing. The executor reports that error.
		if workload, err := scope.Build(postDelete, 1); err == nil && postDelete.RunAs == nil {
			needs = slices.Concat(needs, manifest.HookDependencies(deployed.Objects(), workload), manifest.HookDependencies(r.Content.Objects(), workload))
		}
	}
	return needs, nil
}
