package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	// diagnosticsTimeout limits how long reading Events or logs, or writing a HookRun, can delay the result of a run.
	diagnosticsTimeout = 5 * time.Second
)

// pods returns a run's Pods from oldest to newest. It leaves out the Pods of a Job that still have the scheduling gate.
func (r *reconciliation) pods(ctx context.Context, step hook.Step) ([]corev1.Pod, error) {
	var selection metav1.ListOptions
	switch {
	case step.UID == "" || !step.IsJobOrPod():
		return nil, nil
	case r.destination.Target == nil:
		return nil, errors.New(r.destination.UnavailableReason)
	case step.Is(manifest.Job):
		selection = podsOfJob(step.UID)
	default:
		selection.FieldSelector = fields.OneTermEqualSelector("metadata.name", step.Name).String()
	}
	list, err := r.destination.Target.Core.Pods(step.Namespace).List(ctx, selection)
	if err != nil {
		return nil, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return step.Is(manifest.Pod) && pod.UID != step.UID || step.Is(manifest.Job) && hook.HasGate(&pod.Spec)
	})
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, nil
}

func last(pods []corev1.Pod) *corev1.Pod {
	if len(pods) == 0 {
		return nil
	}
	return &pods[len(pods)-1]
}

// explain returns the reason why a run has no running container, or "" if the reason is unknown.
func (r *reconciliation) explain(step hook.Step) string {
	ctx, cancel := context.WithTimeout(r.ctx, diagnosticsTimeout)
	defer cancel()
	pods, err := r.pods(ctx, step)
	switch pod := last(pods); {
	case err != nil:
		return ""
	case pod == nil || pod.Status.Phase == corev1.PodFailed:
		return r.lastWarning(ctx, step.Namespace, step.UID)
	case pod.Spec.NodeName == "":
		return cmp.Or(r.lastWarning(ctx, step.Namespace, pod.UID), "the hook's Pod has not been scheduled to a node yet")
	default:
		return r.lastWarning(ctx, step.Namespace, pod.UID)
	}
}

func (r *reconciliation) lastWarning(ctx context.Context, namespace string, uid types.UID) string {
	events, err := workload.ClientsOf(r.destination.Target).Warnings(ctx, namespace, uid)
	if err != nil || len(events) == 0 {
		return ""
	}
	return "the hook cannot start: " + diagnosis.DescribeLatest(events)
}
