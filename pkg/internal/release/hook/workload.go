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
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Workload is what the planner needs to know of a hook's Job, Pod or other object, or of a Job's Pod.
type Workload struct {
	manifest.Ref
	UID       types.UID
	CreatedAt time.Time
	// ResourceVersion orders the workloads that were created within one second.
	ResourceVersion string
	// ReleaseUID is that of the Release which has applied the object or, without one, has created it for a hook.
	// OwnerUID is only the former. Release names that Release, if Create has found the object.
	ReleaseUID, OwnerUID types.UID
	Release              types.NamespacedName
	// Abandoned is set by Create on another Release's object, if that Release is gone or has dropped the object.
	Abandoned bool
	// IsHook is true if the object has the hook annotation of Helm or Argo CD.
	IsHook      bool
	Annotations deletion.Annotations
	Hook        core.HookReference
	// JobUID is set on a Job's Pod.
	JobUID types.UID
	// Digest is set if the executor alone has written the object. An object that only claims to be ours has none.
	Digest string

	// Held is true until the workload is started. Suspended is true of any Job that makes no Pods.
	Held, Suspended bool
	// GatesPods is true for a Job whose Pods are created with the scheduling gate.
	GatesPods bool
	// EndedPods is how many of a Job's Pods have succeeded or failed.
	EndedPods int32
	// Stopped is true of a Job whose deadline has been cut short.
	Stopped  bool
	Deleting bool
	// Started is true once a container has run.
	Started bool
	// Result is Succeeded or Failed once the workload has ended.
	Result core.HookState
	// Message says why it failed, or what holds it up.
	Message string
	// HeldTTL is a Job's time to live while it is held back.
	HeldTTL *int64
	// Claims are the PersistentVolumeClaims that it mounts.
	Claims []string
}

// Observe reads a live object.
func Observe(obj *unstructured.Unstructured) *Workload {
	annotations := obj.GetAnnotations()
	workload := &Workload{
		Ref:             manifest.RefOf(obj),
		UID:             obj.GetUID(),
		CreatedAt:       obj.GetCreationTimestamp().Time,
		ReleaseUID:      types.UID(cmp.Or(obj.GetLabels()[core.LabelOwnerUID], obj.GetLabels()[core.LabelReleaseUID])),
		Hook:            core.HookReference{Phase: core.HookPhase(Marked(obj, core.LabelHookPhase)), Name: Marked(obj, core.LabelHookName)},
		ResourceVersion: obj.GetResourceVersion(),
		OwnerUID:        types.UID(obj.GetLabels()[core.LabelOwnerUID]),
		Release:         ReleaseOf(obj),
		IsHook:          manifest.IsMarkedAsHook(annotations),
		Annotations:     deletion.AnnotationsOf(obj),
		Held:            annotations[Held] != "",
		Stopped:         annotations[AnnotationStopped] != "",
		HeldTTL:         manifest.HeldTTL(obj, annotationTTL),
		Deleting:        obj.GetDeletionTimestamp() != nil,
	}
	if writtenByExecutorAlone(obj) {
		workload.Digest = annotations[annotationDigest]
	}
	var job batchv1.Job
	var pod corev1.Pod
	if workload.Is(manifest.Job) && readBody(obj, &job) {
		workload.observeJob(&job)
	}
	if workload.Is(manifest.Pod) && readBody(obj, &pod) {
		pod.Labels, pod.Annotations, pod.OwnerReferences = obj.GetLabels(), annotations, obj.GetOwnerReferences()
		workload.observePod(&pod)
	}
	return workload
}

// readBody leaves out the metadata, whose managedFields would take most of the time. What a server has stored has the shape of its type.
func readBody(obj *unstructured.Unstructured, typed any) bool {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": obj.Object["spec"], "status": obj.Object["status"]}, typed) == nil
}

func writtenByExecutorAlone(obj *unstructured.Unstructured) bool {
	var writers []string
	for entry := range managedfields.Entries(obj) {
		if entry.Subresource != "status" {
			writers = append(writers, entry.Manager)
		}
	}
	return slices.Equal(writers, []string{FieldManager})
}

func (w *Workload) observeJob(job *batchv1.Job) {
	w.Suspended = ptr.Deref(job.Spec.Suspend, false)
	w.Held = w.Held && w.Suspended
	w.GatesPods = HasGate(&job.Spec.Template.Spec)
	uncounted := ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	w.EndedPods = job.Status.Succeeded + job.Status.Failed + int32(len(uncounted.Succeeded)+len(uncounted.Failed))
	w.Started = w.EndedPods > 0 || ptr.Deref(job.Status.Ready, 0) > 0
	w.Claims = claimsOf(&job.Spec.Template.Spec)
	if w.Suspended && !w.Held {
		w.Message = "someone has suspended the Job"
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
	w.Claims = claimsOf(&pod.Spec)
	w.Started = HasStarted(pod)
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		w.Result = core.HookSucceeded
	case corev1.PodFailed:
		w.Result, w.Message = core.HookFailed, cmp.Or(pod.Status.Message, pod.Status.Reason)
		// The container's own termination message is left out: it can be the end of its log.
		if container := FailedContainer(pod); container != nil {
			w.Message = describeExit(container)
		}
	default:
		w.Message = cmp.Or(whyUnscheduled(pod), whyWaiting(containers), whyStillOpen(pod))
	}
}

// HasGate reports whether a Pod has the executor's scheduling gate.
func HasGate(pod *corev1.PodSpec) bool {
	return slices.Contains(pod.SchedulingGates, corev1.PodSchedulingGate{Name: Held})
}

// HasStarted reports whether a container of a Pod has run. A gated Pod can have the phase Failed, if it was deleted.
func HasStarted(pod *corev1.Pod) bool {
	return !HasGate(&pod.Spec) && (pod.Status.Phase != corev1.PodPending && pod.Status.Phase != "" ||
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(container corev1.ContainerStatus) bool {
			return container.State.Running != nil || container.State.Terminated != nil || container.RestartCount > 0
		}))
}

// FailedContainer returns the first container that ended badly, or nil.
func FailedContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		// A native sidecar is killed when the Pod's work is done, however that went.
		isSidecar := slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool {
			return init.Name == container.Name && init.RestartPolicy != nil
		})
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 && !isSidecar {
			return &container
		}
	}
	return nil
}

func describeExit(container *corev1.ContainerStatus) string {
	ended := container.State.Terminated
	message := fmt.Sprintf("container %s exited with code %d", container.Name, ended.ExitCode)
	switch ended.Reason {
	case "", "Error":
		return message
	case "StartError":
		return text.Explain(fmt.Sprintf("container %s could not start", container.Name), ended.Message)
	default:
		return message + " (" + ended.Reason + ")"
	}
}

func whyUnscheduled(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return text.Explain("no node can run its Pod", condition.Message)
		}
	}
	return ""
}

func whyWaiting(containers []corev1.ContainerStatus) string {
	for _, container := range containers {
		if waiting := container.State.Waiting; waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return text.Explain(fmt.Sprintf("container %s cannot start: %s", container.Name, waiting.Reason), waiting.Message)
		}
	}
	return ""
}

func whyStillOpen(pod *corev1.Pod) string {
	own := strings.Split(pod.Annotations[AnnotationContainers], ",")
	var injected []string
	for _, container := range pod.Status.ContainerStatuses {
		switch {
		case container.State.Terminated != nil:
		case slices.Contains(own, container.Name):
			return ""
		default:
			injected = append(injected, container.Name)
		}
	}
	if len(injected) == 0 {
		return ""
	}
	return "its own containers have ended, and the injected container " + strings.Join(injected, ", ") + " keeps its Pod open"
}

func claimsOf(pod *corev1.PodSpec) []string {
	var claims []string
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

// compareAge puts the older workload first.
func compareAge(a, b *Workload) int {
	// Without an order of the versions, the names give a stable one.
	byVersion, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), byVersion, cmp.Compare(a.Name, b.Name))
}
