package simulated

import (
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

var now = metav1.Unix(1_700_000_000, 0)

func newPod(change func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		SchedulerName:  corev1.DefaultSchedulerName,
		RestartPolicy:  corev1.RestartPolicyAlways,
		InitContainers: []corev1.Container{{Name: "init"}, {Name: "sidecar", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)}},
		Containers:     []corev1.Container{{Name: "main"}},
	}}
	change(pod)
	return pod
}

func TestNextStatus(t *testing.T) {
	gate := []corev1.PodReadinessGate{{ConditionType: "example.com/gate"}}
	for name, test := range map[string]struct {
		change func(*corev1.Pod)
		// want consists of the phase, the status of the Ready condition, and the names of the running containers.
		want string
	}{
		"a Pod that always restarts keeps running, with its sidecar": {
			change: func(*corev1.Pod) {},
			want:   "Running/True/sidecar/main",
		},
		"a Pod that never restarts succeeds": {
			change: func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever },
			want:   "Succeeded/False",
		},
		"a Pod that restarts on failure succeeds": {
			change: func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure },
			want:   "Succeeded/False",
		},
		"a deleted Pod stops": {
			change: func(p *corev1.Pod) { p.DeletionTimestamp = &now },
			want:   "Succeeded/False",
		},
		"a Pod whose readiness gate has not passed is not ready": {
			change: func(p *corev1.Pod) { p.Spec.ReadinessGates = gate },
			want:   "Running/False/sidecar/main",
		},
		"a Pod whose readiness gate has passed is ready": {
			change: func(p *corev1.Pod) {
				p.Spec.ReadinessGates = gate
				p.Status.Conditions = []corev1.PodCondition{{Type: gate[0].ConditionType, Status: corev1.ConditionTrue}}
			},
			want: "Running/True/sidecar/main",
		},
		"a Failed phase that another client wrote is kept": {
			change: func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed },
			want:   "Failed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := newPod(test.change)

			pod.Status = nextStatus(pod, now)

			assert.Equal(t, test.want, summarize(t, pod.Status))
			assert.Equal(t, pod.Status, nextStatus(pod, metav1.NewTime(now.Add(time.Hour))), "a second reconcile must change nothing")
		})
	}
}

func summarize(t *testing.T, status corev1.PodStatus) string {
	t.Helper()
	parts := []string{string(status.Phase)}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady {
			parts = append(parts, string(condition.Status))
		}
	}
	for _, container := range append(status.InitContainerStatuses, status.ContainerStatuses...) {
		if container.State.Running != nil {
			parts = append(parts, container.Name)
			continue
		}
		require.NotNil(t, container.State.Terminated)
		assert.Zero(t, container.State.Terminated.ExitCode)
	}
	return path.Join(parts...)
}

func TestSchedulable(t *testing.T) {
	assert.True(t, schedulable(newPod(func(*corev1.Pod) {})))

	for name, change := range map[string]func(*corev1.Pod){
		"a bound Pod":             func(p *corev1.Pod) { p.Spec.NodeName = "other" },
		"a gated Pod":             func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} },
		"another scheduler's Pod": func(p *corev1.Pod) { p.Spec.SchedulerName = "other" },
		"a deleted Pod":           func(p *corev1.Pod) { p.DeletionTimestamp = &now },
	} {
		assert.False(t, schedulable(newPod(change)), name)
	}
}
