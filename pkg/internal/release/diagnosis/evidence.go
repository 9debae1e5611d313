package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// startAllowance is how long a container may fail its readiness probe, after the probe's initial delay, in an ordinary start.
const startAllowance = time.Minute

// Evidence is what other objects say about a Pod. The zero value is valid.
type Evidence struct {
	// Events are the Pod's Warning Events.
	Events []corev1.Event
	// UnboundPVC is the name of a PVC of the Pod that is not bound, and PVCEvents are the Warning Events of that PVC.
	UnboundPVC string
	PVCEvents  []corev1.Event
}

// NeedsEvents reports whether a Pod's Events can add something to what its status says.
func NeedsEvents(pod *corev1.Pod, now time.Time) bool {
	if pod.Spec.NodeName == "" || isFinished(pod) {
		return false
	}
	cause := OfPod(pod, Evidence{}, now)
	return !cause.Found() && isBeingSetUp(pod) || slices.ContainsFunc(containersOf(pod), func(c container) bool {
		if cause.HasLogs() {
			return c.Name == cause.Container && (c.spec.LivenessProbe != nil || c.spec.StartupProbe != nil)
		}
		return cause.Kind <= NotReady && c.awaitedProbe() != nil
	})
}

// PVCsToCheck returns the PVCs that may keep a Pod from being scheduled.
func PVCsToCheck(pod *corev1.Pod) []string {
	if pod.Spec.NodeName != "" || isFinished(pod) {
		return nil
	}
	// The scheduler sets no condition while it waits for a volume to be provisioned.
	if scheduled := conditionOf(pod, corev1.PodScheduled); scheduled.Status != "" && !isAboutVolumes(scheduled.Message) {
		return nil
	}
	return PVCsOf(&pod.Spec)
}

func isAboutVolumes(message string) bool {
	return strings.Contains(message, "PersistentVolumeClaim") || strings.Contains(strings.ToLower(message), "volume")
}

// PVCsOf returns the names of the PersistentVolumeClaims that a Pod mounts.
func PVCsOf(pod *corev1.PodSpec) []string {
	var pvcs []string
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim != nil {
			pvcs = append(pvcs, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return pvcs
}

// isBeingSetUp reports whether the kubelet is still preparing the Pod's volumes and network.
func isBeingSetUp(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && conditionOf(pod, corev1.PodReadyToStartContainers).Status != corev1.ConditionTrue &&
		!slices.ContainsFunc(containersOf(pod), func(c container) bool { return c.State.Waiting == nil })
}

// complete adds the evidence to the cause that the Pod's status shows, which may be none.
func (e Evidence) complete(cause Cause, pod *corev1.Pod, now time.Time) Cause {
	switch {
	case isFinished(pod):
		return cause
	case e.UnboundPVC != "" && (cause.Kind == Unschedulable || len(e.PVCEvents) > 0):
		return Cause{
			Kind: Unschedulable, Summary: phraseUnschedulable + " because PVC " + e.UnboundPVC + " is not bound",
			Detail: cmp.Or(DescribeLatest(e.PVCEvents), cause.Detail),
		}
	case cause.HasLogs():
		return firstOfContainers(pod, func(c container) Cause {
			if c.Name != cause.Container {
				return Cause{}
			}
			return e.withKillingProbe(cause, c)
		})
	case cause.Found():
		return cause
	case isBeingSetUp(pod):
		if warning := DescribeLatest(filter(e.Events, func(event corev1.Event) bool { return event.Reason != "FailedScheduling" })); warning != "" {
			return Cause{Kind: Blocked, Summary: "it cannot start", Detail: warning}
		}
		return Cause{}
	default:
		return firstOfContainers(pod, func(c container) Cause { return e.whyNotReady(c, now) })
	}
}

// probe is one of a container's probes. Its name is the first word of the kubelet's Events about it.
type probe struct {
	*corev1.Probe
	name string
}

// awaitedProbe returns the probe that a running container has to pass next in order to become ready, or nil.
func (c container) awaitedProbe() *probe {
	switch {
	case c.State.Running == nil || c.Ready:
		return nil
	case c.spec.StartupProbe != nil && !ptr.Deref(c.Started, false):
		return &probe{c.spec.StartupProbe, "Startup"}
	case c.spec.ReadinessProbe != nil:
		return &probe{c.spec.ReadinessProbe, "Readiness"}
	default:
		return nil
	}
}

func (e Evidence) whyNotReady(c container, now time.Time) Cause {
	awaited := c.awaitedProbe()
	if awaited == nil {
		return Cause{}
	}
	started := c.State.Running.StartedAt.Time
	failure := e.failureOf(c, *awaited, started)
	// A startup probe has its own limit, after which the kubelet restarts the container.
	if awaited.Probe == c.spec.ReadinessProbe && now.Sub(started) > time.Duration(awaited.InitialDelaySeconds)*time.Second+startAllowance {
		return c.cause(NotReady, phraseNotReady, failure)
	}
	if failure == "" {
		return Cause{}
	}
	return c.cause(Starting, phraseStarting, failure)
}

// withKillingProbe adds the probe that failed during the container's last run, because the kubelet may have killed the container for that.
func (e Evidence) withKillingProbe(cause Cause, c container) Cause {
	if ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); ended != nil && cause.Detail == "" {
		cause.Detail = cmp.Or(
			e.failureOf(c, probe{c.spec.LivenessProbe, "Liveness"}, ended.StartedAt.Time),
			e.failureOf(c, probe{c.spec.StartupProbe, "Startup"}, ended.StartedAt.Time))
	}
	return cause
}

// failureOf returns the kubelet's latest message about a failure of a probe since a time, or "".
func (e Evidence) failureOf(c container, p probe, since time.Time) string {
	event := latest(filter(e.Events, func(event corev1.Event) bool {
		return event.Reason == "Unhealthy" && strings.HasPrefix(event.Message, p.name+" probe ") &&
			strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+c.Name+"}") && !timeOf(event).Before(since)
	}))
	switch {
	case event == nil || p.Probe == nil:
		return ""
	case p.Exec != nil:
		// Like a log, the output of a command can contain the data of a Secret.
		statement, _, _ := strings.Cut(event.Message, ":")
		return statement
	default:
		return event.Message
	}
}

// DescribeLatest returns the reason and the message of the latest Event, or "" if there are no Events.
func DescribeLatest(events []corev1.Event) string {
	event := latest(events)
	if event == nil {
		return ""
	}
	// Kubernetes repeats the Events about several volumes in turns, so the latest of them would keep changing.
	recent := filter(events, func(other corev1.Event) bool {
		return event.Reason == "FailedMount" && other.Reason == event.Reason && other.Count > 1 && timeOf(*event).Sub(timeOf(other)) <= 2*time.Second
	})
	if len(recent) > 0 {
		event = new(slices.MinFunc(recent, func(a, b corev1.Event) int { return strings.Compare(a.Message, b.Message) }))
	}
	return text.WithDetail(event.Reason, event.Message)
}

func latest(events []corev1.Event) *corev1.Event {
	if len(events) == 0 {
		return nil
	}
	return new(slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(timeOf(a).Compare(timeOf(b)), strings.Compare(a.Name, b.Name))
	}))
}

// timeOf returns when an Event last happened. The two APIs for Events store that in different fields.
func timeOf(event corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	default:
		return event.EventTime.Time
	}
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
