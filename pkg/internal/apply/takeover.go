package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const argoTrackingID = "argocd.argoproj.io/tracking-id"

// takeOver makes the fields that Argo CD applied convoy's own, and applies again. Else Argo CD would share them for good,
// and a field that leaves the render would stay on the object.
func (w *write) takeOver(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		entries, err := inheritFields(live)
		if err != nil || entries == nil {
			return err
		}
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}})
		if err != nil {
			return err
		}
		_, patchErr := w.client.Patch(ctx, w.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		if patchErr != nil && !apierrors.IsConflict(patchErr) {
			return patchErr
		}
		if live, err = w.send(ctx); err != nil {
			return err
		}
		return patchErr
	})
	return live, err
}

// inheritFields returns the object's managedFields with Argo CD's folded into convoy's, or nil if it has none of Argo CD's.
func inheritFields(live metav1.Object) ([]metav1.ManagedFieldsEntry, error) {
	managers := []string{"argocd-controller", "argocd-application-controller"}
	// On an object that Argo CD does not track, these are a person's fields, which the render may know nothing of.
	if live.GetAnnotations()[argoTrackingID] != "" {
		managers = append(managers, "kubectl-client-side-apply", "before-first-apply")
	}
	isInherited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && slices.Contains(managers, entry.Manager)
	}
	entries := live.GetManagedFields()
	own := slices.IndexFunc(entries, isOwn)
	if own < 0 || !slices.ContainsFunc(entries, isInherited) {
		return nil, nil
	}
	fields := fieldpath.NewSet()
	for _, entry := range entries {
		// Paths mean nothing in another version.
		if !isOwn(entry) && !isInherited(entry) || entry.APIVersion != entries[own].APIVersion {
			continue
		}
		var more fieldpath.Set
		if err := more.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("reading the fields of manager %s: %w", entry.Manager, err)
		}
		fields = fields.Union(&more)
	}
	raw, err := fields.ToJSON()
	entries[own].FieldsV1 = metav1.NewFieldsV1(string(raw))
	return slices.DeleteFunc(entries, isInherited), err
}

func isOwn(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}
