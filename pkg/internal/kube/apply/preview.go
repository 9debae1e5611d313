package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// Preview is like Compare, but its result also shows what a takeover would remove. Those fields are not drift, so drift
// detection uses Compare. Preview only sends dry runs.
func (a Applier) Preview(ctx context.Context, object manifest.Object) (Comparison, error) {
	found, err := a.Compare(ctx, object)
	if err != nil || found.Live == nil {
		return found, err
	}
	w, err := a.newObjectWriter(object)
	if err != nil {
		return found, err
	}
	if w.client, err = w.Target.Writer(w.ref); err != nil {
		return found, w.wrapError(err)
	}
	if convoyEntry(found.Live) == nil {
		w.beforeTakeover = found.Live
	}
	_, err = w.entriesAfterTakeover(found.Live, func(inherited, ofOthers *fieldpath.Set) (removalTrial, error) {
		trial, err := w.tryRemovals(ctx, found.Live, inherited, ofOthers)
		if err == nil && trial.result != nil {
			found.Applied, err = w.withFieldsOfOthers(ctx, found.Live, trial.result, ofOthers)
		}
		return trial, err
	})
	// Compare accepts a rejected object only if the object would be recreated, and then nothing is inherited.
	if isRejection(err) {
		return found, nil
	}
	return found, w.wrapError(err)
}

// withFieldsOfOthers corrects the result of a takeover's dry run. If the render conflicts with an inherited field, the dry run
// replaces whole lists, and loses what others have put in them. The real takeover removes the inherited field and keeps the rest.
func (w *objectWriter) withFieldsOfOthers(ctx context.Context, live, result *unstructured.Unstructured, ofOthers *fieldpath.Set) (*unstructured.Unstructured, error) {
	restored := result.DeepCopy()
	for field := range ofOthers.All() {
		restoreField(restored, live, field)
	}
	if len(differences(result.Object, restored.Object, "")) == 0 {
		return result, nil
	}
	restored, err := w.dryRunUpdate(ctx, live, restored)
	if isRejection(err) {
		// The render conflicts with these fields too, so the sync does replace the lists.
		return result, nil
	}
	return restored, err
}

// restoreField copies a field from live to obj if obj does not have it. It adds the maps and lists on the way to the field, but
// no list item: a field is removed together with the item that contains it.
func restoreField(obj, live *unstructured.Unstructured, field fieldpath.Path) {
	liveSteps, isLive := managedfields.Locate(field, live.Object)
	missing := 0
	for missing < len(field) && valueOf(obj, field[:missing+1]) != nil {
		missing++
	}
	if !isLive || missing == len(field) || slices.ContainsFunc(field[missing:len(field)-1], func(e fieldpath.PathElement) bool { return e.FieldName == nil }) {
		return
	}
	value := runtime.DeepCopyJSONValue(valueAt(live.Object, liveSteps))
	for i := len(field) - 1; i > missing; i-- {
		if name := field[i].FieldName; name != nil {
			value = map[string]any{*name: value}
		} else {
			value = []any{value}
		}
	}
	switch parent := valueOf(obj, field[:missing]).(type) {
	case map[string]any:
		if name := field[missing].FieldName; name != nil {
			parent[*name] = value
		}
	case []any:
		holder, isMap := valueOf(obj, field[:missing-1]).(map[string]any)
		if index, isItem := liveSteps[missing].(int); isMap && isItem {
			holder[*field[missing-1].FieldName] = slices.Insert(parent, min(index, len(parent)), value)
		}
	}
}
