// Package apply writes a Release's objects to the target cluster with server-side apply, and compares them with the live objects.
// It also defines what the controllers keep in memory about each live object.
package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	// FieldManager is the field manager with which convoy applies objects.
	FieldManager = "convoy"

	// annotationSync is set on objects that every sync creates again (Argo CD's Sync hooks). Its value is the number of the sync
	// that created the object.
	annotationSync = "convoy.kumodo.io/sync"
	// annotationTTL stores a Job's ttlSecondsAfterFinished until convoy has read the Job's result and all waves are done. If
	// Kubernetes deleted the Job before that, every retry of its wave would create and run the Job again.
	annotationTTL = "convoy.kumodo.io/held-ttl"
	// annotationForHook marks an object that was created early, because a hook needs it. The annotation is removed when the
	// object's own wave applies it.
	annotationForHook = "convoy.kumodo.io/made-for-hook"
)

// Applier writes the objects of one sync.
type Applier struct {
	Target  *target.Target
	Release *core.Release
	Sync    int64
	Options core.SyncOptions
	// Autoscalers are the autoscalers of the render, which may not exist in the cluster yet. See AutoscalersIn.
	Autoscalers []unstructured.Unstructured
	// AppliedBefore may be set if convoy is known to have applied the object before, and Live.MayInherit is false.
	// It saves Apply one request.
	AppliedBefore bool
	// BelongsToAnotherRelease reports whether a live object with this Ownership belongs to another Release. It must be set before
	// DryRun or Apply is called.
	BelongsToAnotherRelease func(context.Context, manifest.Ref, Ownership) bool
}

// DryRun applies an object as a server-side dry run, and returns the object that the API server would store.
func (a Applier) DryRun(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	w, err := a.newObjectWriter(object)
	if err != nil {
		return nil, err
	}
	w.dryRun = []string{metav1.DryRunAll}
	result, err := w.send(ctx)
	if w.options.SkipDryRunOnMissingKind && meta.IsNoMatchError(err) {
		return w.desired, nil
	}
	err = w.recreateOrWrapError(ctx, err)
	if _, recreates := errors.AsType[*DeletionRequiredError](err); recreates {
		return w.desired, nil
	}
	return result, err
}

// Apply writes an object with server-side apply, and returns the stored object. If the live object has to be deleted first, the
// error is a DeletionRequiredError.
func (a Applier) Apply(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	w, err := a.newObjectWriter(object)
	if err != nil {
		return nil, err
	}
	if object.PerSync != nil {
		if err := w.checkSyncHook(ctx); err != nil {
			return nil, err
		}
	}
	live, err := w.sendTakingOver(ctx)
	if err != nil {
		return nil, w.recreateOrWrapError(ctx, err)
	}
	return live, nil
}

// EnsureForHook creates an object that a hook needs, if the object does not exist yet.
//
// An existing object is updated only if this method created it and no wave has applied it since. Only hooks use such an object,
// so the update is safe. It lets a user fix a first install that failed because of, for example, a wrong password.
func (a Applier) EnsureForHook(ctx context.Context, object manifest.Object) error {
	live, err := GetMetadata(ctx, a.Target, object.Ref)
	if err != nil {
		return err
	}
	if live != nil && (live.GetAnnotations()[annotationForHook] == "" || live.GetLabels()[core.LabelOwnerUID] != string(a.Release.UID)) {
		return nil
	}
	// Every Job among a chart's hooks needs all the chart's CRDs, and applying large CRDs again would delay each Job by seconds.
	// Other kinds do not get the digest, because the digest of a Secret could be used to guess its data.
	mark := "true"
	if object.Is(manifest.CRD) && object.Digest != "" {
		mark = object.Digest
		if live != nil && live.GetAnnotations()[annotationForHook] == mark {
			return nil
		}
	}
	w, err := a.newObjectWriter(object)
	if err != nil {
		return err
	}
	w.annotations[annotationForHook] = mark
	_, err = w.send(ctx)
	return w.wrapError(err)
}

// RestoreTTL sets the ttlSecondsAfterFinished that was left out when the Job was applied, and returns the updated Job.
func RestoreTTL(ctx context.Context, cluster *target.Target, ref manifest.Ref, job *Live) (*unstructured.Unstructured, error) {
	client, err := cluster.Client(ref)
	if err != nil {
		return nil, err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"ttlSecondsAfterFinished":%d}}`, job.UID, *job.DeferredTTL)
	return client.Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
}

// GetMetadata is like Get, but reads only the metadata.
func GetMetadata(ctx context.Context, cluster *target.Target, ref manifest.Ref) (*metav1.PartialObjectMetadata, error) {
	live, err := cluster.Metadata(ctx, ref)
	if target.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return live, nil
}

// Get reads an object from the target cluster, without a cache. It returns nil if the object does not exist.
func Get(ctx context.Context, cluster *target.Target, ref manifest.Ref) (*unstructured.Unstructured, error) {
	var live *unstructured.Unstructured
	client, err := cluster.Client(ref)
	if err == nil {
		live, err = client.Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if err != nil && !target.IsAbsent(err) {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return live, nil
}

// Propagation returns the default propagation policy for deleting an object. Workloads are deleted in the foreground, so that
// their Pods have stopped before the next step starts. That step may be a hook that drops the database.
func Propagation(ref manifest.Ref) metav1.DeletionPropagation {
	if group := ref.ID().Group; group == "apps" || group == "batch" {
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

// Delete deletes an object. It returns false if the object no longer exists or does not match the preconditions. If the object
// belongs to a Release, the caller must first get permission from deletion.Decide.
func Delete(ctx context.Context, cluster *target.Target, ref manifest.Ref, preconditions metav1.Preconditions, propagation metav1.DeletionPropagation) (bool, error) {
	client, err := cluster.Client(ref)
	if err == nil {
		err = client.Delete(ctx, ref.Name, metav1.DeleteOptions{Preconditions: &preconditions, PropagationPolicy: &propagation})
	}
	if err != nil && !target.IsAbsent(err) && !apierrors.IsConflict(err) {
		return false, fmt.Errorf("deleting %s: %w", ref, err)
	}
	return err == nil, nil
}
