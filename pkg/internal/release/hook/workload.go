package hook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Workload is the planner's summary of a live object: a hook's Job, Pod or other object, or a Pod of a hook's Job.
type Workload struct {
	manifest.Ref
	UID       types.UID
	CreatedAt time.Time
	// RunAs is the account under which the object was found. It is zero for an object in the target cluster.
	RunAs core.RunAs
	// ResourceVersion orders the workloads that were created within one second, and shows whether a workload has changed.
	ResourceVersion string
	// OwnerUID is the UID of the Release that applied the object in a wave, if any.
	OwnerUID types.UID
	// ReleaseUID is OwnerUID if that is set, and otherwise the UID of the Release that created the object for a hook.
	ReleaseUID types.UID
	// Release is the name of the Release with ReleaseUID. For an object that was applied in a wave, only Create sets it.
	Release types.NamespacedName
	// Abandoned means that the object's Release is another Release, which no longer exists or no longer renders
	// the object. Only Create sets it.
	Abandoned bool
	// IsHook means that the object has the hook annotation of Helm or Argo CD.
	IsHook      bool
	Annotations deletion.Annotations
	Hook        core.HookReference
	// JobUID is the UID of the Job that created this Pod. It is empty for all other objects.
	JobUID types.UID
	// Digest is the value of annotationDigest, but only if the executor wrote the object. An object that someone else created
	// with a copy of the annotation has no Digest, and is therefore never adopted.
	Digest string

	// Held means that the executor created the workload and has not started it yet. A held Job is suspended, and a
	// held Pod is gated.
	Held bool
	// Suspended means that the workload is a suspended Job, no matter who suspended it.
	Suspended bool
	// GatesPods means that the workload is a Job whose Pods are created with the scheduling gate.
	GatesPods bool
	// FinishedPods is the number of a Job's Pods that have succeeded or failed.
	FinishedPods int32
	// Stopped means that the executor has shortened the Job's activeDeadlineSeconds to stop it.
	Stopped  bool
	Deleting bool
	// Started means that a container is running or has run.
	Started bool
	// StartConfirmed means that the container runtime has reported a container of this Pod. Started can be true without it,
	// because the kubelet also reports a Pod as failed that was deleted before it started.
	StartConfirmed bool
	// Result is Succeeded or Failed after the workload has finished, and is empty until then.
	Result core.HookState
	// Message says why the workload failed, or why it is not making progress.
	Message string
	// Health is empty if the object is healthy. LacksStatus means that the object looks healthy only because its controller has
	// not written a status yet. Both are set only by an action with AssessHealth.
	Health      core.ObjectHealth
	LacksStatus bool
	// DeferredTTL is the ttlSecondsAfterFinished that the executor still has to set on the Job.
	DeferredTTL *int64
	// PVCs are the names of the PersistentVolumeClaims that the workload mounts.
	PVCs []string
}

// Observe returns the summary of a live object.
func Observe(obj *unstructured.Unstructured) *Workload {
	annotations := obj.GetAnnotations()
	workload := &Workload{
		Ref:             manifest.RefOf(obj),
		UID:             obj.GetUID(),
		CreatedAt:       obj.GetCreationTimestamp().Time,
		ReleaseUID:      types.UID(cmp.Or(obj.GetLabels()[core.LabelOwnerUID], obj.GetLabels()[core.LabelReleaseUID])),
		Hook:            core.HookReference{Phase: core.HookPhase(FullLabelValue(obj, core.LabelHookPhase)), Name: FullLabelValue(obj, core.LabelHookName)},
		ResourceVersion: obj.GetResourceVersion(),
		OwnerUID:        types.UID(obj.GetLabels()[core.LabelOwnerUID]),
		Release:         ReleaseOf(obj),
		IsHook:          manifest.HasHookAnnotation(annotations),
		Annotations:     deletion.AnnotationsOf(obj),
		Held:            annotations[AnnotationHeld] != "",
		Stopped:         annotations[AnnotationStopped] != "",
		DeferredTTL:     manifest.DeferredTTL(obj, annotationTTL),
		Deleting:        obj.GetDeletionTimestamp() != nil,
	}
	if writtenByExecutor(obj) {
		workload.Digest = annotations[annotationDigest]
	}
	var job batchv1.Job
	var pod corev1.Pod
	if workload.Is(manifest.Job) && decodeSpecAndStatus(obj, &job) {
		workload.observeJob(&job)
	}
	if workload.Is(manifest.Pod) && decodeSpecAndStatus(obj, &pod) {
		pod.Labels, pod.Annotations, pod.OwnerReferences = obj.GetLabels(), annotations, obj.GetOwnerReferences()
		workload.observePod(&pod)
	}
	return workload
}

// decodeSpecAndStatus converts an object's spec and status to a typed object, and reports whether that succeeded.
// It always succeeds for an object from the API server. The metadata is left out, because converting managedFields
// would take most of the time.
func decodeSpecAndStatus(obj *unstructured.Unstructured, typed any) bool {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": obj.Object["spec"], "status": obj.Object["status"]}, typed) == nil
}

// writtenByExecutor reports whether the executor is the object's only field manager. A custom resource may have other managers too,
// because its controller starts to work on it at once. Replacing such an object after a crash would run the hook twice.
func writtenByExecutor(obj *unstructured.Unstructured) bool {
	var writers []string
	for entry := range managedfields.Entries(obj) {
		if entry.Subresource != "status" {
			writers = append(writers, entry.Manager)
		}
	}
	return slices.Contains(writers, FieldManager) && (len(writers) == 1 || manifest.RefOf(obj).IsCustom())
}

func (w *Workload) observeJob(job *batchv1.Job) {
	w.Suspended = ptr.Deref(job.Spec.Suspend, false)
	w.Held = w.Held && w.Suspended
	w.GatesPods = HasGate(&job.Spec.Template.Spec)
	uncounted := ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	w.FinishedPods = job.Status.Succeeded + job.Status.Failed + int32(len(uncounted.Succeeded)+len(uncounted.Failed))
	w.Started = w.FinishedPods > 0 || ptr.Deref(job.Status.Ready, 0) > 0
	w.PVCs = diagnosis.PVCsOf(&job.Spec.Template.Spec)
	if w.Suspended && !w.Held {
		w.Message = fmt.Sprintf(`%s was suspended by a user or another controller; to resume it, run: `+
			`kubectl patch job %s -n %s -p '{"spec":{"suspend":false}}'`, w.Ref, w.Name, w.Namespace)
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			w.Result = core.HookSucceeded
		case condition.Type == batchv1.JobFailed:
			w.Result, w.Message = core.HookFailed, cmp.Or(condition.Message, condition.Reason)
		}
	}
}

func (w *Workload) observePod(pod *corev1.Pod) {
	w.JobUID = types.UID(pod.Labels[batchv1.ControllerUidLabel])
	if owner := metav1.GetControllerOf(pod); owner != nil {
		w.JobUID = owner.UID
	}
	w.Held = w.Held && HasGate(&pod.Spec)
	w.PVCs = diagnosis.PVCsOf(&pod.Spec)
	w.Started = HasStarted(pod)
	w.StartConfirmed = slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), hasRunInRuntime)
	switch cause, disruption := diagnosis.FromStatus(pod), diagnosis.DisruptionOf(pod); {
	case pod.Status.Phase == corev1.PodSucceeded && disruption != "":
		// The kubelet does not delete a Pod that it evicts, and goes by the exit code even though it has sent SIGTERM.
		w.Result = core.HookFailed
		w.Message = text.WithDetail("Kubernetes stopped the Pod, so the hook's work may be incomplete although it exited with code 0", disruption)
	case pod.Status.Phase == corev1.PodSucceeded:
		w.Result = core.HookSucceeded
	case pod.Status.Phase == corev1.PodFailed:
		w.Result, w.Message = core.HookFailed, cause.Message()
	case cause.Kind == diagnosis.Unschedulable:
		w.Message = text.WithDetail("the hook's Pod cannot be scheduled", cause.Detail)
	case cause.Found() && cause.Kind != diagnosis.Exited:
		w.Message = cause.Message()
	default:
		w.Message = whyStillRunning(pod)
	}
}

// HasGate reports whether a Pod has the executor's scheduling gate.
func HasGate(pod *corev1.PodSpec) bool {
	return slices.Contains(pod.SchedulingGates, corev1.PodSchedulingGate{Name: SchedulingGate})
}

// HasStarted reports whether a container of the Pod is running or has run. A gated Pod has never started, although its phase can
// be Failed if it was deleted.
func HasStarted(pod *corev1.Pod) bool {
	return !HasGate(&pod.Spec) && (pod.Status.Phase != corev1.PodPending && pod.Status.Phase != "" ||
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(container corev1.ContainerStatus) bool {
			return container.State.Terminated != nil || hasRunInRuntime(container)
		}))
}

// hasRunInRuntime reports whether the kubelet has seen a container run. When a Pod is deleted, the kubelet reports the containers
// that it never created as terminated, with the reason ContainerStatusUnknown.
func hasRunInRuntime(container corev1.ContainerStatus) bool {
	terminated := container.State.Terminated
	return container.State.Running != nil || container.RestartCount > 0 || container.LastTerminationState.Terminated != nil ||
		terminated != nil && terminated.Reason != "ContainerStatusUnknown"
}

// whyStillRunning returns a message if the hook's own containers have exited and only injected containers keep the Pod running.
func whyStillRunning(pod *corev1.Pod) string {
	hookContainers := strings.Split(pod.Annotations[AnnotationContainers], ",")
	var injected []string
	for _, container := range pod.Status.ContainerStatuses {
		switch {
		case container.State.Terminated != nil:
		case slices.Contains(hookContainers, container.Name):
			return ""
		default:
			injected = append(injected, container.Name)
		}
	}
	if len(injected) == 0 {
		return ""
	}
	return "the hook's containers have exited, but the injected container " + strings.Join(injected, ", ") +
		" keeps the Pod running; disable sidecar injection for the hook, or use a native sidecar"
}

// compareAge orders workloads from oldest to newest.
func compareAge(a, b *Workload) int {
	// If the resource versions cannot be compared, the names give a stable order.
	byVersion, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), byVersion, cmp.Compare(a.Name, b.Name))
}
