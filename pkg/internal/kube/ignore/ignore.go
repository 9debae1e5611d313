// Package ignore carries out a Release's ignoreDifferences, by giving the fields that they name their live values
// before each apply. Drift is what an apply would change, so the same step keeps those fields from counting as drift.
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

// For returns those of the rules that apply to an object.
func For(rules []core.IgnoreDifferences, object manifest.ID) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(rule core.IgnoreDifferences) bool {
		// Validation refuses a malformed glob.
		group, _ := path.Match(rule.Group, object.Group)
		kind, _ := path.Match(rule.Kind, object.Kind)
		return !group || !kind || rule.Name != "" && rule.Name != object.Name || rule.Namespace != "" && rule.Namespace != object.Namespace
	})
}

// KeepLive changes the desired object so that applying it leaves the ignored fields as they are.
func (r Rules) KeepLive(ctx context.Context, desired, live *unstructured.Unstructured) error {
	fields, err := r.named(ctx, desired.Object)
	if err != nil {
		return err
	}
	// A field that has left the render is kept too: dropping replicas for an autoscaler's sake must not reset them.
	ofLive, err := r.named(ctx, live.Object)
	if err != nil {
		return err
	}
	for _, field := range ofLive {
		if same, ok := field.counterpart(live.Object, desired.Object); ok {
			fields = append(fields, same)
		}
	}
	owned, err := r.owned(live)
	if err != nil {
		return err
	}
	for _, field := range owned {
		if same, ok := field.counterpart(live.Object, desired.Object); ok && same.existsIn(desired.Object) {
			fields = append(fields, same)
		}
	}

	original := runtime.DeepCopyJSON(desired.Object)
	for _, field := range slices.DeleteFunc(fields, fieldPath.isReserved) {
		if value, isLive, known := field.valueOfCounterpart(original, live.Object); isLive {
			field.set(desired.Object, runtime.DeepCopyJSONValue(value))
		} else if known {
			field.set(desired.Object, absent{})
		}
	}
	desired.Object = withoutAbsent(desired.Object).(map[string]any)
	return nil
}

// named returns the fields that the pointers and the jq expressions name in an object. Each may be missing from its parent.
func (r Rules) named(ctx context.Context, obj map[string]any) ([]fieldPath, error) {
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
