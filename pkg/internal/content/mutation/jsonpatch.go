package mutation

import (
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// maxPatchBytes is the maximum number of bytes that one operation, template or expression may add to an object.
const maxPatchBytes = 1 << 20

const errPatchSize = safeError("the patch exceeds the limit of 1 MiB")

// operation is a JSON patch operation in the format that the library reads.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from"`
	Value any    `json:"value"`
}

func (c *compiler) jsonPatch(spec core.JSONPatchOperation) (change, error) {
	var value any
	if spec.Value != nil {
		if err := utiljson.Unmarshal(spec.Value.Raw, &value); err != nil {
			return nil, err
		}
	}
	value, err := mapLeaves(value, func(leaf any) (any, error) {
		if text, ok := leaf.(string); ok && expr.IsTemplate(text) {
			return c.template(text)
		}
		return leaf, nil
	})
	return func(obj *unstructured.Unstructured, variables map[string]any) error {
		expanded, err := expandLeaves(value, variables)
		if err != nil {
			return err
		}
		return errtext.Simplify(operation{spec.Op, spec.Path, spec.From, expanded}.applyTo(obj))
	}, err
}

// expandLeaves expands each template in a value. The result of a template is always a string, so a variable's value
// cannot add a field or change a type.
func expandLeaves(value any, variables map[string]any) (any, error) {
	var size int
	return mapLeaves(value, func(leaf any) (any, error) {
		template, ok := leaf.(*expr.Template)
		if !ok {
			return leaf, nil
		}
		text, err := template.Expand(variables)
		if size += len(text); size > maxPatchBytes {
			return nil, errPatchSize
		}
		return text, err
	})
}

func (o operation) applyTo(obj *unstructured.Unstructured) error {
	encoded, err := json.Marshal([]operation{o})
	if err != nil {
		return err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return err
	}
	document, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	if document, err = patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxPatchBytes}); err != nil {
		return err
	}
	obj.Object = nil
	return utiljson.Unmarshal(document, &obj.Object)
}

// mapLeaves returns a deep copy of a value, in which every leaf is replaced with the result of replace. A leaf is
// any value that is not a map or a list.
func mapLeaves(value any, replace func(leaf any) (any, error)) (any, error) {
	var err error
	switch value := value.(type) {
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			if copied[i], err = mapLeaves(item, replace); err != nil {
				return nil, err
			}
		}
		return copied, nil
	case map[string]any:
		copied := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if copied[key], err = mapLeaves(value[key], replace); err != nil {
				return nil, err
			}
		}
		return copied, nil
	default:
		return replace(value)
	}
}
