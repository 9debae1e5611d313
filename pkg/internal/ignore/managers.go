package ignore

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// owned returns the fields of a live object that the rules' field managers own.
func (r Rules) owned(live *unstructured.Unstructured) ([]fieldPath, error) {
	var fields []fieldPath
	for _, entry := range live.GetManagedFields() {
		if !slices.ContainsFunc(r, func(rule core.IgnoreDifferences) bool {
			return slices.Contains(rule.ManagedFieldsManagers, entry.Manager)
		}) {
			continue
		}
		var set fieldpath.Set
		if err := set.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("reading the fields of manager %s: %w", entry.Manager, err)
		}
		set.Leaves().Iterate(func(managed fieldpath.Path) {
			if field := locate(managed, live.Object); field.existsIn(live.Object) {
				fields = append(fields, field)
			}
		})
	}
	return fields, nil
}

// locate replaces the keys and values by which managedFields name the items of a list with their places.
func locate(managed fieldpath.Path, parent any) fieldPath {
	var path fieldPath
	for _, element := range managed {
		var step any
		items, _ := parent.([]any)
		switch {
		case element.FieldName != nil:
			step = *element.FieldName
		case element.Index != nil:
			step = *element.Index
		case element.Value != nil:
			step = slices.IndexFunc(items, func(item any) bool { return value.Equals(*element.Value, value.NewValueInterface(item)) })
		default:
			step = slices.IndexFunc(items, func(item any) bool { return hasKey(item, *element.Key) })
		}
		path = append(path, step)
		parent, _ = child(parent, step)
	}
	return path
}

func hasKey(item any, key value.FieldList) bool {
	return !slices.ContainsFunc(key, func(field value.Field) bool {
		actual, _ := child(item, field.Name)
		return !value.Equals(field.Value, value.NewValueInterface(actual))
	})
}
