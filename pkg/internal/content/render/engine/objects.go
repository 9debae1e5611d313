package engine

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Decode returns the objects that count, and all warnings about them.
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

// LastWins keeps the last of the objects that share a name, as Argo CD does, with a warning for each such name.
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

// Output is what a content rendered to.
type Output struct {
	// Objects are JSON, and come in the order of their files.
	Objects  [][]byte
	Warnings []string
	// Namespace is for the objects that name none.
	Namespace string
	// ArgoCD reports whether the content has Argo CD's compatibility.
	ArgoCD bool
}

// Size is what the objects count for against the limit.
func (o *Output) Size() int64 {
	var size int64
	for _, object := range o.Objects {
		size += int64(len(object))
	}
	return size
}
