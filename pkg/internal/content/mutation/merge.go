package mutation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxMergedList bounds a strategic merge, which cannot be interrupted and takes quadratic time on a list.
const maxMergedList = 2000

// mergeJSON merges as in RFC 7386.
func mergeJSON(obj *unstructured.Unstructured, patch map[string]any) error {
	mergeMaps(obj.Object, patch)
	return nil
}

func mergeMaps(into, patch map[string]any) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, key)
		case map[string]any:
			child, isMap := into[key].(map[string]any)
			if !isMap {
				child = map[string]any{}
				into[key] = child
			}
			mergeMaps(child, value)
		default:
			into[key] = value
		}
	}
}

// Merge patches a built-in kind strategically, and any other as in RFC 7386.
// It works on the maps, and takes only the merge keys from a kind's Go type: to pass through
// that type would drop the fields of a newer Kubernetes, and add empty ones.
func Merge(obj *unstructured.Unstructured, patch map[string]any) (err error) {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil {
		if holds(patch, hasDirective) {
			return plainError("directives such as $patch work only on Kubernetes' built-in kinds")
		}
		return mergeJSON(obj, patch)
	}
	if holds(patch, isLongList) || holds(obj.Object, isLongList) {
		return plainError(fmt.Sprintf("a list exceeds the limit of %d items in a strategic merge", maxMergedList))
	}
	known, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return err
	}
	defer func() {
		// The library compares and hashes merge keys and list items without looking at their types.
		if recover() != nil {
			err = plainError("a list item or its merge key has the wrong type")
		}
	}()
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(obj.Object, patch, lenientSchema{known})
	if err == nil {
		obj.Object = merged
	}
	return err
}

// holds is true if the test is true of a value, or of any within it.
func holds(value any, test func(any) bool) bool {
	switch value := value.(type) {
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { return holds(item, test) }) {
			return true
		}
	case map[string]any:
		for _, item := range value {
			if holds(item, test) {
				return true
			}
		}
	}
	return test(value)
}

func isLongList(value any) bool {
	list, _ := value.([]any)
	return len(list) > maxMergedList
}

func hasDirective(value any) bool {
	entries, _ := value.(map[string]any)
	for key := range entries {
		if name, _, _ := strings.Cut(key, "/"); slices.Contains([]string{"$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"}, name) {
			return true
		}
	}
	return false
}

// lenientSchema gives no merge strategy to a field that the Go type lacks, where the library's own fails.
type lenientSchema struct {
	// known is nil below such a field.
	known strategicpatch.LookupPatchMeta
}

func (s lenientSchema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookUp(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct)
}

func (s lenientSchema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookUp(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice)
}

func (s lenientSchema) lookUp(
	key string, method func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error),
) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if child, strategy, err := method(s.known, key); err == nil {
			return lenientSchema{child}, strategy, nil
		}
	}
	return lenientSchema{}, strategicpatch.PatchMeta{}, nil
}

func (s lenientSchema) Name() string {
	if s.known == nil {
		return "unknown"
	}
	return s.known.Name()
}
