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

// takeOver makes the fields that Argo CD applied, or that an overwrite set, convoy's alone, and applies again.
// Else they would be shared for good, and a field that leaves the render would stay on the object.
func (w *write) takeOver(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		entries, err := inheritFields(live, w.predecessors(live))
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

// predecessors returns the field managers whose place convoy takes.
func (w *write) predecessors(live metav1.Object) []string {
	managers := []string{overwriteManager}
	if w.options.KeepClientSideFields {
		return managers
	}
	managers = append(managers, "argocd-controller", "argocd-application-controller")
	// On an object that Argo CD does not track, these are a person's fields, which the render may know nothing of.
	if live.GetAnnotations()[argoTrackingID] != "" {
		managers = append(managers, "kubectl-client-side-apply", "before-first-apply")
	}
	return managers
}

// inheritFields returns the object's managedFields with those of the managers folded into convoy's, or nil if it has none of theirs.
func inheritFields(live *unstructured.Unstructured, managers []string) ([]metav1.ManagedFieldsEntry, error) {
	isInherited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && slices.Contains(managers, entry.Manager)
	}
	entries := live.GetManagedFields()
	own := slices.IndexFunc(entries, isOwn)
	if own < 0 || !slices.ContainsFunc(entries, isInherited) {
		return nil, nil
	}
	fields, stated := fieldpath.NewSet(), lastApplied(live)
	for _, entry := range entries {
		// Paths mean nothing in another version.
		if !isOwn(entry) && !isInherited(entry) || entry.APIVersion != entries[own].APIVersion || entry.Manager == overwriteManager {
			continue
		}
		more, err := managedfields.Fields(entry)
		if err != nil {
			return nil, err
		}
		// A client-side apply owns the defaults too. Removed and defaulted anew, one could come out otherwise, and restart Pods.
		for field := range more.All() {
			if _, isStated := managedfields.Locate(field, stated); isStated || entry.Operation == metav1.ManagedFieldsOperationApply {
				fields.Insert(field)
			}
		}
	}
	raw, err := fields.ToJSON()
	entries[own].FieldsV1 = metav1.NewFieldsV1(string(raw))
	return slices.DeleteFunc(entries, isInherited), err
}

// lastApplied returns what a client-side apply last stated, with Argo CD's own marks. Without its record, those are all that is known.
func lastApplied(live *unstructured.Unstructured) map[string]any {
	stated := &unstructured.Unstructured{}
	if stated.UnmarshalJSON([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		stated = &unstructured.Unstructured{Object: map[string]any{}}
	}
	if manifest.RefOf(stated).Is(manifest.Secret) {
		foldStringData(stated)
	}
	manifest.Annotate(stated, argoTrackingID, "")
	manifest.Annotate(stated, corev1.LastAppliedConfigAnnotation, "")
	return stated.Object
}

func isOwn(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}
