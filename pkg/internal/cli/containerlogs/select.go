// Package containerlogs prints the logs of the containers of several Pods, with the options of kubectl logs.
package containerlogs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const annotationDefaultContainer = "kubectl.kubernetes.io/default-container"

// Options select the containers and the part of their logs.
type Options struct {
	Container                       string
	AllContainers, Follow, Previous bool
	Timestamps                      bool
	// Tail is the number of lines to print from the end of each log, or -1 for all lines.
	Tail int64
	// Since limits the age of the lines, unless it is zero.
	Since time.Duration
	// Prefix says whether each line names its Pod and its container. If it is nil, lines do so if they could be confused.
	Prefix *bool
	// Raw turns off the escaping of control characters.
	Raw bool
	// MaxStreams limits how many containers are followed at the same time.
	MaxStreams int
}

// container is one container of one Pod.
type container struct {
	pod    *corev1.Pod
	name   string
	status corev1.ContainerStatus
}

func (c container) String() string {
	return fmt.Sprintf("container %s in Pod %s", c.name, c.pod.Name)
}

// hasJustCrashed reports whether the container's current run has failed. That run is then the one that --previous is meant for,
// and the kubelet may already have removed the run before it.
func (c container) hasJustCrashed() bool {
	return c.status.State.Terminated != nil && c.status.State.Terminated.ExitCode != 0
}

// whyNoLogs returns "" if the kubelet has logs for the container. For a container that waits for its restart, the kubelet
// returns the logs of the last run.
func (c container) whyNoLogs(previous bool) string {
	switch state := c.status.State; {
	case c.status.LastTerminationState.Terminated != nil || c.hasJustCrashed():
		return ""
	case previous:
		return c.String() + " has not been restarted, so it has no previous logs"
	case state.Running != nil || state.Terminated != nil:
		return ""
	case state.Waiting != nil:
		return text.WithDetail(c.String()+" has not started", state.Waiting.Reason)
	default:
		return c.String() + " has not started"
	}
}

func containersOf(pod *corev1.Pod) []container {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	var all []container
	for _, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		found := container{pod: pod, name: spec.Name}
		if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == spec.Name }); i >= 0 {
			found.status = statuses[i]
		}
		all = append(all, found)
	}
	return all
}

// defaultContainer returns the container that kubectl logs would choose, unless an init container keeps the Pod from starting.
func defaultContainer(pod *corev1.Pod) string {
	isStarting := !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.ContainerID != "" })
	for _, status := range slices.Backward(pod.Status.InitContainerStatuses) {
		// Init containers start in order, so only the last one that has started can be holding the Pod up.
		if isStarting && status.ContainerID != "" {
			if !status.Ready {
				return status.Name
			}
			break
		}
	}
	annotated := pod.Annotations[annotationDefaultContainer]
	if slices.ContainsFunc(pod.Spec.Containers, func(spec corev1.Container) bool { return spec.Name == annotated }) {
		return annotated
	}
	return pod.Spec.Containers[0].Name
}

// selection is the containers to read, and what the user should know about the choice.
type selection struct {
	containers []container
	// skipped says why each of the other selected containers has no logs.
	skipped []string
	// others are the names of the containers that were not selected.
	others sets.Set[string]
}

func (o Options) selectContainers(pods []*corev1.Pod) selection {
	selected := selection{others: sets.New[string]()}
	for _, pod := range pods {
		wanted := o.Container
		if wanted == "" {
			wanted = defaultContainer(pod)
		}
		for _, candidate := range containersOf(pod) {
			switch reason := candidate.whyNoLogs(o.Previous); {
			case !o.AllContainers && candidate.name != wanted:
				selected.others.Insert(candidate.name)
			case reason != "":
				selected.skipped = append(selected.skipped, reason)
			default:
				selected.containers = append(selected.containers, candidate)
			}
		}
	}
	return selected
}

// checkContainerName returns an error if there are Pods, but none of them has the container that the user has named.
func (s selection) checkContainerName(name string) error {
	if len(s.containers)+len(s.skipped) > 0 || s.others.Len() == 0 {
		return nil
	}
	return fmt.Errorf("no Pod has a container named %q; choose one of: %s", name, strings.Join(sets.List(s.others), ", "))
}
