// Package managedfields reads an object's managedFields.
package managedfields

import (
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Fields returns the fields that an entry's manager owns.
func Fields(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
		return nil, fmt.Errorf("parsing the managedFields entry of field manager %q: %w", entry.Manager, err)
	}
	return fields, nil
}

// Entries iterates over the managedFields of an object. For each entry, it yields the manager, operation and subresource, and
// the raw entry. Unlike GetManagedFields, Entries does not copy the field sets, which matters in code that runs for every watch
// event.
func Entries(obj *unstructured.Unstructured) iter.Seq2[metav1.ManagedFieldsEntry, map[string]any] {
	return func(yield func(metav1.ManagedFieldsEntry, map[string]any) bool) {
		field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
		entries, _ := field.([]any)
		for _, entry := range entries {
			entry, _ := entry.(map[string]any)
			manager, _ := entry["manager"].(string)
			operation, _ := entry["operation"].(string)
			subresource, _ := entry["subresource"].(string)
			if !yield(metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationType(operation), Subresource: subresource}, entry) {
				return
			}
		}
	}
}

// Locate converts a field path into the steps that lead to that field in an object: a string key for each map, and an int index
// for each list. found is false if the object does not have the field.
func Locate(field fieldpath.Path, node any) (steps []any, found bool) {
	for _, element := range field {
		if element.FieldName != nil {
			fields, _ := node.(map[string]any)
			if node, found = fields[*element.FieldName]; !found {
				return nil, false
			}
			steps = append(steps, *element.FieldName)
			continue
		}
		items, _ := node.([]any)
		i := indexOf(element, items)
		if i < 0 || i >= len(items) {
			return nil, false
		}
		steps, node = append(steps, i), items[i]
	}
	return steps, true
}

func indexOf(element fieldpath.PathElement, items []any) int {
	switch {
	case element.Index != nil:
		return *element.Index
	case element.Value != nil:
		return slices.IndexFunc(items, func(item any) bool { return value.Equals(*element.Value, value.NewValueInterface(item)) })
	default:
		return slices.IndexFunc(items, func(item any) bool { return hasKey(item, *element.Key) })
	}
}

// hasKey reports whether a list item matches a key. A key field that the item omits counts as a match, because a manifest may
// omit a field that has a default, such as the protocol of a port.
func hasKey(item any, key value.FieldList) bool {
	fields, isMap := item.(map[string]any)
	return isMap && !slices.ContainsFunc(key, func(field value.Field) bool {
		actual, given := fields[field.Name]
		return given && !value.Equals(field.Value, value.NewValueInterface(actual))
	})
}

// IsListKey reports whether a field is part of the key that identifies its list item, such as the name of a container.
func IsListKey(field fieldpath.Path) bool {
	if len(field) < 2 {
		return false
	}
	key, name := field[len(field)-2].Key, field[len(field)-1].FieldName
	return key != nil && name != nil && slices.ContainsFunc(*key, func(part value.Field) bool { return part.Name == *name })
}
