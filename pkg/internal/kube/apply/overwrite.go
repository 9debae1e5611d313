package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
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

// resolveConflict writes an object whose apply failed with applyErr because it was invalid after the merge. It returns applyErr if
// that does not work.
func (w *objectWriter) resolveConflict(ctx context.Context, body *unstructured.Unstructured, applyErr error) (*unstructured.Unstructured, error) {
	live, err := w.client.Get(ctx, w.ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, applyErr
	}
	patch := overwritePatch(body, live)
	defaults := w.findRemoval(ctx, patch, possibleRemovals(body, live, applyErr))
	if defaults != nil && w.dryRun == nil {
		// The result is still invalid if a list conflicts too.
		if result, err := w.applyWithout(ctx, body, live, defaults); !apierrors.IsInvalid(err) {
			return result, err
		}
	}
	overwritten, err := w.overwrite(ctx, defaults.addTo(patch), w.dryRun)
	switch {
	case apierrors.IsConflict(err):
		return nil, err
	case err != nil:
		return nil, applyErr
	case w.dryRun != nil:
		return overwritten, nil
	}
	return w.applyAfter(ctx, body, overwritten)
}

// applyAfter applies the body after a write of convoy's own, which must not count as a conflict.
func (w *objectWriter) applyAfter(ctx context.Context, body, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if body.GetResourceVersion() != "" {
		body.SetResourceVersion(written.GetResourceVersion())
	}
	return w.applyLeniently(ctx, body, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
}

// overwrite sends a JSON merge patch, in which each list replaces the live list completely.
func (w *objectWriter) overwrite(ctx context.Context, patch *unstructured.Unstructured, dryRun []string) (*unstructured.Unstructured, error) {
	data, err := patch.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return w.client.Patch(ctx, w.ref.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: overwriteManager, DryRun: dryRun})
}

// overwritePatch returns a merge patch that sets the body's fields, and also removes the fields that an apply would remove.
// Without the removals, the object would be a mix of two renders until the next write, and its controller would act on that mix.
func overwritePatch(body, live *unstructured.Unstructured) *unstructured.Unstructured {
	ours, theirs := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range live.GetManagedFields() {
		if isConvoyEntry(entry) || entry.Manager == overwriteManager {
			ours = ours.Union(fieldsOf(live, entry))
		} else {
			theirs = theirs.Union(fieldsOf(live, entry))
		}
	}
	patch := body.DeepCopy()
	addRemovals(patch.Object, live.Object, ours, theirs)
	return patch
}

// addRemovals adds the removals for one map. The sets are relative to that map.
func addRemovals(patch, live map[string]any, ours, theirs *fieldpath.Set) {
	for key, liveValue := range live {
		field := fieldpath.FieldNameElement(key)
		oursBelow, theirsBelow := ours.WithPrefix(field), theirs.WithPrefix(field)
		rendered, isRendered := patch[key]
		renderedMap, _ := rendered.(map[string]any)
		liveMap, _ := liveValue.(map[string]any)
		switch {
		case renderedMap != nil && oursBelow.Empty() && theirsBelow.Empty() && (owns(ours, field) || owns(theirs, field)):
			// The map is owned as a whole, as a selector is, so an apply would replace it.
			removeAllOthers(renderedMap, liveMap)
		case renderedMap != nil:
			addRemovals(renderedMap, liveMap, oursBelow, theirsBelow)
		case isRendered || !owns(ours, field):
		case !owns(theirs, field):
			patch[key] = nil
		case liveMap != nil:
			nested := map[string]any{}
			addRemovals(nested, liveMap, oursBelow, theirsBelow)
			patch[key] = nested
		default:
			if items, isList := liveValue.([]any); isList {
				patch[key] = withoutOurItems(items, oursBelow, theirsBelow)
			}
		}
	}
}

// owns reports whether a set contains a field, or anything below the field.
func owns(fields *fieldpath.Set, field fieldpath.PathElement) bool {
	return fields.Members.Has(field) || !fields.WithPrefix(field).Empty()
}

func removeAllOthers(patch, live map[string]any) {
	for key, liveValue := range live {
		if rendered, isRendered := patch[key]; !isRendered {
			patch[key] = nil
		} else if renderedMap, isMap := rendered.(map[string]any); isMap {
			liveMap, _ := liveValue.(map[string]any)
			removeAllOthers(renderedMap, liveMap)
		}
	}
}

func withoutOurItems(items []any, ours, theirs *fieldpath.Set) []any {
	items = slices.Clone(items)
	for item := range ours.Members.All() {
		if steps, found := managedfields.Locate(fieldpath.Path{item}, items); found && !theirs.Members.Has(item) {
			i := steps[0].(int)
			items = slices.Delete(items, i, i+1)
		}
	}
	return items
}
