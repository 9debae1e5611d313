// Package ignore implements a Release's ignoreDifferences. Before each apply, it sets the ignored fields of the desired object to
// their live values. Drift is defined as what an apply would change, so this also keeps those fields from counting as drift.
package ignore

import (
	"context"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Rules are the rules that apply to one object.
type Rules []core.IgnoreDifferences

// For returns the rules that apply to an object.
func For(rules []core.IgnoreDifferences, object manifest.ID) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule core.IgnoreDifferences) bool {
		// The errors can be ignored, because API validation rejects malformed patterns.
		group, _ := path.Match(rule.Group, object.Group)
		kind, _ := path.Match(rule.Kind, object.Kind)
		return !group || !kind || rule.Name != "" && rule.Name != object.Name || rule.Namespace != "" && rule.Namespace != object.Namespace
	})
}

// PreserveLiveValues modifies the desired object, so that applying it does not change the ignored fields.
func (r Rules) PreserveLiveValues(ctx context.Context, desired, live *unstructured.Unstructured) error {
	fields, err := r.selectedFields(ctx, desired.Object)
	if err != nil {
		return err
	}
	// An ignored field is also preserved if it is no longer in the render. For example, removing replicas from a manifest because
	// an autoscaler manages it must not reset the number of replicas.
	liveFields, err := r.selectedFields(ctx, live.Object)
	if err != nil {
		return err
	}
	for _, field := range liveFields {
		if path, ok := field.correspondingPath(live.Object, desired.Object); ok {
			fields = append(fields, path)
		}
	}
	owned, err := r.fieldsOfManagers(live)
	if err != nil {
		return err
	}
	for _, field := range owned {
		if path, ok := field.correspondingPath(live.Object, desired.Object); ok && path.existsIn(desired.Object) {
			fields = append(fields, path)
		}
	}

	original := runtime.DeepCopyJSON(desired.Object)
	for _, field := range slices.DeleteFunc(fields, fieldPath.isReserved) {
		if value, isLive, hasParent := field.correspondingValue(original, live.Object); isLive {
			field.set(desired.Object, runtime.DeepCopyJSONValue(value))
		} else if hasParent {
			field.set(desired.Object, removalMarker{})
		}
	}
	desired.Object = removeMarked(desired.Object).(map[string]any)
	return nil
}

// selectedFields returns the fields of an object that the JSON pointers and jq expressions select. A returned field
// does not have to exist.
func (r Rules) selectedFields(ctx context.Context, obj map[string]any) ([]fieldPath, error) {
	var fields []fieldPath
	for _, rule := range r {
		for _, pointer := range rule.JSONPointers {
			if field, ok := parsePointer(pointer, obj); ok {
				fields = append(fields, field)
			}
		}
		for _, expression := range rule.JQPathExpressions {
			selected, err := selectByJQ(ctx, expression, obj)
			if err != nil {
				return nil, fmt.Errorf("ignoreDifferences: %q: %w", expression, err)
			}
			fields = append(fields, selected...)
		}
	}
	return fields, nil
}
