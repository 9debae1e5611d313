package mutation

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// change is what a step does to an object.
type change func(obj *unstructured.Unstructured, variables map[string]any) error

// step is one text of a mutation, one operation of a jsonPatch, or a syncWave.
type step struct {
	at     *field.Path
	target core.MutationTarget
	change change
	// mayMove is true of a step that names the field it sets. A merged text often has a name only to look like
	// a whole object, as kustomize's do, and to go by that name would prune the objects that it was meant for.
	mayMove bool
	// secret is true of a text from a Secret.
	secret bool
}

func (s *step) apply(ctx context.Context, obj *unstructured.Unstructured, variables map[string]any) error {
	if ctx.Err() != nil {
		return plainError(context.Cause(ctx).Error())
	}
	before := identityOf(obj)
	if err := s.change(obj, variables); err != nil {
		return err
	}
	switch after := identityOf(obj); {
	case after.kind.GroupKind() != before.kind.GroupKind() || after.kind.Version == "":
		return plainError("a mutation cannot change an object's kind or API group")
	case after.name == "":
		return plainError("the object is left without a name")
	case after != before && !s.mayMove:
		return plainError("only a jsonPatch can change an object's name, namespace or API version")
	}
	return checkMetadata(obj)
}

type identity struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func identityOf(obj *unstructured.Unstructured) identity {
	id := identity{kind: obj.GroupVersionKind(), namespace: obj.GetNamespace(), name: obj.GetName()}
	if id.name == "" {
		id.name = obj.GetGenerateName()
	}
	return id
}

// checkMetadata refuses what the accessors of Unstructured would read as empty.
func checkMetadata(obj *unstructured.Unstructured) error {
	if _, _, err := unstructured.NestedString(obj.Object, "metadata", "namespace"); err != nil {
		return plainError("metadata.namespace must be a string")
	}
	for _, name := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedStringMap(obj.Object, "metadata", name); err != nil {
			return plainError(fmt.Sprintf("metadata.%s must be a map of strings; put numbers and booleans in quotes", name))
		}
	}
	return nil
}

// plainError is an error that quotes neither a text nor an object.
type plainError string

func (e plainError) Error() string { return string(e) }

var errorPlace = regexp.MustCompile(`^(?:template |yaml: )?line \d+`)

// withhold keeps only the line of an error that might quote a Secret. Masking the values would not do:
// a template can fail with any part or encoding of one.
func withhold(err error) error {
	if _, plain := errors.AsType[plainError](err); err == nil || plain || expr.IsLimit(err) {
		return err
	}
	message := "it failed, and the reason is withheld because it could quote a Secret"
	if place := errorPlace.FindString(err.Error()); place != "" {
		message = place + ": " + message
	}
	return plainError(message)
}
