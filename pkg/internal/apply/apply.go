// Package apply writes a Release's objects to its target, and says what is kept in memory of those that are live.
package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
	"github.com/convoy-release/convoy/pkg/internal/target"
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

var ttlField = []string{"spec", "ttlSecondsAfterFinished"}

// Applier writes the objects of one sync.
type Applier struct {
	Target  *target.Target
	Release *core.Release
	Sync    int64
}

// DryRun has the target check an object.
func (a Applier) DryRun(ctx context.Context, object manifest.Object) error {
	_, err := a.apply(ctx, object, nil, []string{metav1.DryRunAll})
	return err
}

// Apply writes an object by server-side apply, and returns it as it now is.
func (a Applier) Apply(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	if object.PerSync != nil {
		if err := a.makeRoom(ctx, object.Ref); err != nil {
			return nil, err
		}
	}
	return a.apply(ctx, object, nil, nil)
}

// ErrInTheWay means that an earlier sync's object has been deleted, and has yet to go.
var ErrInTheWay = errors.New("that of an earlier sync has yet to go")

func (a Applier) makeRoom(ctx context.Context, ref manifest.Ref) error {
	live, err := Get(ctx, a.Target, ref)
	if err != nil || live == nil {
		return err
	}
	if live.GetAnnotations()[annotationSync] == fmt.Sprint(a.Sync) && live.GetLabels()[core.LabelOwnerUID] == string(a.Release.UID) {
		return nil
	}
	if err := Delete(ctx, a.Target, ref, *metav1.NewUIDPreconditions(string(live.GetUID())), ref.Is(manifest.Job)); err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", ref, ErrInTheWay)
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
	_, err = a.apply(ctx, object, map[string]string{annotationForHook: "true"}, nil)
	return err
}

func (a Applier) apply(ctx context.Context, object manifest.Object, annotations map[string]string, dryRun []string) (*unstructured.Unstructured, error) {
	obj, err := object.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Ref, err)
	}
	obj.SetName(object.Name)
	// A manifest that was exported from a cluster still has these, and they would make the apply conditional.
	for _, field := range []string{"resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "generateName"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	manifest.Label(obj, core.LabelOwnerUID, string(a.Release.UID))
	manifest.Annotate(obj, core.AnnotationOwner, a.Release.Namespace+"/"+a.Release.Name)
	if object.PerSync != nil {
		manifest.Annotate(obj, annotationSync, fmt.Sprint(a.Sync))
	}
	if ttl, found, _ := unstructured.NestedInt64(obj.Object, ttlField...); found && object.Is(manifest.Job) {
		manifest.Annotate(obj, annotationTTL, fmt.Sprint(ttl))
		unstructured.RemoveNestedField(obj.Object, ttlField...)
	}
	for key, value := range annotations {
		manifest.Annotate(obj, key, value)
	}

	client, err := a.Target.Writer(object.Ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Ref, err)
	}
	live, err := client.Apply(ctx, object.Name, obj, metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: dryRun})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Ref, Redact(err, obj))
	}
	return live, nil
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

// Delete deletes an object, unless it is gone or is no longer what the preconditions say.
// With awaitPods, it stays until its dependents have gone.
func Delete(ctx context.Context, from *target.Target, ref manifest.Ref, preconditions metav1.Preconditions, awaitPods bool) error {
	propagation := metav1.DeletePropagationBackground
	if awaitPods {
		propagation = metav1.DeletePropagationForeground
	}
	client, err := from.Client(ref)
	if err == nil {
		err = client.Delete(ctx, ref.Name, metav1.DeleteOptions{Preconditions: &preconditions, PropagationPolicy: &propagation})
	}
	if err != nil && !target.IsAbsent(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	return nil
}
