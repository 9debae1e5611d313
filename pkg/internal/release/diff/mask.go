package diff

import (
	"reflect"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The masks are those of kubectl diff.
const (
	masked       = "***"
	maskedBefore = "*** (before)"
	maskedAfter  = "*** (after)"
)

// All else in a Secret is masked: data under a misspelt or misplaced key is as secret as any.
var (
	publicFields   = sets.New("apiVersion", "kind", "metadata", "type", "immutable")
	publicMetadata = sets.New("name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences",
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
)

// holdsCopy matches the annotations in which tools keep a copy of the object.
var holdsCopy = regexp.MustCompile(`"(data|stringData)"\s*:`)

// Mask replaces the data of a Secret, and of each Secret that the object holds at any depth, as a List does.
func Mask(obj *unstructured.Unstructured) {
	mask(obj.Object, nil)
}

// mask masks two versions of a value in step, so that what differs still differs. Either may be absent, or of another shape.
func mask(before, after any) {
	beforeItems, _ := before.([]any)
	afterItems, _ := after.([]any)
	for i := range max(len(beforeItems), len(afterItems)) {
		mask(item(beforeItems, i), item(afterItems, i))
	}

	from, to := asMap(before), asMap(after)
	if isSecret(from) || isSecret(to) {
		maskSecret(from, to)
		return
	}
	if from["kind"] == "SecretList" || to["kind"] == "SecretList" {
		// Its items need not state their kind.
		fromItems, _ := from["items"].([]any)
		toItems, _ := to["items"].([]any)
		for i := range max(len(fromItems), len(toItems)) {
			maskSecret(asMap(item(fromItems, i)), asMap(item(toItems, i)))
		}
		return
	}
	eachKey(from, to, func(key string) { mask(from[key], to[key]) })
}

// isSecret errs towards yes. A reference to a Secret has no metadata or data, and a custom resource has a dot in its group.
func isSecret(fields map[string]any) bool {
	kind, _ := fields["kind"].(string)
	apiVersion, _ := fields["apiVersion"].(string)
	return strings.EqualFold(kind, "Secret") && !strings.Contains(apiVersion, ".") &&
		(fields["metadata"] != nil || fields["data"] != nil || fields["stringData"] != nil)
}

func maskSecret(from, to map[string]any) {
	eachKey(from, to, func(key string) {
		if !publicFields.Has(key) {
			maskData(from, to, key)
		}
	})
	from, to = asMap(from["metadata"]), asMap(to["metadata"])
	eachKey(from, to, func(key string) {
		if !publicMetadata.Has(key) {
			maskValue(from, to, key)
		}
	})
	if !isMapOrNil(from["annotations"]) || !isMapOrNil(to["annotations"]) {
		maskValue(from, to, "annotations")
	}
	from, to = asMap(from["annotations"]), asMap(to["annotations"])
	eachKey(from, to, func(key string) {
		if key == corev1.LastAppliedConfigAnnotation || mayHoldData(from[key]) || mayHoldData(to[key]) {
			maskValue(from, to, key)
		}
	})
}

func mayHoldData(annotation any) bool {
	switch annotation := annotation.(type) {
	case string:
		return holdsCopy.MatchString(annotation)
	case map[string]any, []any:
		return true
	}
	return false
}

// maskData keeps the keys of a field that has the shape of a Secret's data, and masks any other whole.
func maskData(from, to map[string]any, field string) {
	if !hasShapeOfData(from[field]) || !hasShapeOfData(to[field]) {
		maskValue(from, to, field)
		return
	}
	from, to = asMap(from[field]), asMap(to[field])
	eachKey(from, to, func(key string) { maskValue(from, to, key) })
}

// hasShapeOfData is false for {password=hunter2} too, where a slip has made the value a part of the key.
func hasShapeOfData(value any) bool {
	for key := range asMap(value) {
		if len(validation.IsConfigMapKey(key)) > 0 {
			return false
		}
	}
	return isMapOrNil(value)
}

func maskValue(from, to map[string]any, key string) {
	before, inFrom := from[key]
	after, inTo := to[key]
	if inFrom && inTo && !reflect.DeepEqual(before, after) {
		from[key], to[key] = maskedBefore, maskedAfter
		return
	}
	if inFrom {
		from[key] = masked
	}
	if inTo {
		to[key] = masked
	}
}

// eachKey visits each key of either map once.
func eachKey(a, b map[string]any, visit func(key string)) {
	for key := range a {
		visit(key)
	}
	for key := range b {
		if _, visited := a[key]; !visited {
			visit(key)
		}
	}
}

func asMap(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func isMapOrNil(value any) bool {
	_, isMap := value.(map[string]any)
	return isMap || value == nil
}

func item(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}
