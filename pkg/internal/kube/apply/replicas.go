package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// replicasManager owns spec.replicas from the time that the render drops the field until an autoscaler first changes it.
const replicasManager = FieldManager + "-replicas"

var (
	autoscalerKinds = []string{"HorizontalPodAutoscaler.autoscaling", "ScaledObject.keda.sh"}
	// scalableKinds are the kinds for which convoy also looks for an autoscaler outside the render.
	scalableKinds = []string{"Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController", "Rollout.argoproj.io"}
)

func isKindOf(ref manifest.Ref, kinds []string) bool {
	return slices.Contains(kinds, ref.GroupVersionKind().GroupKind().String())
}

// AutoscalersIn returns the autoscalers among the objects of a render. It skips objects whose bodies are not loaded.
func AutoscalersIn(objects []manifest.Object) (autoscalers []unstructured.Unstructured) {
	for _, object := range objects {
		if !isKindOf(object.Ref, autoscalerKinds) {
			continue
		}
		if autoscaler, err := object.Decode(); err == nil {
			autoscaler.SetNamespace(object.Namespace)
			autoscalers = append(autoscalers, *autoscaler)
		}
	}
	return autoscalers
}

// isAutoscaled reports whether one of the autoscalers targets the workload.
func isAutoscaled(workload manifest.Ref, autoscalers []unstructured.Unstructured) bool {
	return slices.ContainsFunc(autoscalers, func(autoscaler unstructured.Unstructured) bool {
		field := func(name string) string {
			value, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", name)
			return value
		}
		// KEDA's default kind is Deployment.
		kind := schema.FromAPIVersionAndKind(field("apiVersion"), cmp.Or(field("kind"), "Deployment"))
		return autoscaler.GetNamespace() == workload.Namespace && field("name") == workload.Name && kind.Kind == workload.Kind &&
			(field("apiVersion") == "" || kind.Group == workload.ID().Group)
	})
}

// staysAtZero reports whether an autoscaler does nothing while its workload has no replicas. KEDA scales up from zero by itself,
// whatever the minimum of the HorizontalPodAutoscaler that it creates.
func staysAtZero(autoscaler unstructured.Unstructured) bool {
	minimum, isSet, _ := unstructured.NestedInt64(autoscaler.Object, "spec", "minReplicas")
	isOfKEDA := slices.ContainsFunc(autoscaler.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "ScaledObject" })
	return autoscaler.GetKind() != "ScaledObject" && !isOfKEDA && (!isSet || minimum > 0)
}

// keepAutoscaledReplicas keeps the live number of replicas if the render has dropped spec.replicas and an autoscaler targets the
// object. As long as convoy is the field's only owner, an apply without the field would reset it to 1.
func (w *objectWriter) keepAutoscaledReplicas(ctx context.Context) error {
	if _, isRendered, _ := unstructured.NestedFieldNoCopy(w.desired.Object, "spec", "replicas"); isRendered {
		return nil
	}
	inRender := isAutoscaled(w.ref, w.Autoscalers)
	if !inRender && !isKindOf(w.ref, scalableKinds) {
		return nil
	}
	live, err := w.client.Get(ctx, w.ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	replicas, isLive, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if _, isOurs, _ := unstructured.NestedFieldNoCopy(convoyEntry(live), "fieldsV1", "f:spec", "f:replicas"); !isLive || !isOurs && !w.inheritsReplicas {
		return nil
	}
	autoscalers := w.Autoscalers
	if !inRender {
		if autoscalers, err = w.listAutoscalers(ctx); err != nil {
			return err
		}
	}
	if replicas == 0 {
		autoscalers = slices.DeleteFunc(slices.Clone(autoscalers), staysAtZero)
	}
	if !isAutoscaled(w.ref, autoscalers) {
		return nil
	}
	if w.dryRun != nil {
		return unstructured.SetNestedField(w.desired.Object, replicas, "spec", "replicas")
	}
	handover := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": replicas}}}
	handover.SetGroupVersionKind(w.ref.GroupVersionKind())
	handover.SetName(w.ref.Name)
	handover.SetUID(live.GetUID())
	_, err = w.client.Apply(ctx, w.ref.Name, handover, metav1.ApplyOptions{FieldManager: replicasManager})
	// A conflict means that the autoscaler has just changed the field, and owns it now.
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// listAutoscalers returns the HorizontalPodAutoscalers in the object's namespace, or none if the identity may not list them.
func (w *objectWriter) listAutoscalers(ctx context.Context) ([]unstructured.Unstructured, error) {
	var list *unstructured.UnstructuredList
	client, err := w.Target.Client(manifest.Ref{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Namespace: w.ref.Namespace})
	if err == nil {
		list, err = client.List(ctx, metav1.ListOptions{})
	}
	switch {
	case target.IsAbsent(err) || apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("listing HorizontalPodAutoscalers: %w", err)
	}
	return list.Items, nil
}
