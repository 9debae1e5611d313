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

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

const (
	// FieldManager is the executor's name in managedFields.
	FieldManager = protocol.ExecutorManager
	// Held names both the scheduling gate of an inert Pod and the annotation of any inert workload.
	Held = "convoy.kumodo.io/hook-held"
	// AnnotationContainers lists a Pod's own containers, to tell them from injected ones.
	AnnotationContainers = "convoy.kumodo.io/hook-containers"
	// AnnotationStopped marks a Job whose deadline has been cut short.
	AnnotationStopped = "convoy.kumodo.io/hook-stopped"

	// annotationDigest identifies the run and all that was sent to create its workload.
	annotationDigest = "convoy.kumodo.io/hook-digest"
	// annotationTTL holds a Job's ttlSecondsAfterFinished until its result is stored.
	annotationTTL = "convoy.kumodo.io/hook-ttl"
)

// Build returns the object of one run of a hook. A Job or a Pod is inert.
func (s *Scope) Build(hook Hook, attempt int32) (*unstructured.Unstructured, error) {
	obj, err := s.expand(&hook)
	if err != nil {
		return nil, err
	}
	ref := s.workloadRef(&hook, attempt)
	labels, annotations := Marks(s.release, hook.HookReference)
	metadata := draft{obj.Object}.at("metadata")
	metadata.remove("generateName", "resourceVersion", "uid", "managedFields")
	metadata.at("annotations").remove(Held, AnnotationStopped, annotationTTL)
	metadata.mark(labels, annotations)
	obj.SetGroupVersionKind(ref.GroupVersionKind())
	obj.SetName(ref.Name)
	obj.SetNamespace(cmp.Or(obj.GetNamespace(), ref.Namespace))
	delete(obj.Object, "status")

	switch {
	case ref.Is(manifest.Job):
		holdJob(draft{obj.Object})
		draft{obj.Object}.at("spec").at("template").at("metadata").mark(labels, annotations)
	case ref.Is(manifest.Pod):
		holdPod(draft{obj.Object})
	}
	manifest.Annotate(obj, annotationDigest, naming.Hash(s.runHash(&hook, attempt), obj.Object))
	return obj, nil
}

// expand returns the object as its author wrote it, with a lifecycle hook's templates filled in.
func (s *Scope) expand(hook *Hook) (*unstructured.Unstructured, error) {
	if hook.rendered != nil {
		return hook.rendered.Decode()
	}
	var typed any
	spec := hook.spec.DeepCopy()
	if template := spec.JobTemplate; template != nil {
		if err := expr.ExpandAll(template, field.NewPath("jobTemplate"), s.variables); err != nil {
			return nil, err
		}
		typed = &batchv1.Job{ObjectMeta: objectMeta(template.Metadata), Spec: template.Spec}
	} else {
		if err := expr.ExpandAll(spec.PodTemplate, field.NewPath("podTemplate"), s.variables); err != nil {
			return nil, err
		}
		typed = &corev1.Pod{ObjectMeta: objectMeta(spec.PodTemplate.Metadata), Spec: spec.PodTemplate.Spec}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return &unstructured.Unstructured{Object: fields}, err
}

func objectMeta(partial core.PartialMetadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: partial.Namespace, Labels: partial.Labels, Annotations: partial.Annotations}
}

func holdJob(job draft) {
	spec, annotations := job.at("spec"), job.at("metadata").at("annotations")
	annotations.fields[Held], spec.fields["suspend"] = "true", true
	// A replacement must not start while the Pod that it replaces may still be migrating.
	spec.setDefault("podReplacementPolicy", string(batchv1.Failed))
	if ttl, found := manifest.TakeTTL(&unstructured.Unstructured{Object: job.fields}); found {
		annotations.fields[annotationTTL] = ttl
	}
	preparePod(spec.at("template"))
}

func holdPod(pod draft) {
	gate(pod)
	preparePod(pod)
}

// gate keeps a Pod, or the Pods of a template, from being scheduled.
func gate(pod draft) {
	spec := pod.at("spec")
	pod.at("metadata").at("annotations").fields[Held] = "true"
	spec.fields["schedulingGates"] = append(spec.list("schedulingGates"), map[string]any{"name": Held})
	// A gated Pod may not name its node, but it may insist on it.
	if node, ok := spec.fields["nodeName"].(string); ok && node != "" {
		spec.remove("nodeName")
		spec.at("affinity").at("nodeAffinity").at("requiredDuringSchedulingIgnoredDuringExecution").fields["nodeSelectorTerms"] = []any{
			map[string]any{"matchFields": []any{map[string]any{"key": "metadata.name", "operator": "In", "values": []any{node}}}},
		}
	}
}

func preparePod(pod draft) {
	pod.at("spec").setDefault("restartPolicy", string(corev1.RestartPolicyNever))
	var names []string
	for _, container := range pod.at("spec").list("containers") {
		if fields, ok := container.(map[string]any); ok {
			names = append(names, fmt.Sprint(fields["name"]))
		}
	}
	pod.at("metadata").at("annotations").fields[AnnotationContainers] = strings.Join(names, ",")
}

// draft edits an object without a Go type, since a chart's Job may have fields that our Kubernetes library lacks.
type draft struct {
	fields map[string]any
}

// at returns the object under a key, which it makes if need be.
func (d draft) at(key string) draft {
	child, ok := d.fields[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		d.fields[key] = child
	}
	return draft{child}
}

func (d draft) list(key string) []any {
	items, _ := d.fields[key].([]any)
	return items
}

func (d draft) setDefault(key, value string) {
	if d.fields[key] == nil {
		d.fields[key] = value
	}
}

func (d draft) remove(keys ...string) {
	for _, key := range keys {
		delete(d.fields, key)
	}
}

// mark sets labels and annotations on metadata.
func (d draft) mark(labels, annotations map[string]string) {
	for key, values := range map[string]map[string]string{"labels": labels, "annotations": annotations} {
		for name, value := range values {
			d.at(key).fields[name] = value
		}
	}
}
