package health

import (
	"fmt"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// observedGeneration returns status.observedGeneration. Some controllers write a string there. The string counts only if it can be
// a generation of the object, because other controllers write a hash of the spec, and a hash may consist of digits.
func observedGeneration(obj *unstructured.Unstructured) (generation int64, known bool) {
	switch value := statusOf(obj)["observedGeneration"].(type) {
	case int64:
		return value, true
	case string:
		parsed, err := strconv.ParseInt(value, 10, 64)
		return parsed, err == nil && parsed <= obj.GetGeneration()
	default:
		return 0, false
	}
}

// withNumericGeneration returns the object in the form that kstatus accepts: status.observedGeneration is a number or is absent.
// It does not change its argument.
func withNumericGeneration(obj *unstructured.Unstructured) *unstructured.Unstructured {
	value, present := statusOf(obj)["observedGeneration"]
	if _, isNumber := value.(int64); isNumber || !present {
		return obj
	}
	fields, status := maps.Clone(obj.Object), maps.Clone(statusOf(obj))
	delete(status, "observedGeneration")
	if generation, known := observedGeneration(obj); known {
		status["observedGeneration"] = generation
	}
	fields["status"] = status
	return &unstructured.Unstructured{Object: fields}
}

func generationNotSeen(obj *unstructured.Unstructured) Verdict {
	return Verdict{core.ObjectProgressing, fmt.Sprintf("its controller has not yet seen generation %d", obj.GetGeneration())}
}

func statusOf(obj *unstructured.Unstructured) map[string]any {
	status, _ := obj.Object["status"].(map[string]any)
	return status
}
