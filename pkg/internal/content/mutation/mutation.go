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

// Mutator contains the compiled mutations of a Release. It is not safe for concurrent use.
type Mutator struct {
	steps []step
	scope scope
}

// Compile compiles a Release's mutations. texts[i] is the content of the key or file that release.Mutations[i].From refers to.
func Compile(release *core.Release, cluster *core.Cluster, texts map[int]string) (*Mutator, error) {
	var c compiler
	for i, mutation := range release.Mutations {
		c.addMutation(i, &mutation)
		if mutation.From != nil {
			text, found := texts[i]
			if !found {
				return nil, fmt.Errorf("%s: internal error: the key or file that it refers to was not read", pathOf(i).Child("from"))
			}
			c.addFrom(i, &mutation, text)
		}
	}
	if len(c.errs) > 0 {
		return nil, fmt.Errorf("%s: %s", c.errs[0].Field, c.errs[0].Detail)
	}
	return &Mutator{steps: c.steps, scope: newScope(release, cluster, c.reads)}, nil
}

// Inputs returns the entries of the Cluster's metadata and of the Release's labels and annotations that the mutations can read.
// The Release has to be rendered again when these entries change.
func (m *Mutator) Inputs() map[string]string {
	return m.scope.inputs
}

// Apply mutates the objects in place. It fails if their total size as JSON grows beyond approximately maxBytes. After an error,
// some of the changes may already have been made.
func (m *Mutator) Apply(ctx context.Context, objects []*unstructured.Unstructured, maxBytes int64) error {
	variables := maps.Clone(m.scope.variables)
	remaining := maxBytes
	for _, obj := range objects {
		remaining -= sizeOf(obj.Object)
	}
	for _, obj := range objects {
		secret := obj.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Secret"}
		for _, step := range m.steps {
			if !matchesTarget(step.target, obj) {
				continue
			}
			// Once a step from a Secret has changed the object, the error of any later step could quote the Secret's data.
			secret = secret || step.secret
			before, size := identityOf(obj), sizeOf(obj.Object)
			variables["object"] = obj.Object
			err := step.apply(ctx, obj, variables)
			if secret {
				err = redactError(err)
			}
			if remaining -= sizeOf(obj.Object) - size; err == nil && remaining < 0 {
				err = fmt.Errorf("the render exceeds the size limit of %d bytes (controller manager flag --max-render-size)", maxBytes)
			}
			if err != nil {
				return fmt.Errorf("%s, on %s %s: %w", step.fieldPath, before.kind.Kind, path.Join(before.namespace, before.name), err)
			}
		}
	}
	return nil
}

func matchesTarget(target core.MutationTarget, obj *unstructured.Unstructured) bool {
	matches := func(want, got string) bool { return want == "" || want == got }
	kind := obj.GroupVersionKind()
	return matches(target.Group, kind.Group) && matches(target.Version, kind.Version) && matches(target.Kind, kind.Kind) &&
		matches(target.Namespace, obj.GetNamespace()) && matches(target.Name, obj.GetName())
}

// sizeOf estimates the length of a value as JSON. The estimate is slightly too low.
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
