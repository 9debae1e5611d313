// Package diff shows objects, and how they would change, to people who may not read Secrets.
package diff

import (
	"cmp"
	"path"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"
	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// What the target and convoy write on every object is no change that anyone asked for.
var (
	serverFields = []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"}
	marks        = map[string][]string{
		"labels": {core.LabelOwnerUID},
		"annotations": {
			core.AnnotationOwner, core.AnnotationInstallation, "convoy.kumodo.io/sync", "convoy.kumodo.io/held-ttl", "convoy.kumodo.io/made-for-hook",
			corev1.LastAppliedConfigAnnotation,
		},
	}
)

// Objects returns how an object would change, with the data of Secrets masked, or false if it would not.
// Before is nil for a creation, and after for a deletion. Neither is changed.
func Objects(before, after *unstructured.Unstructured) (core.ObjectDiff, bool) {
	from, to := essence(before), essence(after)
	mask(from, to)
	subject := cmp.Or(after, before)
	if subject == nil {
		return core.ObjectDiff{}, false
	}
	name := fileName(subject)
	// This diff is anchored on unique lines, and so takes n log n steps where a minimal one may take n².
	unified := linediff.Diff(path.Join("live", name), toYAML(from), path.Join("merged", name), toYAML(to))
	if len(unified) == 0 {
		return core.ObjectDiff{}, false
	}
	result := core.ObjectDiff{Diff: string(unified)}
	result.ObjectReference = core.ObjectReference{
		APIVersion: subject.GetAPIVersion(), Kind: subject.GetKind(), Namespace: subject.GetNamespace(), Name: subject.GetName(),
	}
	switch {
	case before == nil:
		result.Change = core.ChangeCreate
	case after == nil:
		result.Change = core.ChangeDelete
	default:
		result.Change = core.ChangeUpdate
	}
	return result, true
}

// essence returns a copy of what is worth comparing.
func essence(obj *unstructured.Unstructured) map[string]any {
	if obj == nil {
		return nil
	}
	fields := obj.DeepCopy().Object
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	for _, field := range serverFields {
		delete(metadata, field)
	}
	for field, keys := range marks {
		entries, isMap := metadata[field].(map[string]any)
		for _, key := range keys {
			delete(entries, key)
		}
		if metadata[field] == nil || isMap && len(entries) == 0 {
			delete(metadata, field)
		}
	}
	return fields
}

// fileName is the name that kubectl diff gives an object.
func fileName(obj *unstructured.Unstructured) string {
	return strings.Join([]string{strings.ReplaceAll(obj.GetAPIVersion(), "/", "."), obj.GetKind(), obj.GetNamespace(), obj.GetName()}, ".")
}

func toYAML(fields map[string]any) []byte {
	if fields == nil {
		return nil
	}
	// Going by way of JSON, as sigs.k8s.io/yaml does, would take twice as long, and fail on text that holds control characters.
	text, _ := yaml.Marshal(fields) // What was decoded from JSON can be encoded.
	return text
}
