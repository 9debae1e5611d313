package apply

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Live is what is kept in memory of an object that some Release has applied.
type Live struct {
	UID             types.UID
	ResourceVersion string
	Ownership
	deletion.Annotations
	Fingerprint
	Deleting   bool
	Finalizers []string
	Health     health.Verdict
	// Running is true of a Job or a Pod whose containers are at work.
	Running bool
	// HeldTTL is a Job's time to live while it is held back.
	HeldTTL *int64
	// JSON is the object for health rules to read, without a Secret's data.
	JSON []byte
	// ByRule remembers what a health rule last said of this version of the object.
	ByRule health.Memo
}

// Ownership is the marks that say which Release has applied an object.
type Ownership struct {
	Owner    types.NamespacedName
	OwnerUID types.UID
	// Installation is that of the Target through which the object was applied.
	Installation string
}

// OwnershipOf reads an object's marks.
func OwnershipOf(obj metav1.Object) Ownership {
	return Ownership{Owner: ownerOf(obj), OwnerUID: types.UID(obj.GetLabels()[core.LabelOwnerUID]), Installation: obj.GetAnnotations()[core.AnnotationInstallation]}
}

// Lens watches the objects that Releases have applied.
var Lens = target.Lens[*Live]{Selector: core.LabelOwnerUID, Owner: func(obj *unstructured.Unstructured) types.NamespacedName { return ownerOf(obj) }, Project: project}

func ownerOf(obj metav1.Object) types.NamespacedName {
	namespace, name, _ := strings.Cut(obj.GetAnnotations()[core.AnnotationOwner], "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func project(obj *unstructured.Unstructured) *Live {
	ref := manifest.RefOf(obj)
	live := &Live{
		UID:             obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(),
		Ownership:       OwnershipOf(obj),
		Annotations:     deletion.AnnotationsOf(obj),
		Fingerprint:     FingerprintOf(obj),
		Deleting:        obj.GetDeletionTimestamp() != nil,
		Finalizers:      obj.GetFinalizers(),
		HeldTTL:         manifest.HeldTTL(obj, annotationTTL),
		Health:          health.BuiltIn(obj),
	}
	ready, _, _ := unstructured.NestedInt64(obj.Object, "status", "ready")
	phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase")
	live.Running = ref.Is(manifest.Job) && ready > 0 || ref.Is(manifest.Pod) && phase == string(corev1.PodRunning)

	obj.SetManagedFields(nil)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if ref.Is(manifest.Secret) {
		delete(obj.Object, "data")
	}
	// What was decoded from JSON can be encoded.
	live.JSON, _ = json.Marshal(obj.Object)
	return live
}
