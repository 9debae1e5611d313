package engine

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Decode returns the decoded objects and all warnings about them. With Argo CD compatibility, it keeps only the last of several
// objects that have the same name.
func (o *Output) Decode() (objects []*unstructured.Unstructured, warnings []string, err error) {
	objects = make([]*unstructured.Unstructured, len(o.Objects))
	for i, data := range o.Objects {
		objects[i] = &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(data, &objects[i].Object); err != nil {
			return nil, nil, fmt.Errorf("object %d of the render has a number out of range or is nested too deeply", i+1)
		}
	}
	if o.ArgoCD {
		objects, warnings = LastWins(objects, o.Namespace)
	}
	return objects, slices.Concat(o.Warnings, warnings), nil
}

// LastWins keeps only the last of several objects that have the same kind, namespace and name, as Argo CD does. It returns a
// warning for each duplicated name.
func LastWins(objects []*unstructured.Unstructured, defaultNamespace string) (kept []*unstructured.Unstructured, warnings []string) {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	seen := map[identity]int{}
	for _, object := range slices.Backward(objects) {
		id := identity{object.GroupVersionKind().GroupKind(), cmp.Or(object.GetNamespace(), defaultNamespace), object.GetName()}
		switch seen[id]++; {
		case seen[id] == 1 || id.name == "":
			kept = append(kept, object)
		case seen[id] == 2:
			warnings = append(warnings, fmt.Sprintf("%s %q is rendered more than once; the last one is used", id.kind, id.name))
		}
	}
	slices.Reverse(kept)
	slices.Reverse(warnings)
	return kept, warnings
}

// Output is the result of rendering one content.
type Output struct {
	// Objects are encoded as JSON, and are in the order of their files.
	Objects  [][]byte
	Warnings []string
	// Namespace is the default for objects that have no namespace.
	Namespace string
	// ArgoCD reports whether the content has "compatibility: ArgoCD".
	ArgoCD bool
	// ChartCRDs are the names of the CRDs that come from the crds/ directory of a chart or a subchart.
	ChartCRDs []string
	// Capabilities says what the content may have read of the cluster's capabilities.
	Capabilities revision.CapabilityUse
	// Notes is a chart's rendered NOTES.txt, which may contain passwords.
	Notes string
	// Decrypted contains the values that were decrypted, which must not be shown.
	Decrypted []string
	// HasPlaceholders reports whether an encrypted file was read without keys.
	HasPlaceholders bool
}

// Size returns the number of bytes that count towards the size limit.
func (o *Output) Size() int64 {
	var size int64
	for _, object := range o.Objects {
		size += int64(len(object))
	}
	return size
}
