package syncplan

import (
	"cmp"
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// giveUpIfUnreachable removes the finalizer of a deleted Release whose cluster has been unreachable for Input.GiveUpAfter,
// unless the deletionPolicy or a preDelete gate forbids that.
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
	if p.Now.Before(deadline) || p.Release.Spec.DeletionPolicy.BlockOnClusterUnreachable || p.awaitsPreDeleteGate() {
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

// runningWorkloads returns the Jobs and Pods of the hooks that are running.
func runningWorkloads(release *core.Release) []manifest.Ref {
	var refs []manifest.Ref
	for _, run := range protocol.Unfinished(release) {
		refs = append(refs, run.Workload())
	}
	return refs
}

// awaitsPreDeleteGate reports whether a preDelete hook with onFailure: Fail has neither succeeded nor been skipped.
func (p *planner) awaitsPreDeleteGate() bool {
	if stage := p.status.Deletion.Stage; stage != "" && stage != core.DeletionPreDelete {
		return false
	}
	specs, verdict := p.Release.Lifecycle.PreDelete, protocol.Verdict(p.Release)
	if verdict == nil || verdict.Phase != core.PhasePreDelete {
		return protocol.HasChartHooks(p.Release, core.PhasePreDelete) || slices.ContainsFunc(specs, isGate)
	}
	isPreDeleteGate := func(hook core.HookReference) bool {
		i := slices.IndexFunc(specs, func(spec core.LifecycleHookSpec) bool { return spec.Name == hook.Name })
		// A hook that is not in the lifecycle comes from the chart, and every hook of a chart is a gate.
		return hook.Phase == core.PhasePreDelete && (i < 0 || isGate(specs[i]))
	}
	return slices.ContainsFunc(verdict.Pending, isPreDeleteGate) || slices.ContainsFunc(protocol.CurrentRuns(p.Release), func(run protocol.Run) bool {
		return isPreDeleteGate(run.Hook()) && (run.Failed() || !run.Finished() && run.Stopping != core.StopSkip)
	})
}

func isGate(hook core.LifecycleHookSpec) bool {
	return hook.OnFailure == core.FailureFail
}
