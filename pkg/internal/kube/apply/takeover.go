package apply

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

const argoTrackingID = "argocd.argoproj.io/tracking-id"

// takeOver makes convoy the only owner of the fields that Argo CD applied or that overwrite set, and then applies the object
// again. Otherwise the previous field manager would share these fields forever, and a field that is removed from the render would
// stay on the object.
func (w *objectWriter) takeOver(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		entries, err := inheritFields(live, w.previousManagers(live))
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

// previousManagers returns the field managers that convoy replaces.
func (w *objectWriter) previousManagers(live metav1.Object) []string {
	managers := []string{overwriteManager}
	if w.options.KeepClientSideFields {
		return managers
	}
	managers = append(managers, "argocd-controller", "argocd-application-controller")
	// These two managers are replaced only if Argo CD tracks the object. On any other object they own fields that a person
	// applied, and which the render may not contain.
	if live.GetAnnotations()[argoTrackingID] != "" {
		managers = append(managers, "kubectl-client-side-apply", "before-first-apply")
	}
	return managers
}

// inheritFields returns the object's managedFields, with the entries of the given managers merged into convoy's entry. It returns
// nil if there is nothing to merge, or if convoy has no entry.
func inheritFields(live *unstructured.Unstructured, managers []string) ([]metav1.ManagedFieldsEntry, error) {
	isInherited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && slices.Contains(managers, entry.Manager)
	}
	entries := live.GetManagedFields()
	own := slices.IndexFunc(entries, isConvoyEntry)
	if own < 0 || !slices.ContainsFunc(entries, isInherited) {
		return nil, nil
	}
	fields, declared := fieldpath.NewSet(), lastApplied(live)
	for _, entry := range entries {
		// Field paths are valid only for the API version of their entry. The fields of overwriteManager are not inherited,
		// because the apply that follows an overwrite owns all the rendered fields.
		if !isConvoyEntry(entry) && !isInherited(entry) || entry.APIVersion != entries[own].APIVersion || entry.Manager == overwriteManager {
			continue
		}
		entryFields, err := managedfields.Fields(entry)
		if err != nil {
			return nil, err
		}
		// A client-side apply also owns the fields that the API server defaulted. Those are not inherited: the next apply would
		// remove them, and the API server could then choose a different default, which restarts Pods.
		for field := range entryFields.All() {
			if _, isDeclared := managedfields.Locate(field, declared); isDeclared || entry.Operation == metav1.ManagedFieldsOperationApply {
				fields.Insert(field)
			}
		}
	}
	raw, err := fields.ToJSON()
	entries[own].FieldsV1 = metav1.NewFieldsV1(string(raw))
	return slices.DeleteFunc(entries, isInherited), err
}

// lastApplied returns the object from the last-applied-configuration annotation, with that annotation and Argo CD's tracking
// annotation added. If the annotation is missing or invalid, the result contains only those two annotations.
func lastApplied(live *unstructured.Unstructured) map[string]any {
	declared := &unstructured.Unstructured{}
	if declared.UnmarshalJSON([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		declared = &unstructured.Unstructured{Object: map[string]any{}}
	}
	if manifest.RefOf(declared).Is(manifest.Secret) {
		mergeStringData(declared)
	}
	manifest.Annotate(declared, argoTrackingID, "")
	manifest.Annotate(declared, corev1.LastAppliedConfigAnnotation, "")
	return declared.Object
}

func isConvoyEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}
