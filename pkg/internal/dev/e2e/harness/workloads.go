package harness

import (
	"sync"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// workloadLog uses a watch to record every hook workload that has ever existed in a namespace.
type workloadLog struct {
	mutex sync.Mutex
	hooks map[types.UID]string
}

func (l *workloadLog) record(obj runtime.Object) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if workload, ok := obj.(metav1.Object); ok && !isPodOfJob(obj) {
		l.hooks[workload.GetUID()] = workload.GetLabels()[core.LabelHookName]
	}
	return nil
}

func isPodOfJob(obj runtime.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	return ok && pod.Labels[batchv1.ControllerUidLabel] != ""
}

func watchWorkloads(a *App) *workloadLog {
	log := &workloadLog{hooks: map[types.UID]string{}}
	for _, list := range []client.ObjectList{&batchv1.JobList{}, &corev1.PodList{}} {
		// With resourceVersion 0, the watch starts from the API server's cache. Otherwise the cache would first have to reach the
		// latest resourceVersion, which may never happen for a resource that nobody writes.
		events, err := a.Client.Watch(a.T.Context(), list, client.InNamespace(a.Namespace), client.HasLabels{core.LabelHookName},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		require.NoError(a.T, err)
		go func() {
			for event := range events.ResultChan() {
				_ = log.record(event.Object)
			}
		}()
	}
	return log
}

// Workloads returns how many Jobs and Pods have ever been created for each hook, by the hook's name.
func (a *App) Workloads() map[string]int {
	a.T.Helper()
	// List the workloads too, because the watch may not have delivered the latest ones yet.
	for _, list := range []client.ObjectList{&batchv1.JobList{}, &corev1.PodList{}} {
		require.NoError(a.T, a.Client.List(a.T.Context(), list, client.InNamespace(a.Namespace), client.HasLabels{core.LabelHookName}))
		require.NoError(a.T, meta.EachListItem(list, a.workloads.record))
	}
	a.workloads.mutex.Lock()
	defer a.workloads.mutex.Unlock()
	counts := map[string]int{}
	for _, hook := range a.workloads.hooks {
		counts[hook]++
	}
	return counts
}

// AwaitPod waits until a hook's current run has a Pod that has no scheduling gate and has not finished.
func (a *App) AwaitPod(phase core.HookPhase, name string) (pod *corev1.Pod) {
	a.T.Helper()
	a.AwaitRun(phase, name, "to have a Pod", func(run protocol.Run) bool {
		var pods corev1.PodList
		require.NoError(a.T, a.Client.List(a.T.Context(), &pods, client.InNamespace(run.ResourceNamespace)))
		for _, candidate := range pods.Items {
			belongsToRun := candidate.UID == run.ResourceUID || metav1.IsControlledBy(&candidate, &metav1.ObjectMeta{UID: run.ResourceUID})
			if belongsToRun && len(candidate.Spec.SchedulingGates) == 0 && candidate.Status.Phase != corev1.PodFailed && candidate.Status.Phase != corev1.PodSucceeded {
				pod = &candidate
			}
		}
		return pod != nil
	})
	return pod
}

// SetPodStatus writes a Pod's status as a kubelet would. Use it in a sandbox that has no node.
func (a *App) SetPodStatus(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	a.T.Helper()
	changed := pod.DeepCopy()
	changed.Status.Phase, changed.Status.ContainerStatuses = phase, nil
	for _, container := range pod.Spec.Containers {
		changed.Status.ContainerStatuses = append(changed.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state})
	}
	require.NoError(a.T, a.Client.Status().Patch(a.T.Context(), changed, client.MergeFrom(pod)))
}

// StartHookPod marks the containers of a hook's Pod as running. Use it in a sandbox that has no node.
func (a *App) StartHookPod(phase core.HookPhase, name string) *corev1.Pod {
	a.T.Helper()
	pod := a.AwaitPod(phase, name)
	a.SetPodStatus(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	return pod
}

// FinishHookPod marks the containers of a hook's Pod as terminated with an exit code. Use it in a sandbox that has no node.
func (a *App) FinishHookPod(phase core.HookPhase, name string, code int32) *corev1.Pod {
	a.T.Helper()
	pod, podPhase := a.AwaitPod(phase, name), corev1.PodSucceeded
	if code != 0 {
		podPhase = corev1.PodFailed
	}
	a.SetPodStatus(pod, podPhase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}})
	return pod
}

// Bind assigns a Pod to a node as the scheduler would. Use it in a sandbox that has no node.
func (a *App) Bind(pod *corev1.Pod, node string) {
	a.T.Helper()
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: node}}
	require.NoError(a.T, a.Client.SubResource("binding").Create(a.T.Context(), pod, binding))
}
