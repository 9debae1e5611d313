package mutation

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

// decodeYAML returns the non-empty documents of a YAML text, converted to the Go types that an Unstructured uses.
func decodeYAML(text string) ([]map[string]any, error) {
	var documents []map[string]any
	var c converter
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var decoded any
		if err := decoder.Decode(&decoded); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, errtext.Simplify(err)
		}
		converted, err := c.convert(decoded)
		if document, isMap := converted.(map[string]any); isMap {
			documents = append(documents, document)
		} else if err != nil {
			return nil, err
		} else if converted != nil {
			return nil, safeError("the YAML must be a map, not a list or a plain value")
		}
	}
}

// converter converts decoded YAML to the Go types that an Unstructured uses. It also limits the size of the result, because YAML
// aliases can expand a short text to a huge value.
type converter struct {
	size int
}

func (c *converter) convert(value any) (any, error) {
	text, _ := value.(string)
	if c.size += 1 + len(text); c.size > maxPatchBytes {
		return nil, errPatchSize
	}
	var err error
	switch value := value.(type) {
	case nil, bool, string, int64:
		return value, nil
	case int:
		return int64(value), nil
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value, nil
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = c.convert(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[any]any:
		return c.convertMap(value)
	}
	return nil, safeError("the YAML contains a value that Kubernetes cannot store, such as .inf or an integer larger than 64 bits")
}

func (c *converter) convertMap(entries map[any]any) (any, error) {
	converted := make(map[string]any, len(entries))
	for key, item := range entries {
		name := fmt.Sprint(key)
		if _, isDuplicate := converted[name]; isDuplicate || key == nil {
			return nil, safeError("the YAML has a key that is null, or appears both with and without quotes")
		}
		c.size += len(name)
		var err error
		if converted[name], err = c.convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func deepCopyAll(documents []map[string]any) []map[string]any {
	copied := make([]map[string]any, len(documents))
	for i, document := range documents {
		copied[i] = runtime.DeepCopyJSON(document)
	}
	return copied
}
