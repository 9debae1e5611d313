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

// These are the same placeholders that kubectl diff uses.
const (
	masked       = "***"
	maskedBefore = "*** (before)"
	maskedAfter  = "*** (after)"
)

// These fields of a Secret are shown. Every other field is masked, because data under a misspelled or misplaced
// key is still secret.
var (
	publicFields   = sets.New("apiVersion", "kind", "metadata", "type", "immutable")
	publicMetadata = sets.New("name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences",
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
)

// embeddedSecretData matches an annotation value in which a tool has saved a JSON copy of the Secret.
var embeddedSecretData = regexp.MustCompile(`"(data|stringData)"\s*:`)

// Mask replaces the values of a Secret with placeholders. It also masks Secrets that are nested in the object at any depth, such
// as the items of a List. For a render that may contain decrypted values, use a Masker.
func Mask(obj *unstructured.Unstructured) {
	Masker{}.Mask(obj)
}

// mask masks two versions of a value together, so that secret values which differ get different placeholders. Either version may
// be nil, and the two may have different types.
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
		// The items of a SecretList do not have to set their kind.
		fromItems, _ := from["items"].([]any)
		toItems, _ := to["items"].([]any)
		for i := range max(len(fromItems), len(toItems)) {
			maskSecret(asMap(item(fromItems, i)), asMap(item(toItems, i)))
		}
		return
	}
	eachKey(from, to, func(key string) { mask(from[key], to[key]) })
}

// isSecret reports whether the fields look like a Secret, even an invalid one. It excludes a reference to a Secret, which has no
// metadata or data, and a custom resource of the kind Secret, whose API group contains a dot.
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
		if key == corev1.LastAppliedConfigAnnotation || mayContainData(from[key]) || mayContainData(to[key]) {
			maskValue(from, to, key)
		}
	})
}

func mayContainData(annotation any) bool {
	switch annotation := annotation.(type) {
	case string:
		return embeddedSecretData.MatchString(annotation)
	case map[string]any, []any:
		return true
	}
	return false
}

// maskData masks one field of a Secret. If the field is a valid data map, its keys stay visible. Otherwise the
// entire field is masked.
func maskData(from, to map[string]any, field string) {
	if !isValidDataMap(from[field]) || !isValidDataMap(to[field]) {
		maskValue(from, to, field)
		return
	}
	from, to = asMap(from[field]), asMap(to[field])
	eachKey(from, to, func(key string) { maskValue(from, to, key) })
}

// isValidDataMap reports whether the value is nil or a map with valid Secret keys. It rejects {password=hunter2}, for example,
// where a typo has made the secret value part of the key.
func isValidDataMap(value any) bool {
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
	if inFrom && inTo {
		from[key], to[key] = placeholders(before, after)
		return
	}
	if inFrom {
		from[key] = masked
	}
	if inTo {
		to[key] = masked
	}
}

func placeholders(before, after any) (string, string) {
	if reflect.DeepEqual(before, after) {
		return masked, masked
	}
	return maskedBefore, maskedAfter
}

// eachKey calls visit once for each key that is in a, in b, or in both.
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
