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

// step is one template or expression of a mutation, one operation of a jsonPatch, or a syncWave.
type step struct {
	fieldPath *field.Path
	target    core.MutationTarget
	change    change
	// mayRename allows the step to change the object's name, namespace or API version. Only jsonPatch operations may do this,
	// because they name the field explicitly. A merge patch often has a name only so that it looks like a complete object, as
	// Kustomize patches do. Applying that name would rename the targets, and the original objects would be pruned.
	mayRename bool
	// secret is true if the step's template or expression comes from a Secret.
	secret bool
}

func (s *step) apply(ctx context.Context, obj *unstructured.Unstructured, variables map[string]any) error {
	if ctx.Err() != nil {
		return safeError(context.Cause(ctx).Error())
	}
	before := identityOf(obj)
	if err := s.change(obj, variables); err != nil {
		return err
	}
	switch after := identityOf(obj); {
	case after.kind.GroupKind() != before.kind.GroupKind() || after.kind.Version == "":
		return safeError("a mutation cannot change an object's kind or API group")
	case after.name == "":
		return safeError("a mutation cannot remove an object's name")
	case after != before && !s.mayRename:
		return safeError("only a jsonPatch can change an object's name, namespace or API version")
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

// checkMetadata rejects metadata fields of the wrong type, which the accessors of Unstructured would silently read as empty.
func checkMetadata(obj *unstructured.Unstructured) error {
	if _, _, err := unstructured.NestedString(obj.Object, "metadata", "namespace"); err != nil {
		return safeError("metadata.namespace must be a string")
	}
	for _, name := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedStringMap(obj.Object, "metadata", name); err != nil {
			return safeError(fmt.Sprintf("metadata.%s must be a map of strings; put numbers and booleans in quotes", name))
		}
	}
	return nil
}

// safeError is an error that quotes neither a mutation nor an object, so it cannot reveal a Secret.
type safeError string

func (e safeError) Error() string { return string(e) }

var errorPosition = regexp.MustCompile(`^(?:template |yaml: )?line \d+`)

// redactError replaces an error that might quote a Secret with a generic message, and keeps only the line number. Masking the
// Secret's values is not enough, because the error of a template can contain any part or any encoding of a value.
func redactError(err error) error {
	if _, isSafe := errors.AsType[safeError](err); err == nil || isSafe || expr.IsLimitError(err) {
		return err
	}
	message := "the mutation failed; the reason is withheld because it could contain data from a Secret"
	if position := errorPosition.FindString(err.Error()); position != "" {
		message = position + ": " + message
	}
	return safeError(message)
}
