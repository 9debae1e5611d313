package trigger

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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

// maxCopied bounds what the copy operations of a JSON patch may add.
const maxCopied = 1 << 20

// build returns the whole object that a wish asks for. The source is nil if it names none.
func (w wish) build(source *unstructured.Unstructured, owners []metav1.OwnerReference) (*unstructured.Unstructured, error) {
	if source == nil {
		source = &unstructured.Unstructured{}
		w.place(source)
	}
	obj := source.DeepCopy()
	if err := w.change(obj); err != nil {
		return nil, fmt.Errorf("%s: %w", w.Ref, apply.Redact(err, source))
	}
	w.place(obj)
	shed(obj, source)
	if w.Ref.Is(releaseKind.GroupKind()) {
		unquoteCEL(obj)
		// What stands beside a Release belongs to that too, so that its delete hooks still find their Secrets.
		owners = owners[:1]
	}
	obj.SetOwnerReferences(owners)
	return obj, nil
}

// place overrides whatever a patch has said of the object's kind and name.
func (w wish) place(obj *unstructured.Unstructured) {
	obj.SetGroupVersionKind(w.Ref.GroupVersionKind())
	if _, ok := obj.Object["metadata"].(map[string]any); !ok {
		delete(obj.Object, "metadata")
	}
	obj.SetNamespace(w.Ref.Namespace)
	obj.SetName(w.Ref.Name)
}

func (w wish) change(obj *unstructured.Unstructured) error {
	if w.Patch.Merge != nil {
		var merge map[string]any
		if err := utiljson.Unmarshal(w.Patch.Merge.Raw, &merge); err != nil {
			return fmt.Errorf("merge: %w", err)
		}
		if err := mutation.Merge(obj, merge); err != nil {
			return fmt.Errorf("merge: %w", err)
		}
	}
	if len(w.Patch.JSONPatch) > 0 {
		if err := applyOperations(obj, w.Patch.JSONPatch); err != nil {
			return fmt.Errorf("jsonPatch: %w", err)
		}
	}
	return nil
}

func applyOperations(obj *unstructured.Unstructured, operations []pullup.JSONPatchOperation) error {
	var patch jsonpatch.Patch
	for _, operation := range operations {
		// Strings always encode, and a value of null has been read as none.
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
	if document, err = patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{SupportNegativeIndices: true, AccumulatedCopySizeLimit: maxCopied}); err != nil {
		return err
	}
	obj.Object = nil
	return utiljson.Unmarshal(document, &obj.Object)
}

// unquoteCEL gives an event's text back to the parts of a Release's hooks and mutations that are no templates.
// A JSON patch does not say which those are; only the whole Release does.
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

// objectsIn returns the objects of a list, and leaves whatever is malformed for the API server to refuse.
func objectsIn(list any) (objects []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// shedRecords takes out what an API server records of an object.
func shedRecords(obj *unstructured.Unstructured) {
	delete(obj.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "generateName", "selfLink", "managedFields", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
}

// shed takes out what belongs to the source alone. It comes after the patches, which may name any of the source's fields.
func shed(obj, source *unstructured.Unstructured) {
	shedRecords(obj)
	finalizers := slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return slices.Contains(source.GetFinalizers(), name) })
	unstructured.RemoveNestedField(obj.Object, "metadata", "finalizers")
	if len(finalizers) > 0 {
		obj.SetFinalizers(finalizers)
	}
	shedKeys(obj, isMark, "metadata", "labels")
	shedKeys(obj, isMark, "metadata", "annotations")

	shedInherited := func(field string) {
		inherited, _, _ := unstructured.NestedString(source.Object, "spec", field)
		if value, _, _ := unstructured.NestedString(obj.Object, "spec", field); value == inherited {
			unstructured.RemoveNestedField(obj.Object, "spec", field)
		}
	}
	switch obj.GroupVersionKind().GroupKind() {
	case releaseKind.GroupKind():
		delete(obj.Object, "pin")
	case schema.GroupKind{Kind: "Service"}:
		shedAddresses(obj)
	case manifest.Claim:
		shedInherited("volumeName")
	case manifest.Pod:
		shedInherited("nodeName")
		unstructured.RemoveNestedField(obj.Object, "spec", "ephemeralContainers")
		shedToken(obj)
	case manifest.Job:
		shedSelector(obj)
	}
}

// isMark is true of a label or an annotation that a program has put on the source.
func isMark(key string) bool {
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

func shedKeys(obj *unstructured.Unstructured, goes func(string) bool, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	if entries, ok := value.(map[string]any); ok {
		if maps.DeleteFunc(entries, func(key string, _ any) bool { return goes(key) }); len(entries) == 0 {
			unstructured.RemoveNestedField(obj.Object, path...)
		}
	}
}

func shedAddresses(service *unstructured.Unstructured) {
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

// shedToken takes out the volume that admission adds to each Pod, under a random name.
func shedToken(pod *unstructured.Unstructured) {
	shedFrom := func(parent any, list string) {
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
	shedFrom(spec, "volumes")
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := spec[list].([]any)
		for _, container := range containers {
			shedFrom(container, "volumeMounts")
		}
	}
}

func shedSelector(job *unstructured.Unstructured) {
	if manual, _, _ := unstructured.NestedBool(job.Object, "spec", "manualSelector"); manual {
		return
	}
	isGenerated := func(key string) bool {
		return slices.Contains([]string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"}, key)
	}
	unstructured.RemoveNestedField(job.Object, "spec", "selector")
	shedKeys(job, isGenerated, "metadata", "labels")
	shedKeys(job, isGenerated, "spec", "template", "metadata", "labels")
}
