package protocol

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var stages = []core.SyncStage{
	core.StageDryRun, core.StageGates, core.StagePrepare, core.StagePreSync, core.StageApply, core.StagePrune, core.StagePostSync, core.StageDone,
}

// CurrentSync returns the latest sync that has begun. Its number is 0 before the first sync.
func CurrentSync(release *core.Release) core.SyncSummary {
	if release.Status.LastAttempted == nil {
		return core.SyncSummary{}
	}
	return release.Status.LastAttempted.SyncSummary
}

// DeployedSync returns the latest sync that has reached its waves. The delete hooks come from that sync's render, and not from
// a later render that a blocking hook has kept off the cluster.
func DeployedSync(release *core.Release) core.SyncSummary {
	return ptr.Deref(release.Status.LastApplied, core.SyncSummary{})
}

// BecameHealthy says whether a sync was healthy after it had succeeded. The status shows that only for the last healthy sync
// and the syncs after it. For an earlier sync, BecameHealthy returns nil.
func BecameHealthy(release *core.Release, sync int64) *bool {
	lastHealthy := ptr.Deref(release.Status.LastHealthy, core.SyncSummary{}).Number
	if sync < lastHealthy {
		return nil
	}
	return new(sync == lastHealthy)
}

// Reached reports whether the current sync is at the stage or past it.
func Reached(release *core.Release, stage core.SyncStage) bool {
	sync := release.Status.LastAttempted
	return sync != nil && slices.Index(stages, sync.Stage) >= slices.Index(stages, stage)
}

// NextSyncWanted reports whether the next sync's render is stored, and that sync needs no action from the Release's users.
// A window or another Release may still hold the sync back.
func NextSyncWanted(release *core.Release) bool {
	render := release.Status.Render
	isStored := render != nil && render.Failure == nil && render.ObservedGeneration == release.Generation &&
		render.Number > CurrentSync(release).Number
	return isStored && !isHeldBySpec(release) && release.DeletionTimestamp == nil
}

// NextSyncDue reports whether the next sync's render is stored, and that sync waits for nothing but the running hooks.
// The syncer decides what holds a sync back, and stores its answer in status.render.heldBy.
func NextSyncDue(release *core.Release) bool {
	return NextSyncWanted(release) && release.Status.Render.HeldBy == nil
}

// isHeldBySpec repeats the two checks that every version of the syncer has. A status that an older version wrote has no heldBy.
func isHeldBySpec(release *core.Release) bool {
	return release.Spec.Suspend || !release.Spec.SyncPolicy.Automatic && release.Status.Render.RequestedBy == ""
}

// Superseded reports whether the current sync will never go on, because the next sync is due or the Release is being deleted.
// A sync that has not passed its gates has changed nothing yet, so it also gives way to a next sync that is held back.
func Superseded(release *core.Release) bool {
	return release.DeletionTimestamp != nil || NextSyncDue(release) || NextSyncWanted(release) && !Reached(release, core.StagePrepare)
}

// Paused reports whether the current sync must not go on for now. After an edit of the spec, the sync is paused until the
// syncer has found that the edit does not change the render.
func Paused(release *core.Release) bool {
	sync := release.Status.LastAttempted
	return sync == nil || sync.ObservedGeneration != release.Generation || release.Spec.Suspend || Superseded(release)
}

// TargetNamespace returns the namespace for the objects and hooks that do not specify one.
func TargetNamespace(release *core.Release) string {
	return ContentNamespace(release, &release.Spec.Content)
}

// ContentNamespace is TargetNamespace for one of a Release's contents.
func ContentNamespace(release *core.Release, content *core.Content) string {
	var ofContent string
	switch {
	case content.Helm != nil:
		ofContent = content.Helm.ReleaseNamespace
	case content.Manifests != nil:
		ofContent = content.Manifests.TargetNamespace
	case content.Kustomize != nil:
		ofContent = content.Kustomize.TargetNamespace
	case content.Jsonnet != nil:
		ofContent = content.Jsonnet.TargetNamespace
	}
	return cmp.Or(ofContent, release.Spec.TargetNamespace, release.Namespace)
}

// KeepsObjects reports whether the Release's objects stay on the cluster when it is deleted.
func KeepsObjects(release *core.Release) bool {
	return release.Spec.DeletionPolicy.KeepWorkloads || IsOrphaning(release)
}

// IsOrphaning reports whether a Release or a Fleet was deleted with the propagation policy Orphan. The garbage collector soon
// removes its finalizer, and the API server then puts the annotation in its place.
func IsOrphaning(obj metav1.Object) bool {
	return obj.GetDeletionTimestamp() != nil &&
		(slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents) || obj.GetAnnotations()[core.AnnotationOrphanObjects] != "")
}
