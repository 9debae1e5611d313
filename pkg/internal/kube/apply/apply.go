// Package apply writes a Release's objects to its target, and says what is kept in memory of those that are live.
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
	// FieldManager owns the fields that convoy applies.
	FieldManager = "convoy"

	// annotationSync holds the number of the sync that made an object which is made anew in each.
	annotationSync = "convoy.kumodo.io/sync"
	// annotationTTL holds a Job's ttlSecondsAfterFinished until its outcome has been read and the waves are done.
	// A Job that expired before that would be created, and run, again by each retry of its wave.
	annotationTTL = "convoy.kumodo.io/held-ttl"
	// annotationForHook marks an object that was made for a hook. Its wave's apply takes the mark off.
	annotationForHook = "convoy.kumodo.io/made-for-hook"
)

// Applier writes the objects of one sync.
type Applier struct {
	Target  *target.Target
	Release *core.Release
	Sync    int64
	Options core.SyncOptions
	// IsOfAnotherRelease reports whether an object with these marks is another Release's. DryRun and Apply need it.
	IsOfAnotherRelease func(context.Context, manifest.Ref, Ownership) bool
}

// DryRun has the target check an object, and returns it as it would be.
func (a Applier) DryRun(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	w, err := a.newWrite(object)
	if err != nil {
		return nil, err
	}
	w.dryRun = []string{metav1.DryRunAll}
	result, err := w.send(ctx)
	if w.options.SkipDryRunOnMissingKind && meta.IsNoMatchError(err) {
		return w.desired, nil
	}
	err = w.orRecreate(ctx, err)
	if _, recreates := errors.AsType[*InTheWayError](err); recreates {
		return w.desired, nil
	}
	return result, err
}

// Apply writes an object by server-side apply, and returns it as it now is. If the live object has to be deleted first,
// the error is an InTheWayError.
func (a Applier) Apply(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	w, err := a.newWrite(object)
	if err != nil {
		return nil, err
	}
	if object.PerSync != nil {
		if err := w.checkSyncHook(ctx); err != nil {
			return nil, err
		}
	}
	live, err := w.send(ctx)
	if err != nil {
		return nil, w.orRecreate(ctx, err)
	}
	live, err = w.takeOver(ctx, live)
	return live, w.explain(err)
}

// Provide creates an object for a hook, unless it is there. One that was made in this way and that no wave has applied
// serves nothing else, so it is kept up to date: a first install that failed on a wrong password can then be mended.
func (a Applier) Provide(ctx context.Context, object manifest.Object) error {
	live, err := Get(ctx, a.Target, object.Ref)
	if err != nil {
		return err
	}
	if live != nil && (live.GetAnnotations()[annotationForHook] == "" || live.GetLabels()[core.LabelOwnerUID] != string(a.Release.UID)) {
		return nil
	}
	w, err := a.newWrite(object)
	if err != nil {
		return err
	}
	w.annotations[annotationForHook] = "true"
	_, err = w.send(ctx)
	return w.explain(err)
}

// Expire gives a Job the time to live that was held back, and returns it as it now is.
func Expire(ctx context.Context, on *target.Target, ref manifest.Ref, job *Live) (*unstructured.Unstructured, error) {
	client, err := on.Client(ref)
	if err != nil {
		return nil, err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"ttlSecondsAfterFinished":%d}}`, job.UID, *job.HeldTTL)
	return client.Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
}

// Get reads an object straight from the target. It returns nil if the object is not there.
func Get(ctx context.Context, from *target.Target, ref manifest.Ref) (*unstructured.Unstructured, error) {
	var live *unstructured.Unstructured
	client, err := from.Client(ref)
	if err == nil {
		live, err = client.Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if err != nil && !target.IsAbsent(err) {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return live, nil
}

// Propagation has a workload stay until its Pods have gone, so that what comes next,
// such as a hook that drops the database, does not meet them.
func Propagation(ref manifest.Ref) metav1.DeletionPropagation {
	if group := ref.ID().Group; group == "apps" || group == "batch" {
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

// Delete deletes an object. It returns false if the object is gone already, or is no longer what the preconditions say.
// The caller has asked deletion.Decide, if the object is a Release's.
func Delete(ctx context.Context, from *target.Target, ref manifest.Ref, preconditions metav1.Preconditions, propagation metav1.DeletionPropagation) (bool, error) {
	client, err := from.Client(ref)
	if err == nil {
		err = client.Delete(ctx, ref.Name, metav1.DeleteOptions{Preconditions: &preconditions, PropagationPolicy: &propagation})
	}
	if err != nil && !target.IsAbsent(err) && !apierrors.IsConflict(err) {
		return false, fmt.Errorf("deleting %s: %w", ref, err)
	}
	return err == nil, nil
}
