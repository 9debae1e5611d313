package simulated

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// reconcilePod makes at most one write: it binds the Pod, updates its status or completes its deletion. That write causes a
// watch event, which triggers the next step.
func (n *Node) reconcilePod(ctx context.Context, pod *corev1.Pod) error {
	pods := n.Client.CoreV1().Pods(pod.Namespace)

	if schedulable(pod) {
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: n.Name},
		}, metav1.CreateOptions{})
	}
	if pod.Spec.NodeName != n.Name {
		return nil
	}

	if status := nextStatus(pod, metav1.Now()); !equality.Semantic.DeepEqual(status, pod.Status) {
		pod = pod.DeepCopy()
		pod.Status = status
		_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	}

	// If the grace period is already zero, the Pod is only waiting for its finalizers, and is not deleted again.
	if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: ptr.To[int64](0),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	return nil
}

func schedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" &&
		pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0 &&
		pod.DeletionTimestamp == nil
}
