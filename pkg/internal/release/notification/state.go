package notification

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// The executor's writes, and some of the syncer's, leave the conditions as they were. So no function in this file reports a
// success because of a condition alone.

// KindGit is the kind of the sources that have commit statuses.
const KindGit = "GitRepository"

func renderOf(release *core.Release) core.RenderStatus {
	return ptr.Deref(release.Status.Render, core.RenderStatus{})
}

func syncOf(release *core.Release) core.SyncStatus {
	return ptr.Deref(release.Status.LastAttempted, core.SyncStatus{})
}

// isDeployedAndHealthy reports whether the current sync has applied a whole render, and nothing is wrong with its objects or hooks.
func isDeployedAndHealthy(release *core.Release) bool {
	sync, render, hooks := syncOf(release), renderOf(release), protocol.Summarize(release)
	// The inputs are empty until the full render is known, which a sync of selected resources may turn out to have applied.
	isWhole := !protocol.IsPartial(sync.Overrides) || render.Inputs != "" && render.RenderRef == sync.RenderRef
	return release.DeletionTimestamp == nil && sync.Stage == core.StageDone && isWhole && len(release.Status.Objects.Problems) == 0 &&
		conditionOf(release, core.ConditionHealthy).Status == metav1.ConditionTrue && len(hooks.Running) == 0 && len(blockingRuns(release)) == 0
}

func blockingRuns(release *core.Release) []protocol.Run {
	return slices.DeleteFunc(protocol.Summarize(release).Blocking, func(run protocol.Run) bool { return run.Phase == core.PhaseSyncFailed })
}

func isReady(release *core.Release) bool {
	ready, render := conditionOf(release, core.ConditionReady), renderOf(release)
	return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == release.Generation && isDeployedAndHealthy(release) &&
		render.Failure == nil && !render.RolledBack && render.Number == syncOf(release).Number
}

// isOnlyHeld reports whether nothing is wrong with a Release, although it is not Ready because its next sync has to wait.
func isOnlyHeld(release *core.Release) bool {
	render, sync := renderOf(release), release.Status.LastAttempted
	return release.DeletionTimestamp == nil && render.Failure == nil && render.HeldBy != nil && !isStalled(render.HeldBy) &&
		(sync == nil || sync.RollbackCause == "" && isDeployedAndHealthy(release))
}

func isDegraded(release *core.Release) bool {
	return conditionOf(release, core.ConditionHealthy).Reason == core.ReasonDegraded
}

// isStalled reports whether a hold needs a person, although nobody has asked for the wait.
func isStalled(hold *core.SyncHold) bool {
	return hold != nil && (hold.Reason == core.ReasonDependencyCycle || hold.Reason == core.ReasonDependencyTimeout)
}

// isOutage reports whether a failure may have nothing to do with the content of the sources.
func isOutage(failure *core.RenderFailure) bool {
	return failure.Reason == core.ReasonSourceNotReady || failure.Reason == core.ReasonClusterNotReady
}

func describeRenderFailure(failure *core.RenderFailure) string {
	switch failure.Reason {
	case core.ReasonSourceNotReady:
		return "a source cannot be fetched"
	case core.ReasonClusterNotReady:
		return "the cluster cannot be used"
	default:
		return "the render has failed"
	}
}

func describeSyncFailure(failure *core.SyncFailure) string {
	switch {
	case failure.Count == 0:
		return "is blocked by a hook"
	case failure.Stage == core.StageDryRun:
		return "has failed its dry run"
	case failure.Stage == core.StagePrune:
		return "has failed to prune"
	default:
		return "has failed to apply"
	}
}

// latestSources returns the revisions that were last rendered, or that have failed to render.
func latestSources(release *core.Release) []Source {
	render := renderOf(release)
	return sourcesOf(release, render.Revision, render.Sources)
}

// sourcesOf returns the sources of a render or a sync. A status that an older version has written has only the revision of
// spec.source.
func sourcesOf(release *core.Release, revision string, listed []core.SourceRevision) (sources []Source) {
	for _, source := range listed {
		sources = append(sources, Source{Kind: source.Kind, Name: source.Name, Revision: source.Revision, Subject: source.Subject, Author: source.Author})
	}
	switch spec := release.Spec.Source; {
	case revision == "":
		return nil
	case len(sources) > 0 && sources[0].Revision == revision:
		return sources
	case spec.GitRepository != nil:
		return []Source{{Kind: KindGit, Name: spec.GitRepository.Name, Revision: revision}}
	case spec.HelmRegistry != nil:
		return []Source{{Kind: "HelmRegistry", Name: spec.HelmRegistry.Name, Revision: revision}}
	case spec.OCIRegistry != nil:
		return []Source{{Kind: "OCIRegistry", Name: spec.OCIRegistry.Name, Revision: revision}}
	default:
		return nil
	}
}

// HealthySources returns the revisions of the last sync that became healthy.
func HealthySources(release *core.Release) []Source {
	healthy := ptr.Deref(release.Status.LastHealthy, core.SyncSummary{})
	if last := release.Status.LastSuccessful; last != nil && last.Number == healthy.Number {
		healthy = *last
	}
	return sourcesOf(release, healthy.Revision, healthy.Sources)
}
