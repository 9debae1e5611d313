package apply

import (
	"context"
	"encoding/base64"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/ignore"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// objectWriter writes one object to the target cluster.
type objectWriter struct {
	Applier
	ref     manifest.Ref
	desired *unstructured.Unstructured
	// annotations are the annotations that convoy adds. They are added last, so that ignoreDifferences cannot affect them.
	annotations map[string]string
	options     core.SyncOptions
	ignored     ignore.Rules
	dryRun      []string
	// beforeTakeover is the live object as it was before convoy's first apply. It is nil for any later apply.
	beforeTakeover *unstructured.Unstructured
	// inheritsReplicas is true in a dry run of a takeover that will make convoy the owner of spec.replicas.
	inheritsReplicas bool

	client dynamic.ResourceInterface
}

func (a Applier) newObjectWriter(object manifest.Object) (*objectWriter, error) {
	desired, err := object.Decode()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.Ref, err)
	}
	desired.SetName(object.Name)
	// A manifest that was exported from a cluster still has these fields. They would make the apply conditional, or make it fail.
	for _, field := range []string{"resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "generateName"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", field)
	}
	w := &objectWriter{
		Applier: a, ref: object.Ref, desired: desired,
		annotations: map[string]string{core.AnnotationOwner: a.Release.Namespace + "/" + a.Release.Name},
		options:     withObjectOptions(a.Options, desired),
		ignored:     ignore.For(a.Release.Spec.IgnoreDifferences, object.ID()),
	}
	if a.Target.Installation != "" {
		w.annotations[core.AnnotationInstallation] = a.Target.Installation
	}
	if object.PerSync != nil {
		w.annotations[annotationSync] = fmt.Sprint(a.Sync)
	}
	if ttl, found := manifest.RemoveTTL(desired); found {
		w.annotations[annotationTTL] = ttl
	}
	if object.Is(manifest.Secret) {
		mergeStringData(desired)
	}
	dropPlaceholders(desired)
	dropBuiltInNulls(desired)
	return w, nil
}

// mergeStringData moves a Secret's stringData into its data, as the API server would. If the API server did it, convoy would own
// stringData but not the resulting data, so it would notice neither a change by someone else nor the removal of a key. A
// malformed Secret is left unchanged, for the API server to reject.
func mergeStringData(secret *unstructured.Unstructured) {
	plain, found, err := unstructured.NestedNullCoercingStringMap(secret.Object, "stringData")
	data, isMap := secret.Object["data"].(map[string]any)
	if !found || err != nil || !isMap && secret.Object["data"] != nil {
		return
	}
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secret.Object["data"] = data
	delete(secret.Object, "stringData")
}

// send applies the object. It returns the API server's error unchanged.
func (w *objectWriter) send(ctx context.Context) (result *unstructured.Unstructured, err error) {
	if w.client, err = w.Target.Writer(w.ref); err != nil {
		return nil, err
	}
	if err := w.keepAutoscaledReplicas(ctx); err != nil {
		return nil, err
	}
	result, err = w.sendKeepingIgnored(ctx)
	if w.options.DropUnknownFields && isUnknownFieldError(err) && w.dropUnknownFields(ctx) {
		return w.sendKeepingIgnored(ctx)
	}
	return result, err
}

// sendKeepingIgnored applies the object with the ignored fields set to their live values. The apply is conditional on the
// resourceVersion that the values were read from, because another controller, such as an autoscaler, may be writing too.
func (w *objectWriter) sendKeepingIgnored(ctx context.Context) (result *unstructured.Unstructured, err error) {
	if len(w.ignored) == 0 {
		// A conflict can come only from resolveConflict.
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
			result, err = w.patch(ctx, w.desired)
			return err
		})
		return result, err
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := Get(ctx, w.Target, w.ref)
		if err != nil {
			return err
		}
		body := w.desired.DeepCopy()
		if live != nil {
			if err := w.ignored.PreserveLiveValues(ctx, body, live); err != nil {
				return err
			}
			body.SetResourceVersion(live.GetResourceVersion())
		}
		result, err = w.patch(ctx, body)
		return err
	})
	return result, err
}

func (w *objectWriter) patch(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	manifest.Label(body, core.LabelOwnerUID, string(w.Release.UID))
	for key, value := range w.annotations {
		manifest.Annotate(body, key, value)
	}
	options := metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: w.dryRun}
	result, err := w.applyLeniently(ctx, body, options)
	if !w.isInvalidAfterMerge(ctx, err) {
		return result, err
	}
	return w.resolveConflict(ctx, body, err)
}

// dryRunCreate returns the error that the API server would return if the object were created now.
func (w *objectWriter) dryRunCreate(ctx context.Context, fieldValidation string) error {
	_, err := w.client.Create(ctx, w.desired, metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: fieldValidation, DryRun: []string{metav1.DryRunAll}})
	return err
}
