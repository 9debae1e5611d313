package manifest

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// podSpecOf returns the Pod spec of a Pod, a CronJob, or any object that has a Pod template at spec.template.
// Otherwise it returns nil.
func podSpecOf(obj *unstructured.Unstructured) *corev1.PodSpec {
	at := []string{"spec", "template", "spec"}
	switch obj.GetKind() {
	case "Pod":
		at = []string{"spec"}
	case "CronJob":
		at = append([]string{"spec", "jobTemplate"}, at...)
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, at...)
	if fields, ok := value.(map[string]any); ok {
		return convertLeniently[corev1.PodSpec](fields)
	}
	return nil
}

func imagesOf(obj *unstructured.Unstructured) map[string]string {
	pod := podSpecOf(obj)
	if pod == nil {
		return nil
	}
	images := map[string]string{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		images[path.Join(obj.GetKind(), cmp.Or(obj.GetName(), obj.GetGenerateName()), container.Name)] = container.Image
	}
	return images
}

// references collects the objects that a Pod refers to.
type references struct {
	namespace string
	ids       []ID
}

func referencedBy(pod *corev1.PodSpec, namespace string) []ID {
	found := references{namespace: namespace, ids: []ID{idOf(PriorityClass, "", pod.PriorityClassName)}}
	found.add(ServiceAccount, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default"))
	for _, secret := range pod.ImagePullSecrets {
		found.add(Secret, secret.Name)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		found.addEnvironment(&container)
	}
	for _, volume := range pod.Volumes {
		found.addVolume(&volume.VolumeSource)
	}
	return found.ids
}

func (r *references) add(kind schema.GroupKind, name string) {
	r.ids = append(r.ids, idOf(kind, r.namespace, name))
}

func (r *references) addEnvironment(container *corev1.Container) {
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			r.add(Secret, source.SecretRef.Name)
		}
		if source.ConfigMapRef != nil {
			r.add(ConfigMap, source.ConfigMapRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.SecretKeyRef != nil:
			r.add(Secret, source.SecretKeyRef.Name)
		case source.ConfigMapKeyRef != nil:
			r.add(ConfigMap, source.ConfigMapKeyRef.Name)
		}
	}
}

func (r *references) addVolume(volume *corev1.VolumeSource) {
	switch {
	case volume.Secret != nil:
		r.add(Secret, volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		r.add(ConfigMap, volume.ConfigMap.Name)
	case volume.PersistentVolumeClaim != nil:
		r.add(PVC, volume.PersistentVolumeClaim.ClaimName)
	case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
		r.add(Secret, volume.CSI.NodePublishSecretRef.Name)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				r.add(Secret, source.Secret.Name)
			}
			if source.ConfigMap != nil {
				r.add(ConfigMap, source.ConfigMap.Name)
			}
		}
	}
}
