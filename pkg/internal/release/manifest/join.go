package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Part contains the objects that were rendered from one of a Release's sources.
type Part struct {
	// Name identifies the part in warnings, for example "spec.content".
	Name string
	// Namespace is the default for namespaced objects that do not set a namespace.
	Namespace string
	Objects   []*unstructured.Unstructured
}

// Join fills in the namespaces of each part's objects, and returns the objects of all parts. If several parts contain the same
// object, the last part wins, and Join returns a warning about each object that it dropped.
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
		for _, obj := range part.Objects {
			// SetTests knows only the namespace of the first part.
			if isTest(obj) && isNeverApplied(obj) {
				obj.SetNamespace(cmp.Or(obj.GetNamespace(), part.Namespace))
			}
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
				replaced.Insert(fmt.Sprintf("%s from %s is replaced by the object with the same name from %s", RefOf(obj), part.Name, parts[last].Name))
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
