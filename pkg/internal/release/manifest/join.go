package manifest

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Part is the objects of one of a Release's contents.
type Part struct {
	// Name is how a warning speaks of it.
	Name string
	// Namespace goes to the namespaced objects that name none.
	Namespace string
	Objects   []*unstructured.Unstructured
}

// Join puts each part's objects in their namespaces, and drops those that a later part names again, with a warning for each.
func Join(parts []Part, namespaced func(schema.GroupVersionKind) (bool, error)) (joined []*unstructured.Unstructured, warnings []string, err error) {
	var all []*unstructured.Unstructured
	for _, part := range parts {
		all = append(all, part.Objects...)
	}
	definitions, lastIn := definitionsIn(all), map[ID]int{}
	for i, part := range parts {
		applied := slices.DeleteFunc(slices.Clone(part.Objects), isNeverApplied)
		if err := fillNamespaces(applied, definitions, Options{Namespace: part.Namespace, Namespaced: namespaced}); err != nil {
			return nil, nil, err
		}
		for _, obj := range applied {
			if obj.GetName() != "" {
				lastIn[RefOf(obj).ID()] = i
			}
		}
	}
	replaced := sets.New[string]()
	for i, part := range parts {
		for _, obj := range part.Objects {
			if last := lastIn[RefOf(obj).ID()]; last > i {
				replaced.Insert(fmt.Sprintf("%s of %s is replaced by that of %s", RefOf(obj), part.Name, parts[last].Name))
			} else {
				joined = append(joined, obj)
			}
		}
	}
	if len(replaced) > 0 {
		warnings = sets.List(replaced)
	}
	return joined, warnings, nil
}

func isNeverApplied(obj *unstructured.Unstructured) bool {
	role := roleOf(obj)
	return !role.inWaves && len(role.events) == 0
}
