package apply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// maxRemovalsToTry limits the dry runs that look for the defaulted field that conflicts with the render.
const maxRemovalsToTry = 16

// A removal lists fields to remove from the live object. Each field is a path of map keys.
type removal [][]string

// possibleRemovals returns the removals that may resolve a validation error, smallest first. For example, the API server defaults
// a Deployment's rollingUpdate. No apply removes that field, because nobody owns it, and it is invalid with the type Recreate.
//
// The candidates are the fields that the error names, and then the fields next to or below those, because a rule about two fields
// may name either of them, or their parent. A field is a candidate only if the body lacks it and it can be a default.
func possibleRemovals(body, live *unstructured.Unstructured, err error) (removals []removal) {
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || statusErr.ErrStatus.Details == nil {
		return nil
	}
	// A client-side write by a deployment tool owns the defaults too.
	ofOthers := fieldsOf(live, slices.DeleteFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return isConvoyEntry(entry) || isDeploymentTool(entry, live) || slices.Contains([]string{kubectlClientSide, "kubectl-create", beforeFirstApply}, entry.Manager)
	})...)
	isCandidate := func(path []string) bool {
		_, isLive, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		rendered, _, _ := unstructured.NestedFieldNoCopy(body.Object, path...)
		return len(path) > 1 && path[0] != "metadata" && path[0] != "status" && isLive && rendered == nil &&
			ofOthers.RecursiveDifference(fieldpath.NewSet(pathOf(path))).Equals(ofOthers)
	}
	var named, nearby removal
	for _, cause := range statusErr.ErrStatus.Details.Causes {
		path := strings.Split(cause.Field, ".")
		if isCandidate(path) {
			named = append(named, path)
			continue
		}
		value, _, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
		if _, isMap := value.(map[string]any); !isMap {
			path = path[:len(path)-1]
			value, _, _ = unstructured.NestedFieldNoCopy(live.Object, path...)
		}
		fields, _ := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			field := slices.Concat(path, []string{key})
			if isCandidate(field) && !slices.ContainsFunc(nearby, func(other []string) bool { return slices.Equal(field, other) }) {
				nearby = append(nearby, field)
			}
		}
	}
	if len(named) > 0 {
		removals = append(removals, named)
	}
	for _, field := range nearby[:min(len(nearby), maxRemovalsToTry)] {
		removals = append(removals, slices.Concat(named, removal{field}))
	}
	return removals
}

func pathOf(keys []string) (path fieldpath.Path) {
	for _, key := range keys {
		path = append(path, fieldpath.FieldNameElement(key))
	}
	return path
}

// addTo returns a copy of a merge patch that also removes the fields.
func (r removal) addTo(patch *unstructured.Unstructured) *unstructured.Unstructured {
	patch = patch.DeepCopy()
	for _, field := range r {
		// This fails only if the patch already removes a parent of the field.
		_ = unstructured.SetNestedField(patch.Object, nil, field...)
	}
	return patch
}

// findRemoval returns the first removal that makes the patch valid. It returns nil if the patch is valid without one, or if none
// helps.
func (w *objectWriter) findRemoval(ctx context.Context, patch *unstructured.Unstructured, removals []removal) removal {
	if len(removals) == 0 {
		return nil
	}
	for _, fields := range slices.Concat([]removal{nil}, removals) {
		if _, err := w.overwrite(ctx, fields.addTo(patch), []string{metav1.DryRunAll}); err == nil {
			return fields
		}
	}
	return nil
}

// applyWithout makes convoy the only owner of the fields, so that the apply removes them. Unlike an overwrite, this keeps the
// list items that others have added, and the defaults in list items.
func (w *objectWriter) applyWithout(ctx context.Context, body, live *unstructured.Unstructured, fields removal) (*unstructured.Unstructured, error) {
	entries, err := fields.entriesOwningThem(live)
	if err != nil {
		return nil, err
	}
	written, err := w.setManagedFields(ctx, live, entries)
	if err != nil {
		return nil, err
	}
	return w.applyAfter(ctx, body, written)
}

// entriesOwningThem returns the object's managedFields, with the fields moved to convoy's entry.
func (r removal) entriesOwningThem(live *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	moved, entries := fieldpath.NewSet(), live.GetManagedFields()
	for _, field := range r {
		moved.Insert(pathOf(field))
	}
	if !slices.ContainsFunc(entries, isConvoyEntry) {
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion(), FieldsV1: metav1.NewFieldsV1("{}"),
		})
	}
	for i, entry := range entries {
		fields := fieldsOf(live, entry).RecursiveDifference(moved)
		if isConvoyEntry(entry) {
			fields = fields.Union(moved)
		}
		if err := setFields(&entries[i], fields); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
