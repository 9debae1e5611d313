package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// PodHealth returns the health of a Pod and, unless the Pod is healthy, a message. It needs nothing but the Pod.
func PodHealth(pod *corev1.Pod, now time.Time) (core.ObjectHealth, string) {
	switch cause := OfPod(pod, Evidence{}, now); {
	case pod.DeletionTimestamp != nil:
		return core.ObjectProgressing, "it is being deleted"
	case pod.Status.Phase == corev1.PodFailed:
		return core.ObjectDegraded, cmp.Or(cause.Message(), "it has failed")
	case cause.Found():
		return core.ObjectProgressing, cause.Message()
	case pod.Status.Phase == corev1.PodSucceeded, isReady(pod) && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		return core.ObjectHealthy, ""
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		return core.ObjectProgressing, "it is not ready"
	default:
		return core.ObjectProgressing, "it has not finished"
	}
}

// OfPod returns the cause that keeps a Pod from becoming ready or from succeeding.
func OfPod(pod *corev1.Pod, evidence Evidence, now time.Time) Cause {
	cause := FromStatus(pod)
	if !cause.Found() && !isFinished(pod) {
		cause = firstOfContainers(pod, func(c container) Cause { return c.recentCrash(now) })
	}
	if cause = evidence.complete(cause, pod, now); cause.Found() {
		cause.Pod = pod.Name
	}
	return cause
}

// FromStatus returns the cause that the Pod's status states. It does not judge running containers, so it needs no clock.
func FromStatus(pod *corev1.Pod) Cause {
	switch pod.Status.Phase {
	case corev1.PodSucceeded:
		return Cause{}
	case corev1.PodFailed:
		return whyFailed(pod)
	}
	if scheduled := conditionOf(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
		// The rest of the message only says that evicting other Pods would not help.
		reason, _, _ := strings.Cut(scheduled.Message, " preemption: ")
		return Cause{Kind: Unschedulable, Summary: phraseUnschedulable, Detail: strings.TrimSuffix(reason, " no new claims to deallocate,")}
	}
	return firstOfContainers(pod, container.whyNotRunning)
}

func whyFailed(pod *corev1.Pod) Cause {
	status := FailedContainer(pod)
	if status == nil {
		if reason := cmp.Or(pod.Status.Message, pod.Status.Reason); reason != "" {
			return Cause{Kind: Blocked, Summary: reason}
		}
		return Cause{}
	}
	cause := firstOfContainers(pod, func(c container) Cause {
		if c.Name != status.Name {
			return Cause{}
		}
		return c.exited(c.State.Terminated)
	})
	// The kubelet kills the containers of a Pod that it evicts, so their exit codes do not show the reason.
	if pod.Status.Reason != "" {
		cause.Detail = text.WithDetail(pod.Status.Reason, pod.Status.Message)
	}
	return cause
}

// DisruptionOf returns why Kubernetes is stopping or has stopped a Pod, for example because its node is short of memory or is
// shutting down. It returns "" if the Pod is undisturbed.
func DisruptionOf(pod *corev1.Pod) string {
	condition := conditionOf(pod, corev1.DisruptionTarget)
	if condition.Status != corev1.ConditionTrue {
		return ""
	}
	return cmp.Or(condition.Message, condition.Reason, string(condition.Type))
}

// FailedContainer returns the first container that exited with a non-zero code, or nil. It ignores native sidecars.
func FailedContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		// The kubelet kills a native sidecar when the other containers exit, so its exit code says nothing about the Pod's result.
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 && !isSidecar(pod, status.Name) {
			return &status
		}
	}
	return nil
}

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool { return init.Name == name && init.RestartPolicy != nil })
}

func conditionOf(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func isReady(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// container is the status and the spec of one container.
type container struct {
	corev1.ContainerStatus
	spec   corev1.Container
	isInit bool
	// mustKeepRunning is true if the kubelet restarts the container even after it has exited with code 0.
	mustKeepRunning bool
}

// containersOf returns a Pod's containers in the order in which they start.
func containersOf(pod *corev1.Pod) []container {
	var containers []container
	specs := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		c := container{ContainerStatus: status, isInit: i < len(pod.Status.InitContainerStatuses)}
		if found := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == status.Name }); found >= 0 {
			c.spec = specs[found]
		}
		c.mustKeepRunning = isSidecar(pod, status.Name) || !c.isInit && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
		containers = append(containers, c)
	}
	return containers
}

// firstOfContainers returns the cause of the first container that has one.
func firstOfContainers(pod *corev1.Pod, causeOf func(container) Cause) Cause {
	for _, c := range containersOf(pod) {
		if cause := causeOf(c); cause.Found() {
			return cause
		}
	}
	return Cause{}
}

// cause returns a Cause whose summary is the container's name followed by a predicate.
func (c container) cause(kind Kind, predicate, detail string) Cause {
	summary := "container " + c.Name + " " + predicate
	if c.isInit {
		summary = "init " + summary
	}
	return Cause{Kind: kind, Container: c.Name, Summary: summary, Detail: detail}
}

func (c container) whyNotRunning() Cause {
	if ended := c.State.Terminated; ended != nil && (ended.ExitCode != 0 || c.mustKeepRunning) {
		return c.crashed(ended, c.RestartCount > 0)
	}
	waiting := c.State.Waiting
	if waiting == nil {
		return Cause{}
	}
	switch ended := c.LastTerminationState.Terminated; {
	case slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		return Cause{}
	// After a command could not be started, the kubelet alternates between these two reasons.
	case ended != nil && (waiting.Reason == "CrashLoopBackOff" || waiting.Reason == "RunContainerError"):
		return c.crashed(ended, c.RestartCount > 0)
	case waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff":
		return c.cause(NoImage, "cannot start: "+waiting.Reason, waiting.Message)
	default:
		return c.cause(Blocked, "cannot start: "+waiting.Reason, waiting.Message)
	}
}

const (
	// minSettleTime is added to twice the length of a container's last run, to get the time after which a restart has helped.
	minSettleTime = 10 * time.Second
	// maxSettleTime limits how long a ready container is doubted. If a container serves for longer than this between its crashes,
	// each crash is a change of health that is worth reporting.
	maxSettleTime = time.Minute
	// backoffReset is the time after which the kubelet itself forgets that a running container has crashed.
	backoffReset = 10 * time.Minute
)

// recentCrash returns a cause for a running container that is probably between two crashes.
func (c container) recentCrash(now time.Time) Cause {
	ended := c.LastTerminationState.Terminated
	if c.State.Running == nil || ended == nil {
		return Cause{}
	}
	cause, running := c.crashed(ended, c.RestartCount > 1), now.Sub(c.State.Running.StartedAt.Time)
	if running < cause.SettleTime || !c.Ready && running < min(2*lengthOf(ended)+minSettleTime, backoffReset) {
		return cause
	}
	return Cause{}
}

func lengthOf(run *corev1.ContainerStateTerminated) time.Duration {
	// A container whose command could not be started has the start time 1970-01-01.
	if run.StartedAt.Unix() <= 0 {
		return 0
	}
	return max(run.FinishedAt.Sub(run.StartedAt.Time), 0)
}

// crashed describes a crash loop in the same words, whether the container is running, has just exited or is waiting.
func (c container) crashed(ended *corev1.ContainerStateTerminated, repeatedly bool) Cause {
	if !repeatedly {
		return c.exited(ended)
	}
	exit, detail := describeExit(ended)
	cause := c.cause(Crashing, fmt.Sprintf("%s after %d or more restarts; it %s", phraseCrashing, c.RestartCount, exit), detail)
	cause.Restarts = c.RestartCount
	if length := lengthOf(ended); length < maxSettleTime {
		cause.SettleTime = min(2*length+minSettleTime, maxSettleTime)
	}
	return cause
}

func (c container) exited(ended *corev1.ContainerStateTerminated) Cause {
	exit, detail := describeExit(ended)
	if ended.Reason == reasonStartError {
		return c.cause(Blocked, exit, detail)
	}
	return c.cause(Exited, exit, detail)
}

const reasonStartError = "StartError"

// describeExit leaves out a termination message that the container has written, because it can contain the end of the log.
func describeExit(ended *corev1.ContainerStateTerminated) (predicate, detail string) {
	predicate = fmt.Sprint(phraseExited, " ", ended.ExitCode)
	switch ended.Reason {
	case "", "Error", "Completed":
		return predicate, ""
	case reasonStartError:
		return "could not start", ended.Message
	default:
		return predicate + " (" + ended.Reason + ")", ""
	}
}
