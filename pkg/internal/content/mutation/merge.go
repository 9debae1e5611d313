package mutation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

// maxMergedList limits the length of lists in a strategic merge, which cannot be interrupted and takes quadratic time.
const maxMergedList = 2000

// mergeJSON applies a JSON merge patch (RFC 7386).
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

// Merge applies a strategic merge patch if the object has a built-in kind, and a JSON merge patch (RFC 7386) otherwise. It works
// on unstructured maps, and uses the kind's Go type only to look up merge keys. Converting the object to the Go type would drop
// the fields of newer Kubernetes versions, and would add empty fields.
func Merge(obj *unstructured.Unstructured, patch map[string]any) (err error) {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil {
		if containsMatch(patch, hasDirective) {
			return safeError("directives such as $patch work only on Kubernetes' built-in kinds")
		}
		return mergeJSON(obj, patch)
	}
	if containsMatch(patch, isLongList) || containsMatch(obj.Object, isLongList) {
		return safeError(fmt.Sprintf("a list exceeds the limit of %d items in a strategic merge", maxMergedList))
	}
	known, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return err
	}
	defer func() {
		// The library compares and hashes merge keys and list items without checking their types, so it can panic.
		if recover() != nil {
			err = safeError("a list item or its merge key has the wrong type")
		}
	}()
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(obj.Object, patch, lenientSchema{known})
	if err == nil {
		obj.Object = merged
	}
	return errtext.Simplify(err)
}

// containsMatch reports whether test returns true for the value or for any value nested in it.
func containsMatch(value any, test func(any) bool) bool {
	switch value := value.(type) {
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { return containsMatch(item, test) }) {
			return true
		}
	case map[string]any:
		for _, item := range value {
			if containsMatch(item, test) {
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

// lenientSchema treats a field that the Go type does not have as a field without a merge strategy. The library's own schema
// returns an error for such a field.
type lenientSchema struct {
	// known is nil below a field that the Go type does not have.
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
