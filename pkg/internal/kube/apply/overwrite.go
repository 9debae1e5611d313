package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// overwriteManager is the field manager of the merge patch that overwrite sends. takeOver removes its entry from managedFields
// immediately afterwards.
const overwriteManager = FieldManager + "-overwrite"

// isInvalidAfterMerge reports whether the manifest is valid by itself, and was rejected only after the API server merged it with
// fields that others have set. For example, someone who changes a port's number, or replaces a variable's value with valueFrom,
// owns the new list item or field. Server-side apply keeps that next to the rendered one, and the result is invalid.
func (w *objectWriter) isInvalidAfterMerge(ctx context.Context, err error) bool {
	return apierrors.IsInvalid(err) && !IsImmutableFieldError(err) && w.canBeCreated(ctx)
}

// overwrite sends the object as a JSON merge patch, in which each list replaces the live list completely.
func (w *objectWriter) overwrite(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return w.client.Patch(ctx, w.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: overwriteManager, DryRun: w.dryRun})
}
