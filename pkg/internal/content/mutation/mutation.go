// Package mutation applies a Release's mutations to rendered objects. It does no I/O.
package mutation

import (
	"context"
	"fmt"
	"maps"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Mutator holds the compiled mutations of a Release. One goroutine may use it at a time.
type Mutator struct {
	steps []step
	scope scope
}

// Compile prepares a Release's mutations. texts[i] is the text that the from of release.Mutations[i] names.
func Compile(release *core.Release, cluster *core.Cluster, texts map[int]string) (*Mutator, error) {
	var c compiler
	for i, mutation := range release.Mutations {
		c.addMutation(i, &mutation)
		if mutation.From != nil {
			text, found := texts[i]
			if !found {
				return nil, fmt.Errorf("%s: the text was not read", pathOf(i).Child("from"))
			}
			c.addFrom(i, &mutation, text)
		}
	}
	if len(c.faults) > 0 {
		return nil, fmt.Errorf("%s: %s", c.faults[0].Field, c.faults[0].Detail)
	}
	return &Mutator{steps: c.steps, scope: newScope(release, cluster, c.reads)}, nil
}

// Inputs returns what the mutations see of the Cluster's metadata and the Release's labels and annotations.
// A render has to be made again when that changes.
func (m *Mutator) Inputs() map[string]string {
	return m.scope.inputs
}

// Apply changes the objects, which may come to about maxBytes of JSON. After an error, they are partly changed.
func (m *Mutator) Apply(ctx context.Context, objects []*unstructured.Unstructured, maxBytes int64) error {
	variables := maps.Clone(m.scope.variables)
	room := maxBytes
	for _, obj := range objects {
		room -= sizeOf(obj.Object)
	}
	for _, obj := range objects {
		secret := obj.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Secret"}
		for _, step := range m.steps {
			if !targets(step.target, obj) {
				continue
			}
			// What a Secret's text has put into an object, a later step could quote.
			secret = secret || step.secret
			before, size := identityOf(obj), sizeOf(obj.Object)
			variables["object"] = obj.Object
			err := step.apply(ctx, obj, variables)
			if secret {
				err = withhold(err)
			}
			if room -= sizeOf(obj.Object) - size; err == nil && room < 0 {
				err = fmt.Errorf("the render exceeds the size limit of %d bytes", maxBytes)
			}
			if err != nil {
				return fmt.Errorf("%s, on %s %s: %w", step.at, before.kind.Kind, path.Join(before.namespace, before.name), err)
			}
		}
	}
	return nil
}

func targets(target core.MutationTarget, obj *unstructured.Unstructured) bool {
	matches := func(want, got string) bool { return want == "" || want == got }
	kind := obj.GroupVersionKind()
	return matches(target.Group, kind.Group) && matches(target.Version, kind.Version) && matches(target.Kind, kind.Kind) &&
		matches(target.Namespace, obj.GetNamespace()) && matches(target.Name, obj.GetName())
}

// sizeOf is a little less than the length of a value's JSON.
func sizeOf(value any) int64 {
	size := int64(1)
	switch value := value.(type) {
	case string:
		size += int64(len(value))
	case []any:
		for _, item := range value {
			size += 1 + sizeOf(item)
		}
	case map[string]any:
		for key, item := range value {
			size += int64(len(key)+len(`"":`)) + sizeOf(item)
		}
	}
	return size
}
