package trigger

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// maxCopiedBytes limits how much the copy operations of a JSON patch may add to an object.
const maxCopiedBytes = 1 << 20

// build returns the complete object to apply. The source is the object to copy, or nil if the patch has no sourceName.
func (d desiredObject) build(source *unstructured.Unstructured, owners []metav1.OwnerReference) (*unstructured.Unstructured, error) {
	if source == nil {
		source = &unstructured.Unstructured{}
		d.setIdentity(source)
	}
	obj := source.DeepCopy()
	if err := d.applyPatches(obj); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Ref, apply.SanitizeError(err, source))
	}
	d.setIdentity(obj)
	stripSourceFields(obj, source)
	if d.Ref.Is(releaseKind.GroupKind()) {
		unquoteCEL(obj)
		// A Release is owned only by the ResourceTemplate. The other objects are also owned by the Releases, so that a Secret,
		// for example, still exists while a Release's delete hooks run.
		owners = owners[:1]
	}
	obj.SetOwnerReferences(owners)
	return obj, nil
}

// setIdentity sets the object's apiVersion, kind, namespace and name, and overwrites any values that a patch has set for them.
func (d desiredObject) setIdentity(obj *unstructured.Unstructured) {
	obj.SetGroupVersionKind(d.Ref.GroupVersionKind())
	if _, ok := obj.Object["metadata"].(map[string]any); !ok {
		delete(obj.Object, "metadata")
	}
	obj.SetNamespace(d.Ref.Namespace)
	obj.SetName(d.Ref.Name)
}

func (d desiredObject) applyPatches(obj *unstructured.Unstructured) error {
	if d.Patch.Merge != nil {
		var merge map[string]any
		if err := utiljson.Unmarshal(d.Patch.Merge.Raw, &merge); err != nil {
			return fmt.Errorf("merge: %w", err)
		}
		if err := mutation.Merge(obj, merge); err != nil {
			return fmt.Errorf("merge: %w", err)
		}
	}
	if len(d.Patch.JSONPatch) > 0 {
		if err := applyOperations(obj, d.Patch.JSONPatch); err != nil {
			return fmt.Errorf("jsonPatch: %w", err)
		}
	}
	return nil
}

func applyOperations(obj *unstructured.Unstructured, operations []pullup.JSONPatchOperation) error {
	var patch jsonpatch.Patch
	for _, operation := range operations {
		// Marshal cannot fail for these values. A JSON null was decoded as a nil Value, which is encoded as null again.
		fields := jsonpatch.Operation{}
		for name, value := range map[string]any{"op": operation.Op, "path": operation.Path, "from": operation.From, "value": operation.Value} {
			encoded, _ := json.Marshal(value)
			fields[name] = (*json.RawMessage)(&encoded)
		}
		patch = append(patch, fields)
	}
	document, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	if document, err = patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{SupportNegativeIndices: true, AccumulatedCopySizeLimit: maxCopiedBytes}); err != nil {
		return explainIndexError(err)
	}
	obj.Object = nil
	return utiljson.Unmarshal(document, &obj.Object)
}

// explainIndexError rewords the error for a path that uses a name where a list needs an index, because the library's message
// names a Go function. It returns other errors unchanged.
func explainIndexError(err error) error {
	if notANumber, ok := errors.AsType[*strconv.NumError](err); ok {
		return errors.New(strings.Replace(err.Error(), notANumber.Error(), fmt.Sprintf("%q is not a valid list index", notANumber.Num), 1))
	}
	return err
}

// unquoteCEL removes the template quoting from event text in a Release's CEL expressions, because those are not expanded as
// templates later. This needs the complete Release: the path in a JSON patch does not show whether a string is CEL or a template.
func unquoteCEL(release *unstructured.Unstructured) {
	phases, _ := release.Object["lifecycle"].(map[string]any)
	for _, hooks := range phases {
		for _, hook := range objectsIn(hooks) {
			if condition, ok := hook["if"].(string); ok {
				hook["if"] = expr.Unquote(condition)
			}
		}
	}
	for _, entry := range objectsIn(release.Object["mutations"]) {
		texts, _ := entry["inline"].([]any)
		for i, item := range texts {
			if text, ok := item.(string); ok && entry["type"] == string(core.MutationCELTransform) {
				texts[i] = expr.Unquote(text)
			}
		}
	}
}

// objectsIn returns the items of a list that are JSON objects. It skips malformed items, which the API server rejects later.
func objectsIn(list any) (objects []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// stripServerFields removes the status and the metadata that the API server sets.
func stripServerFields(obj *unstructured.Unstructured) {
	delete(obj.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "generateName", "selfLink", "managedFields", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
}

// stripSourceFields removes the fields that are valid only for the source object, and must not be copied. It runs after the
// patches, because a patch may refer to any field of the source.
func stripSourceFields(obj, source *unstructured.Unstructured) {
	stripServerFields(obj)
	finalizers := slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return slices.Contains(source.GetFinalizers(), name) })
	unstructured.RemoveNestedField(obj.Object, "metadata", "finalizers")
	if len(finalizers) > 0 {
		obj.SetFinalizers(finalizers)
	}
	deleteKeys(obj, isSystemKey, "metadata", "labels")
	deleteKeys(obj, isSystemKey, "metadata", "annotations")

	stripIfInherited := func(field string) {
		inherited, _, _ := unstructured.NestedString(source.Object, "spec", field)
		if value, _, _ := unstructured.NestedString(obj.Object, "spec", field); value == inherited {
			unstructured.RemoveNestedField(obj.Object, "spec", field)
		}
	}
	switch obj.GroupVersionKind().GroupKind() {
	case releaseKind.GroupKind():
		delete(obj.Object, "pin")
	case schema.GroupKind{Kind: "Service"}:
		stripServiceAddresses(obj)
	case manifest.PVC:
		stripIfInherited("volumeName")
	case manifest.Pod:
		stripIfInherited("nodeName")
		unstructured.RemoveNestedField(obj.Object, "spec", "ephemeralContainers")
		stripTokenVolume(obj)
	case manifest.Job:
		stripJobSelector(obj)
	}
}

// isSystemKey reports whether a label or annotation key is one that convoy, kubectl or a Kubernetes controller sets, and that
// must not be copied.
func isSystemKey(key string) bool {
	switch prefix, _, _ := strings.Cut(key, "/"); prefix {
	case "convoy.kumodo.io":
		return !slices.Contains([]string{
			core.LabelProject, core.AnnotationSyncWave, core.AnnotationSyncStrategy, core.AnnotationSyncTimeout, core.AnnotationApplyBeforeHooks,
		}, key)
	case "pv.kubernetes.io", "volume.kubernetes.io":
		return true
	default:
		return slices.Contains([]string{
			corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "volume.beta.kubernetes.io/storage-provisioner",
		}, key)
	}
}

func deleteKeys(obj *unstructured.Unstructured, shouldDelete func(string) bool, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	if entries, ok := value.(map[string]any); ok {
		if maps.DeleteFunc(entries, func(key string, _ any) bool { return shouldDelete(key) }); len(entries) == 0 {
			unstructured.RemoveNestedField(obj.Object, path...)
		}
	}
}

func stripServiceAddresses(service *unstructured.Unstructured) {
	spec, _ := service.Object["spec"].(map[string]any)
	if address, _ := spec["clusterIP"].(string); address != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
	}
	delete(spec, "clusterIPs")
	delete(spec, "healthCheckNodePort")
	for _, port := range objectsIn(spec["ports"]) {
		delete(port, "nodePort")
	}
}

// stripTokenVolume removes the ServiceAccount token volume, which an admission plugin adds to each Pod under a random name.
func stripTokenVolume(pod *unstructured.Unstructured) {
	stripFrom := func(parent any, list string) {
		fields, _ := parent.(map[string]any)
		if items, ok := fields[list].([]any); ok {
			fields[list] = slices.DeleteFunc(items, func(item any) bool {
				entry, _ := item.(map[string]any)
				name, _ := entry["name"].(string)
				return strings.HasPrefix(name, "kube-api-access-")
			})
		}
	}
	spec, _ := pod.Object["spec"].(map[string]any)
	stripFrom(spec, "volumes")
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := spec[list].([]any)
		for _, container := range containers {
			stripFrom(container, "volumeMounts")
		}
	}
}

func stripJobSelector(job *unstructured.Unstructured) {
	if manual, _, _ := unstructured.NestedBool(job.Object, "spec", "manualSelector"); manual {
		return
	}
	isGenerated := func(key string) bool {
		return slices.Contains([]string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"}, key)
	}
	unstructured.RemoveNestedField(job.Object, "spec", "selector")
	deleteKeys(job, isGenerated, "metadata", "labels")
	deleteKeys(job, isGenerated, "spec", "template", "metadata", "labels")
}
