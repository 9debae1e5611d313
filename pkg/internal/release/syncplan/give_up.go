package syncplan

import (
	"cmp"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// giveUpIfUnreachable removes the finalizer of a deleted Release whose cluster has been unreachable for Input.GiveUpAfter,
// unless the deletionPolicy, a blocking preDelete hook or the postDelete hook of a policy forbids that.
func (p *planner) giveUpIfUnreachable() Step {
	deletion := p.status.Deletion
	if p.unreachable == "" {
		deletion.UnreachableSince = nil
		return done
	}
	deletion.UnreachableSince = cmp.Or(deletion.UnreachableSince, p.timestamp())
	deadline := endOf(deletion.UnreachableSince, p.GiveUpAfter)
	p.requeueAfter(retryInterval)
	p.requeueAt(deadline)
	if p.Now.Before(deadline) || p.Release.Spec.DeletionPolicy.BlockOnClusterUnreachable || p.awaitsBlockingPreDeleteHook() || p.awaitsPostDeleteHookOfPolicy() {
		return done
	}
	return Step{Verb: RemoveFinalizer, Cause: p.unreachable}
}

// firstUnreachable returns the first watch error that shows that the cluster is unreachable, or "".
func (p *planner) firstUnreachable() string {
	refs := runningWorkloads(p.Release)
	for _, object := range p.objectsToDelete() {
		if !p.isExcluded(object.Ref) {
			refs = append(refs, object.Ref)
		}
	}
	for _, ref := range refs {
		if failure := p.Live[ref].Error; failure != nil && failure.Unreachable {
			return failure.Message
		}
	}
	return ""
}

// runningWorkloads returns the Jobs and Pods of the hooks that are running in the target cluster.
func runningWorkloads(release *core.Release) []manifest.Ref {
	var refs []manifest.Ref
	for _, run := range protocol.Unfinished(release) {
		if !run.IsApproval() && run.RunAs == nil {
			refs = append(refs, run.Workload())
		}
	}
	return refs
}

// awaitsBlockingPreDeleteHook reports whether a preDelete hook with onFailure: Fail has neither succeeded nor been skipped.
func (p *planner) awaitsBlockingPreDeleteHook() bool {
	if stage := p.status.Deletion.Stage; stage != "" && stage != core.DeletionPreDelete {
		return false
	}
	specs, verdict := protocol.SpecsOf(p.Release, core.PhasePreDelete), protocol.Verdict(p.Release)
	if verdict == nil || verdict.Phase != core.PhasePreDelete {
		return protocol.HasChartHooks(p.Release, core.PhasePreDelete) || slices.ContainsFunc(specs, blocksOnFailure)
	}
	isBlockingPreDeleteHook := func(hook core.HookReference) bool {
		i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == hook.Name })
		// A hook that is in no lifecycle comes from the chart, and every hook of a chart blocks if it fails.
		return hook.Phase == core.PhasePreDelete && (i < 0 || blocksOnFailure(specs[i]))
	}
	return slices.ContainsFunc(verdict.Pending, isBlockingPreDeleteHook) || slices.ContainsFunc(protocol.CurrentRuns(p.Release), func(run protocol.Run) bool {
		return isBlockingPreDeleteHook(run.Hook()) && (run.Failed() || !run.Finished() && run.Stopping != core.StopSkip)
	})
}

// awaitsPostDeleteHookOfPolicy keeps a tenant from getting past such a hook by breaking the Release's Cluster.
func (p *planner) awaitsPostDeleteHookOfPolicy() bool {
	return p.status.Deletion.Stage != core.DeletionFinish &&
		slices.ContainsFunc(p.status.PolicySnapshots, func(snapshot core.PolicySnapshot) bool { return len(snapshot.Lifecycle.PostDelete) > 0 })
}

func blocksOnFailure(hook core.LifecycleHookSpec) bool {
	return hook.OnFailure == core.FailureFail
}
