package hook

import (
	"cmp"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	// FieldManager is the executor's name in managedFields.
	FieldManager = protocol.ExecutorManager
	// AnnotationHeld is set on a Job or a Pod that the executor has created but not started yet.
	AnnotationHeld = "convoy.kumodo.io/hook-held"
	// SchedulingGate is the name of the scheduling gate that keeps a held Pod from starting.
	SchedulingGate = AnnotationHeld
	// AnnotationContainers lists the containers from the hook's template, to distinguish them from containers that
	// a webhook injects.
	AnnotationContainers = "convoy.kumodo.io/hook-containers"
	// AnnotationStopped is set on a Job that the executor has stopped by shortening its activeDeadlineSeconds.
	AnnotationStopped = "convoy.kumodo.io/hook-stopped"

	// annotationDigest contains a hash of the run's identity and of the object that Build returned for the run.
	annotationDigest = "convoy.kumodo.io/hook-digest"
	// annotationTTL contains a Job's ttlSecondsAfterFinished. The field itself is set only after the run's result is stored.
	annotationTTL = "convoy.kumodo.io/hook-ttl"
)

// Build returns the object to create for one attempt of a hook. A Job or a Pod is held, so that creating it does not start it.
// The hook must not be an approval.
func (s *Scope) Build(hook Hook, attempt int32) (*unstructured.Unstructured, error) {
	obj, err := s.expand(&hook)
	if err != nil {
		return nil, err
	}
	ref := s.workloadRef(&hook, attempt)
	labels, annotations := LabelsAndAnnotations(s.release, hook.HookReference)
	metadata := objectEditor{obj.Object}.at("metadata")
	metadata.remove("generateName", "resourceVersion", "uid", "managedFields")
	metadata.at("annotations").remove(AnnotationHeld, AnnotationStopped, annotationTTL)
	metadata.setLabelsAndAnnotations(labels, annotations)
	obj.SetGroupVersionKind(ref.GroupVersionKind())
	obj.SetName(ref.Name)
	obj.SetNamespace(cmp.Or(obj.GetNamespace(), ref.Namespace))
	delete(obj.Object, "status")

	switch {
	case ref.Is(manifest.Job):
		holdJob(objectEditor{obj.Object})
		objectEditor{obj.Object}.at("spec").at("template").at("metadata").setLabelsAndAnnotations(labels, annotations)
	case ref.Is(manifest.Pod):
		holdPod(objectEditor{obj.Object})
	}
	manifest.Annotate(obj, annotationDigest, naming.Hash(s.runHash(&hook, attempt), obj.Object))
	return obj, nil
}

// expand returns the hook's object without convoy's additions. For a hook from the lifecycle, it expands the Go
// templates in the object.
func (s *Scope) expand(hook *Hook) (*unstructured.Unstructured, error) {
	if hook.rendered != nil {
		return hook.rendered.Decode()
	}
	var typed any
	spec, account := hook.spec.DeepCopy(), ptr.Deref(hook.RunAs, core.RunAs{}).ServiceAccountName
	if template := spec.JobTemplate; template != nil {
		if err := expr.ExpandAll(template, field.NewPath("jobTemplate"), s.variables); err != nil {
			return nil, err
		}
		template.Spec.Template.Spec.ServiceAccountName = cmp.Or(account, template.Spec.Template.Spec.ServiceAccountName)
		typed = &batchv1.Job{ObjectMeta: objectMeta(template.Metadata), Spec: template.Spec}
	} else {
		if err := expr.ExpandAll(spec.PodTemplate, field.NewPath("podTemplate"), s.variables); err != nil {
			return nil, err
		}
		spec.PodTemplate.Spec.ServiceAccountName = cmp.Or(account, spec.PodTemplate.Spec.ServiceAccountName)
		typed = &corev1.Pod{ObjectMeta: objectMeta(spec.PodTemplate.Metadata), Spec: spec.PodTemplate.Spec}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return &unstructured.Unstructured{Object: fields}, err
}

func objectMeta(partial core.PartialMetadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: partial.Namespace, Labels: partial.Labels, Annotations: partial.Annotations}
}

func holdJob(job objectEditor) {
	spec, annotations := job.at("spec"), job.at("metadata").at("annotations")
	annotations.fields[AnnotationHeld], spec.fields["suspend"] = "true", true
	// A replacement Pod must not start while the old Pod may still be working, for example on a database migration.
	spec.setDefault("podReplacementPolicy", string(batchv1.Failed))
	if ttl, found := manifest.RemoveTTL(&unstructured.Unstructured{Object: job.fields}); found {
		annotations.fields[annotationTTL] = ttl
	}
	preparePod(spec.at("template"))
}

func holdPod(pod objectEditor) {
	addSchedulingGate(pod)
	preparePod(pod)
}

// addSchedulingGate adds the executor's scheduling gate to a Pod or a Pod template.
func addSchedulingGate(pod objectEditor) {
	spec := pod.at("spec")
	pod.at("metadata").at("annotations").fields[AnnotationHeld] = "true"
	spec.fields["schedulingGates"] = append(spec.list("schedulingGates"), map[string]any{"name": SchedulingGate})
	// Kubernetes does not allow nodeName on a Pod with scheduling gates, so require the node through node affinity instead.
	if node, ok := spec.fields["nodeName"].(string); ok && node != "" {
		spec.remove("nodeName")
		spec.at("affinity").at("nodeAffinity").at("requiredDuringSchedulingIgnoredDuringExecution").fields["nodeSelectorTerms"] = []any{
			map[string]any{"matchFields": []any{map[string]any{"key": "metadata.name", "operator": "In", "values": []any{node}}}},
		}
	}
}

func preparePod(pod objectEditor) {
	pod.at("spec").setDefault("restartPolicy", string(corev1.RestartPolicyNever))
	var names []string
	for _, container := range pod.at("spec").list("containers") {
		if fields, ok := container.(map[string]any); ok {
			names = append(names, fmt.Sprint(fields["name"]))
		}
	}
	pod.at("metadata").at("annotations").fields[AnnotationContainers] = strings.Join(names, ",")
}

// objectEditor edits an unstructured object. A typed object would lose the fields of a chart's Job that our version of the
// Kubernetes API types does not have.
type objectEditor struct {
	fields map[string]any
}

// at returns an editor for the map under the key, and creates that map if it is missing.
func (d objectEditor) at(key string) objectEditor {
	child, ok := d.fields[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		d.fields[key] = child
	}
	return objectEditor{child}
}

func (d objectEditor) list(key string) []any {
	items, _ := d.fields[key].([]any)
	return items
}

func (d objectEditor) setDefault(key, value string) {
	if d.fields[key] == nil {
		d.fields[key] = value
	}
}

func (d objectEditor) remove(keys ...string) {
	for _, key := range keys {
		delete(d.fields, key)
	}
}

// setLabelsAndAnnotations adds labels and annotations. The editor must be at an object's metadata.
func (d objectEditor) setLabelsAndAnnotations(labels, annotations map[string]string) {
	for key, values := range map[string]map[string]string{"labels": labels, "annotations": annotations} {
		for name, value := range values {
			d.at(key).fields[name] = value
		}
	}
}
