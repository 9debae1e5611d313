package chaos

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	maxStartDelay = 200 * time.Millisecond
	maxRunTime    = 500 * time.Millisecond
	// One in slowOdds Pods starts slowly, so that a change to the Release can withdraw a run that is still waiting.
	slowOdds, maxSlowStartDelay = 8, 5 * time.Second
	// One in failureOdds runs fails, and the same share hangs if the hook has a timeout. A hook's first run uses
	// firstFailureOdds, so that even a short test has failed blocking hooks.
	failureOdds, firstFailureOdds = 7, 3
	// exitKilled is the exit code of a container whose Pod was deleted.
	exitKilled = 137
)

// kubelet writes the status of the hooks' Pods. The seed determines how long each Pod runs, and whether it fails or hangs.
type kubelet struct {
	ctx context.Context
	// disableFailures turns off the failures, the hangs and the slow starts.
	disableFailures atomic.Bool
	// stop contains a function for each Pod that the kubelet handles. Calling it tells the Pod's goroutine that the Pod was
	// deleted.
	stop   map[types.UID]context.CancelFunc
	counts map[string]int
}

func newKubelet(t *testing.T) *kubelet {
	return &kubelet{ctx: t.Context(), stop: map[types.UID]context.CancelFunc{}, counts: map[string]int{}}
}

// podPlan describes how a Pod will behave.
type podPlan struct {
	start, runTime time.Duration
	fails, hangs   bool
}

// observe starts handling a Pod when the Pod has no scheduling gate, or is being deleted. Only the watch on the cluster calls
// observe, so it needs no lock.
func (k *kubelet) observe(pod *corev1.Pod, removedFromStore bool) {
	deleted := removedFromStore || pod.DeletionTimestamp != nil
	if k.stop[pod.UID] == nil && (deleted || len(pod.Spec.SchedulingGates) == 0) {
		var untilDeleted context.Context
		untilDeleted, k.stop[pod.UID] = context.WithCancel(k.ctx)
		go k.run(untilDeleted, pod, k.plan(pod))
	}
	if deleted {
		k.stop[pod.UID]()
	}
}

func (k *kubelet) plan(pod *corev1.Pod) podPlan {
	hook := pod.Labels[core.LabelReleaseName] + "/" + pod.Labels[core.LabelHookName]
	k.counts[hook]++
	rng, odds := newRand(hook, k.counts[hook]), failureOdds
	if k.counts[hook] == 1 {
		odds = firstFailureOdds
	}
	plan := podPlan{start: randomDuration(rng, maxStartDelay), runTime: randomDuration(rng, maxRunTime)}
	if k.disableFailures.Load() {
		return plan
	}
	plan.fails, plan.hangs = rng.IntN(odds) == 0, rng.IntN(odds) == 0 && pod.Labels[labelMayHang] != ""
	if rng.IntN(slowOdds) == 0 {
		plan.start = randomDuration(rng, maxSlowStartDelay)
	}
	return plan
}

// run simulates a Pod. It gives the Pod a final phase even if the Pod never started, because the Job controller would otherwise
// keep its finalizer on a deleted Pod. Nothing else is needed to finish a deletion, because a Pod without a node has no grace
// period.
func (k *kubelet) run(untilDeleted context.Context, pod *corev1.Pod, plan podPlan) {
	select {
	case <-untilDeleted.Done():
	case <-time.After(plan.start):
		k.update(pod, func(live *corev1.Pod) {
			if live.DeletionTimestamp == nil && len(live.Spec.SchedulingGates) == 0 {
				setState(live, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
			}
		})
	}
	if plan.hangs {
		<-untilDeleted.Done()
	}
	time.Sleep(plan.runTime)
	k.update(pod, func(live *corev1.Pod) {
		switch {
		case live.Status.Phase != corev1.PodRunning:
			live.Status.Phase = corev1.PodFailed
		case live.DeletionTimestamp != nil:
			setState(live, corev1.PodFailed, exited(exitKilled))
		case plan.fails:
			setState(live, corev1.PodFailed, exited(1))
		default:
			setState(live, corev1.PodSucceeded, exited(0))
		}
	})
}

func exited(code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
}

func setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	container := pod.Spec.Containers[0]
	pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, State: state}}
}

// update changes a Pod's status, unless the Pod has finished or no longer exists. It retries until kube-apiserver responds. An
// earlier try may have been stored even though its response was lost.
func (k *kubelet) update(pod *corev1.Pod, change func(*corev1.Pod)) {
	pods := sandbox.Kube.CoreV1().Pods(pod.Namespace)
	for k.ctx.Err() == nil {
		live, err := pods.Get(k.ctx, pod.Name, metav1.GetOptions{})
		if err == nil && live.UID == pod.UID && live.Status.Phase != corev1.PodSucceeded && live.Status.Phase != corev1.PodFailed {
			change(live)
			_, err = pods.UpdateStatus(k.ctx, live, metav1.UpdateOptions{})
		}
		if err == nil || isObjectNotFound(err) {
			return
		}
		time.Sleep(harness.PollInterval)
	}
}
