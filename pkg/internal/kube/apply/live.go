package apply

import (
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Live is what the controllers keep in memory about an object that a Release has applied.
type Live struct {
	UID             types.UID
	ResourceVersion string
	Ownership
	deletion.Annotations
	Fingerprint
	// MayInherit is true if the object has a field manager that a takeover may replace.
	MayInherit bool
	Deleting   bool
	Finalizers []string
	Health     health.Verdict
	// Running is true for a Job that has a ready Pod, and for a Pod in the phase Running.
	Running bool
	// DeferredTTL is the ttlSecondsAfterFinished that convoy has not set on the Job yet. See annotationTTL.
	DeferredTTL *int64
	// JSON is the object in the form that health rules read. The data of a Secret is removed.
	JSON []byte
	// RuleVerdict caches the verdict of the health rule for this version of the object.
	RuleVerdict health.VerdictCache
	Hints       health.Hints
	// Workload is nil unless the object is a Pod, or has Pods.
	Workload *diagnosis.Workload
}

// ForHealth returns what a health.Assessor needs to know about the object.
func (l *Live) ForHealth() health.Object {
	return health.Object{BuiltIn: l.Health, Deleting: l.Deleting, JSON: l.JSON, Cache: &l.RuleVerdict, Hints: l.Hints}
}

// Ownership identifies the Release that applied an object. It is stored in the object's labels and annotations.
type Ownership struct {
	Owner    types.NamespacedName
	OwnerUID types.UID
	// Installation is the Target.Installation of the convoy installation that applied the object.
	Installation string
}

// OwnershipOf reads the Ownership from an object's labels and annotations.
func OwnershipOf(obj metav1.Object) Ownership {
	return Ownership{Owner: ownerOf(obj), OwnerUID: types.UID(obj.GetLabels()[core.LabelOwnerUID]), Installation: obj.GetAnnotations()[core.AnnotationInstallation]}
}

// WatchConfig configures the watches of the objects that Releases have applied.
var WatchConfig = target.WatchConfig[*Live]{Selector: core.LabelOwnerUID, Owner: func(obj *unstructured.Unstructured) types.NamespacedName { return ownerOf(obj) }, Transform: toLive}

func ownerOf(obj metav1.Object) types.NamespacedName {
	namespace, name, _ := strings.Cut(obj.GetAnnotations()[core.AnnotationOwner], "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func toLive(obj *unstructured.Unstructured) *Live {
	ref := manifest.RefOf(obj)
	live := &Live{
		UID:             obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(),
		Ownership:       OwnershipOf(obj),
		Annotations:     deletion.AnnotationsOf(obj),
		Fingerprint:     FingerprintOf(obj),
		MayInherit:      mayInherit(obj),
		Deleting:        obj.GetDeletionTimestamp() != nil,
		Finalizers:      obj.GetFinalizers(),
		DeferredTTL:     manifest.DeferredTTL(obj, annotationTTL),
		Health:          health.BuiltIn(obj),
		Hints:           health.HintsOf(obj, time.Now()),
		Workload:        diagnosis.WorkloadOf(obj),
	}
	ready, _, _ := unstructured.NestedInt64(obj.Object, "status", "ready")
	phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase")
	live.Running = ref.Is(manifest.Job) && ready > 0 || ref.Is(manifest.Pod) && phase == string(corev1.PodRunning)

	obj.SetManagedFields(nil)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if ref.Is(manifest.Secret) {
		delete(obj.Object, "data")
	}
	// This cannot fail, because the object was decoded from JSON.
	live.JSON, _ = json.Marshal(obj.Object)
	return live
}
