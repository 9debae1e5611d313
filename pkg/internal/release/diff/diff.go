// Package diff formats objects and the changes to them. It masks the data of Secrets, because its output is shown to users who
// may not have permission to read Secrets.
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

// The API server and convoy set these fields, labels and annotations themselves. They are left out of a diff,
// because no user changed them.
var (
	serverFields    = []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"}
	bookkeepingKeys = map[string][]string{
		"labels": {core.LabelOwnerUID},
		"annotations": {
			core.AnnotationOwner, core.AnnotationInstallation, "convoy.kumodo.io/sync", "convoy.kumodo.io/held-ttl", "convoy.kumodo.io/made-for-hook",
			corev1.LastAppliedConfigAnnotation,
		},
	}
)

// Objects returns the diff between two versions of an object, with the data of Secrets masked. It returns false if they do not
// differ. before is nil if the object would be created, and after is nil if it would be deleted. The arguments are not modified.
func Objects(before, after *unstructured.Unstructured) (core.ObjectDiff, bool) {
	return Masker{}.Objects(before, after)
}

// Objects is like the function Objects, but also masks the decrypted values. Use it for every render that may contain them.
func (m Masker) Objects(before, after *unstructured.Unstructured) (core.ObjectDiff, bool) {
	from, to := comparableFields(before), comparableFields(after)
	m.maskObjects(from, to)
	subject := cmp.Or(after, before)
	if subject == nil {
		return core.ObjectDiff{}, false
	}
	name := fileName(subject)
	// This algorithm matches unique lines first, and takes O(n log n) time. Finding a minimal diff can take O(n²).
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

// comparableFields returns a copy of the object without its status and without the metadata that the API server and convoy set.
func comparableFields(obj *unstructured.Unstructured) map[string]any {
	if obj == nil {
		return nil
	}
	fields := obj.DeepCopy().Object
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	for _, field := range serverFields {
		delete(metadata, field)
	}
	for field, keys := range bookkeepingKeys {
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
	// sigs.k8s.io/yaml is not used, because it converts through JSON. That takes twice as long, and fails on text
	// with control characters.
	text, _ := yaml.Marshal(fields) // Values that were decoded from JSON can always be encoded.
	return text
}
