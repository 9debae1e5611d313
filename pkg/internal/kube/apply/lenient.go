package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// applyLeniently applies a body, and removes from it what "kubectl apply" accepts but server-side apply rejects: nulls and
// duplicate list items. Only the cluster knows a custom resource's schema, so its errors say what to remove. A null that the
// cluster accepts stays, because it can have a meaning, for example in Helm values.
func (w *objectWriter) applyLeniently(ctx context.Context, body *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
	for {
		result, err := w.client.Apply(ctx, w.ref.Name, body, options)
		// The loop ends, because each round removes something from the body.
		switch {
		case err == nil:
			return result, nil
		case dropDuplicates(body, err) || dropRejectedNulls(body, err):
		case duplicateMessage.MatchString(err.Error()):
			return nil, fmt.Errorf("%w; dropping one of these items could change what the object does, so remove one from the manifest, or give it another key", err)
		default:
			return nil, err
		}
	}
}

var (
	duplicateMessage = regexp.MustCompile(`(?m)\.([^.\s]+): duplicate entries for key \[(.*)\]`)
	// keyField matches one part of a key such as containerPort=80,protocol="TCP".
	keyField = regexp.MustCompile(`(\w*)=(?:"(?:[^"\\]|\\.)*"|[^,]*)`)
)

// dropDuplicates merges the list items that an error names as duplicates where that is safe, and reports whether it did.
func dropDuplicates(body *unstructured.Unstructured, err error) (changed bool) {
	for _, match := range duplicateMessage.FindAllStringSubmatch(err.Error(), -1) {
		list := manifest.KeyedList{Field: match[1]}
		for _, key := range keyField.FindAllStringSubmatch(match[2], -1) {
			if key[1] != "" {
				list.Keys = append(list.Keys, key[1])
			}
		}
		// Some duplicates are a mistake that Kubernetes rejects from every client, and dropping one would hide it.
		// The same applies to all the keyed lists of a custom resource, whose meaning convoy does not know, apart from variables.
		isKnown := list.Field == "env" || scheme.Scheme.Recognizes(body.GroupVersionKind())
		if isKnown && !mustBeUnique.Has(list.Field) && (list.Field != "ports" || body.GetKind() != "Service") {
			changed = list.Merge(body) || changed
		}
	}
	return changed
}

var mustBeUnique = sets.New("containers", "initContainers", "volumes", "volumeMounts", "webhooks")

// dropRejectedNulls removes the null fields that a validation error names, and reports whether there were any.
func dropRejectedNulls(body *unstructured.Unstructured, err error) (changed bool) {
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || statusErr.ErrStatus.Details == nil {
		return false
	}
	for _, cause := range statusErr.ErrStatus.Details.Causes {
		changed = dropNullAt(body.Object, "."+cause.Field) || changed
	}
	return changed
}

// dropNullAt removes the field at a path such as .spec.ports[0].name if it is null. A key may contain dots.
func dropNullAt(value any, path string) (changed bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if rest, ok := strings.CutPrefix(path, "."+key); ok && rest == "" && child == nil {
				delete(value, key)
				changed = true
			} else if ok {
				changed = dropNullAt(child, rest) || changed
			}
		}
	case []any:
		for i, child := range value {
			if rest, ok := strings.CutPrefix(path, fmt.Sprintf("[%d]", i)); ok {
				return dropNullAt(child, rest)
			}
		}
	}
	return changed
}

// dropBuiltInNulls removes the null fields of a built-in kind. The API server accepts them, but convoy would own them, and each
// apply would reset what others have set, such as replicas. In a map of strings, such as labels, a null is an empty value and stays.
func dropBuiltInNulls(obj *unstructured.Unstructured) {
	if typed, err := scheme.Scheme.New(obj.GroupVersionKind()); err == nil {
		dropNullFields(obj.Object, reflect.TypeOf(typed))
	}
}

func dropNullFields(value any, goType reflect.Type) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			// The lookup fails for an unknown field, and for any type but a struct.
			if fieldType, _, _, err := forkedjson.LookupPatchMetadataForStruct(goType, key); err == nil && child == nil {
				delete(value, key)
			} else if err == nil {
				dropNullFields(child, fieldType)
			}
		}
	case []any:
		if goType.Kind() == reflect.Slice {
			for _, child := range value {
				dropNullFields(child, goType.Elem())
			}
		}
	}
}
