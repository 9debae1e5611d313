package protocol

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var stages = []core.SyncStage{
	core.StageDryRun, core.StagePrepare, core.StagePreSync, core.StageApply, core.StagePrune, core.StagePostSync, core.StageDone,
}

// CurrentSync returns the sync that hooks belong to. Its number is 0 before the first.
func CurrentSync(release *core.Release) core.SyncSummary {
	if release.Status.LastAttempted == nil {
		return core.SyncSummary{}
	}
	return release.Status.LastAttempted.SyncSummary
}

// DeployedSync returns the sync whose render has the delete hooks: not one that a gate kept off the cluster.
func DeployedSync(release *core.Release) core.SyncSummary {
	return ptr.Deref(release.Status.LastApplied, core.SyncSummary{})
}

// Reached is true if the current sync is at the stage or past it.
func Reached(release *core.Release, stage core.SyncStage) bool {
	sync := release.Status.LastAttempted
	return sync != nil && slices.Index(stages, sync.Stage) >= slices.Index(stages, stage)
}

// NextSyncDue is true if a stored render waits for nothing but the running hooks.
func NextSyncDue(release *core.Release) bool {
	render := release.Status.Render
	return render != nil && render.Failure == nil && render.ObservedGeneration == release.Generation &&
		render.Number > CurrentSync(release).Number &&
		(release.Spec.SyncPolicy.Automatic || render.RequestedBy != "") &&
		!release.Spec.Suspend && release.DeletionTimestamp == nil
}

// Superseded is true if the current sync will never go on, as the next one or a deletion has come.
func Superseded(release *core.Release) bool {
	return release.DeletionTimestamp != nil || NextSyncDue(release)
}

// Paused is true if the current sync may not go on for now. After an edit of the spec,
// that lasts until the edit is known to leave the render as it was.
func Paused(release *core.Release) bool {
	sync := release.Status.LastAttempted
	return sync == nil || sync.ObservedGeneration != release.Generation || release.Spec.Suspend || Superseded(release)
}

// TargetNamespace returns the namespace of the objects and hooks that name none.
func TargetNamespace(release *core.Release) string {
	return ContentNamespace(release, &release.Spec.Content)
}

// ContentNamespace is that namespace for one content of a Release.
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

// IsOrphaning reports whether the Release was deleted with the propagation policy Orphan. The garbage collector soon
// removes its finalizer, and the API server then puts the annotation in its place.
func IsOrphaning(release *core.Release) bool {
	return release.DeletionTimestamp != nil &&
		(slices.Contains(release.Finalizers, metav1.FinalizerOrphanDependents) || release.Annotations[core.AnnotationOrphanObjects] != "")
}
