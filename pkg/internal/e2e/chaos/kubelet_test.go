package chaos

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

const (
	longestStart = 200 * time.Millisecond
	longestRun   = 500 * time.Millisecond
	// One Pod in so many is slow to start, so that a change can find it waiting and have it withdrawn.
	slowOdds, longestSlowStart = 8, 5 * time.Second
	// One run in so many fails. A hook's first is likelier to, so that even a short test meets failed gates.
	failureOdds, firstFailureOdds = 7, 3
	// exitKilled is the code of a container whose Pod was deleted.
	exitKilled = 137
)

// kubelet writes the status of the hooks' Pods. The seed decides how long each takes, and whether it fails.
type kubelet struct {
	ctx context.Context
	// calm ends the failures.
	calm     atomic.Bool
	admitted sets.Set[types.UID]
	counts   map[string]int
}

func newKubelet(t *testing.T) *kubelet {
	return &kubelet{ctx: t.Context(), admitted: sets.New[types.UID](), counts: map[string]int{}}
}

// admit runs a Pod, once it may start. Only the watch on Pods calls it.
func (k *kubelet) admit(pod *corev1.Pod) {
	if len(pod.Spec.SchedulingGates) > 0 || k.admitted.Has(pod.UID) {
		return
	}
	hook := pod.Labels[core.LabelReleaseName] + "/" + pod.Labels[core.LabelHookName]
	k.admitted.Insert(pod.UID)
	k.counts[hook]++
	dice, odds := dice(hook, k.counts[hook]), failureOdds
	if k.counts[hook] == 1 {
		odds = firstFailureOdds
	}
	go func() {
		start, runTime, fails := upTo(dice, longestStart), upTo(dice, longestRun), dice.IntN(odds) == 0
		if dice.IntN(slowOdds) == 0 {
			start = upTo(dice, longestSlowStart)
		}
		time.Sleep(start)
		k.update(pod, func(live *corev1.Pod) {
			if live.DeletionTimestamp == nil {
				setState(live, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
			}
		})
		time.Sleep(runTime)
		k.update(pod, func(live *corev1.Pod) {
			switch {
			case live.Status.Phase != corev1.PodRunning:
				live.Status.Phase = corev1.PodFailed
			case live.DeletionTimestamp != nil:
				setState(live, corev1.PodFailed, exited(exitKilled))
			case fails && !k.calm.Load():
				setState(live, corev1.PodFailed, exited(1))
			default:
				setState(live, corev1.PodSucceeded, exited(0))
			}
		})
	}()
}

func exited(code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
}

func setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	container := pod.Spec.Containers[0]
	pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, State: state}}
}

// update changes a Pod's status, unless the Pod has gone.
func (k *kubelet) update(pod *corev1.Pod, change func(*corev1.Pod)) {
	pods := sandbox.Kube.CoreV1().Pods(pod.Namespace)
	for k.ctx.Err() == nil {
		live, err := pods.Get(k.ctx, pod.Name, metav1.GetOptions{})
		if err == nil && live.UID == pod.UID {
			change(live)
			_, err = pods.UpdateStatus(k.ctx, live, metav1.UpdateOptions{})
		}
		if err == nil || apierrors.IsNotFound(err) {
			return
		}
		time.Sleep(harness.PollPause)
	}
}
