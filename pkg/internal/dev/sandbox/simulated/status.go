package simulated

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// nextStatus returns the status that a bound Pod would reach on a node where every container works immediately. It keeps
// existing timestamps, so calling it again does not change the status.
func nextStatus(pod *corev1.Pod, now metav1.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	if status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed {
		return status
	}
	terminates := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || pod.DeletionTimestamp != nil

	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = &now
	}
	if status.PodIP == "" {
		status.PodIP = podIP(pod)
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		sidecar := ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
		containerStatus := containerStatus(pod, container, terminates || !sidecar, *status.StartTime, now)
		// An init container is ready when it has completed.
		containerStatus.Ready = containerStatus.Ready || !sidecar
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(pod, container, terminates, *status.StartTime, now))
	}

	status.Phase = corev1.PodRunning
	var containersNotReady, podNotReady string
	switch {
	case terminates:
		status.Phase = corev1.PodSucceeded
		containersNotReady, podNotReady = "PodCompleted", "PodCompleted"
	case !readinessGatesPassed(pod):
		podNotReady = "ReadinessGatesNotReady"
	}
	setCondition(&status, corev1.PodReadyToStartContainers, containersNotReady, now)
	setCondition(&status, corev1.PodInitialized, "", now)
	setCondition(&status, corev1.PodReady, podNotReady, now)
	setCondition(&status, corev1.ContainersReady, containersNotReady, now)
	setCondition(&status, corev1.PodScheduled, "", now)
	return status
}

func containerStatus(pod *corev1.Pod, container corev1.Container, terminated bool, started, now metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name:        container.Name,
		Image:       container.Image,
		ImageID:     fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image))),
		ContainerID: fmt.Sprintf("simulated://%x", sha256.Sum256([]byte(string(pod.UID)+container.Name))),
		Ready:       !terminated,
		Started:     ptr.To(!terminated),
	}
	if !terminated {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
		return status
	}
	finished := started
	if pod.DeletionTimestamp != nil {
		finished = now
	}
	status.State.Terminated = &corev1.ContainerStateTerminated{
		Reason:      "Completed",
		StartedAt:   started,
		FinishedAt:  finished,
		ContainerID: status.ContainerID,
	}
	return status
}

// podIP derives an address in 10.128.0.0/9 from the Pod's UID. No traffic is sent to the address, so a rare collision is
// harmless.
func podIP(pod *corev1.Pod) string {
	digest := sha256.Sum256([]byte(pod.UID))
	return netip.AddrFrom4([4]byte{10, 128 | digest[0], digest[1], digest[2]}).String()
}

func readinessGatesPassed(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			return false
		}
	}
	return true
}

// setCondition sets a condition to True if falseReason is empty, and otherwise to False with that reason.
func setCondition(status *corev1.PodStatus, conditionType corev1.PodConditionType, falseReason string, now metav1.Time) {
	condition := corev1.PodCondition{Type: conditionType, Status: corev1.ConditionTrue, Reason: falseReason, LastTransitionTime: now}
	if falseReason != "" {
		condition.Status = corev1.ConditionFalse
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	switch {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	}
}
