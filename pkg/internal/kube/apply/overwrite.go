package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// overwriteManager owns the fields of an overwrite until takeOver, which follows at once.
const overwriteManager = FieldManager + "-overwrite"

// clashesWithOthers is true if an object is valid, and what others have set makes it invalid. Someone who changes a port's
// number or a variable's source makes an item or a field of their own, which an apply keeps beside the rendered one.
func (w *write) clashesWithOthers(ctx context.Context, err error) bool {
	return apierrors.IsInvalid(err) && !IsOfImmutableField(err) && w.couldBeCreated(ctx)
}

// overwrite sends the object as a merge patch, in which each list replaces the live one.
func (w *write) overwrite(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return w.client.Patch(ctx, w.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: overwriteManager, DryRun: w.dryRun})
}
