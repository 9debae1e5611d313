package health

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// provisioningAnnotations show that Kubernetes has begun to provision the volume of a PVC. A provisioner that fails may remove
// the first of them, but the others stay.
var provisioningAnnotations = []string{
	"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner",
}

// unusedPVCClass returns the value of Hints.UnusedPVCClass.
func unusedPVCClass(obj *unstructured.Unstructured) string {
	if !manifest.RefOf(obj).Is(manifest.PVC) || obj.GetDeletionTimestamp() != nil || statusOf(obj)["phase"] != string(corev1.ClaimPending) {
		return ""
	}
	annotations := obj.GetAnnotations()
	volume, _, _ := unstructured.NestedString(obj.Object, "spec", "volumeName")
	if volume != "" || slices.ContainsFunc(provisioningAnnotations, func(key string) bool { return annotations[key] != "" }) {
		return ""
	}
	if class, found := annotations[corev1.BetaStorageClassAnnotation]; found {
		return class
	}
	class, _, _ := unstructured.NestedString(obj.Object, "spec", "storageClassName")
	return class
}

// Storage finds out whether unused PVCs are only waiting for their first Pod. A PVC does not show that, but its StorageClass does.
// An identity that is limited to a namespace may not read StorageClasses. It can usually read the Event that Kubernetes keeps
// recording for such a PVC, so that Event is the second source.
type Storage struct {
	// classes watches whether each StorageClass has the mode WaitForFirstConsumer.
	classes *target.Watches[bool]
	// events watches the UIDs of the PVCs that have an Event with the reason WaitForFirstConsumer.
	events *target.Watches[types.UID]
}

// NewStorage returns a Storage that calls notify with each Release whose PVCs have to be assessed again.
func NewStorage(notify func(types.NamespacedName)) *Storage {
	noOwner := func(*unstructured.Unstructured) types.NamespacedName { return types.NamespacedName{} }
	return &Storage{
		classes: target.NewWatches(target.WatchConfig[bool]{
			Owner: noOwner,
			Transform: func(class *unstructured.Unstructured) bool {
				return class.Object["volumeBindingMode"] == string(storagev1.VolumeBindingWaitForFirstConsumer)
			},
		}, notify),
		events: target.NewWatches(target.WatchConfig[types.UID]{
			Owner: noOwner, WithinNamespace: true, FieldSelector: "involvedObject.kind=PersistentVolumeClaim,reason=WaitForFirstConsumer",
			Transform: func(event *unstructured.Unstructured) types.UID {
				uid, _, _ := unstructured.NestedString(event.Object, "involvedObject", "uid")
				return types.UID(uid)
			},
		}, notify),
	}
}

// Forget stops watching for a Release.
func (s *Storage) Forget(release types.NamespacedName) {
	s.classes.Forget(release)
	s.events.Forget(release)
}

// UnusedPVC is a PVC that has a Hints.UnusedPVCClass.
type UnusedPVC struct {
	Namespace, Class string
	UID              types.UID
}

// Assess returns the health of an unused PVC, and subscribes the Release to what that depends on. If retry is true, no watch could
// be started, and the caller has to ask again later.
func (s *Storage) Assess(ctx context.Context, cluster *target.Target, release types.NamespacedName, pvc UnusedPVC) (verdict Verdict, retry bool) {
	notBound := func(format string, args ...any) Verdict {
		return Verdict{core.ObjectProgressing, "it is not bound" + fmt.Sprintf(format, args...)}
	}
	classes, err := s.classes.Open(ctx, cluster, release, storagev1.SchemeGroupVersion.WithKind("StorageClass"), "")
	if err == nil {
		switch waitsForPod, exists := classes.Get("", pvc.Class); {
		case !exists:
			return notBound(", and its StorageClass %q does not exist", pvc.Class), false
		case !waitsForPod:
			return notBound(""), false
		default:
			return Verdict{}, false
		}
	}
	if !apierrors.IsForbidden(err) {
		return notBound(", and its StorageClass cannot be read: %v", err), true
	}
	switch events, err := s.events.Open(ctx, cluster, release, corev1.SchemeGroupVersion.WithKind("Event"), pvc.Namespace); {
	case apierrors.IsForbidden(err):
		return notBound("; if it is only waiting for its first Pod, allow the Cluster's identity to list and watch "+
			"StorageClasses, or Events in the namespace %s", pvc.Namespace), true
	case err != nil:
		return notBound(", and its Events cannot be read: %v", err), true
	case slices.Contains(events.Owned(types.NamespacedName{}), pvc.UID):
		return Verdict{}, false
	default:
		return notBound(""), false
	}
}
