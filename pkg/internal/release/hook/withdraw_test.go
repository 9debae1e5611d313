package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestAContainerThatStartsDuringAWithdrawal(t *testing.T) {
	pod, job := specs{podHook("migrate", blocking)}, specs{jobHook("migrate", blocking)}
	jobCreatesPod := func(e *fakeEnvironment) { e.addPod(e.workloadOf("migrate")) }
	podChanges := func(change func(*Workload)) step {
		return func(e *fakeEnvironment) {
			pod := e.findFunc(func(workload *Workload) bool { return workload.Is(manifest.Pod) })
			change(pod)
			pod.ResourceVersion += "0"
		}
	}
	podStarts := podChanges(func(pod *Workload) { pod.Started, pod.StartConfirmed = true, true })
	podEndsUnstarted := podChanges(func(pod *Workload) { pod.Started, pod.Result = true, core.HookFailed })
	podDisappears := func(e *fakeEnvironment) {
		e.remove(e.findFunc(func(workload *Workload) bool { return workload.Is(manifest.Pod) }).UID)
	}
	justBefore := func(verb Verb, change step) step {
		return func(e *fakeEnvironment) { e.before = map[Verb]step{verb: change} }
	}
	deletionsAreSlow := func(e *fakeEnvironment) { e.deletesSlowly = true }
	podsMayNotBeDeleted := func(e *fakeEnvironment) { e.mayNotDeletePods = true }
	renderIsReverted := func(e *fakeEnvironment) { e.release.Status.Render.Number-- }
	wait := elapse(retryInterval)

	runScenarios(t, map[string]scenario{
		"a Pod that starts between the read and the deletion keeps running": {
			preSync:     pod,
			then:        steps{together(justBefore(Delete, podStarts), newRenderArrives), renderIsReverted, wait},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a Job whose Pod starts between the read and the deletion keeps running": {
			preSync:     job,
			then:        steps{jobCreatesPod, together(justBefore(Delete, podStarts), newRenderArrives), renderIsReverted, wait},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"any other change to the Pod only delays the withdrawal": {
			preSync:     job,
			then:        steps{jobCreatesPod, together(justBefore(Delete, podChanges(func(*Workload) {})), newRenderArrives), wait, wait},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
		"a Pod whose start is reported after the deletion fails, and does not run again": {
			preSync:     pod,
			given:       steps{deletionsAreSlow},
			then:        steps{newRenderArrives, podStarts, podDisappears, renderIsReverted},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: deletedMessage("Pod shop/presync-migrate-HASH"),
			wantResult:  core.ResultBlocked,
		},
		"a Job whose start is reported after the deletion fails, although it outlives its Pod": {
			preSync:     job,
			given:       steps{deletionsAreSlow},
			then:        steps{jobCreatesPod, newRenderArrives, podStarts, podDisappears, disappears("migrate"), renderIsReverted},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: deletedMessage("Job shop/presync-migrate-HASH"),
			wantResult:  core.ResultBlocked,
		},
		"a deleted Pod that fails without having started is withdrawn": {
			preSync:     job,
			given:       steps{deletionsAreSlow},
			then:        steps{jobCreatesPod, newRenderArrives, podEndsUnstarted, disappears("migrate")},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
		"a start is not forgotten if the Pod disappears while the HookRun is written": {
			preSync: pod,
			given:   steps{deletionsAreSlow},
			then: steps{
				newRenderArrives, together(podStarts, fails("migrate"), justBefore(Record, podDisappears)), renderIsReverted,
			},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: deletedMessage("Pod shop/presync-migrate-HASH"),
			wantResult:  core.ResultBlocked,
		},
		"a start is not missed because the cache of Pods is behind": {
			preSync:     job,
			given:       steps{deletionsAreSlow},
			then:        steps{jobCreatesPod, newRenderArrives, together(fails("migrate"), cacheFreezes, podStarts), renderIsReverted},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a Job that completes because its container exits with 0 on SIGTERM has failed": {
			preSync:     job,
			given:       steps{deletionsAreSlow},
			then:        steps{jobCreatesPod, newRenderArrives, together(podDisappears, succeeds("migrate")), renderIsReverted},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: deletedMessage("Job shop/presync-migrate-HASH"),
			wantResult:  core.ResultBlocked,
		},
		"a Job that has counted a Pod during an interrupted withdrawal is kept, although the Pod is gone": {
			preSync: job,
			given:   steps{failsTemporarily(Delete)},
			then: steps{
				jobCreatesPod, newRenderArrives, together(podDisappears, fails("migrate"), apiRecovers), renderIsReverted,
			},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"a Job that counts its deleted Pod before the Job is deleted is still withdrawn": {
			preSync: job,
			then: steps{
				jobCreatesPod, together(justBefore(Delete, func(e *fakeEnvironment) { e.workloadOf("migrate").Started = true }), newRenderArrives),
				disappears("migrate"),
			},
			wantChanges: []string{"start migrate", "delete migrate", "delete migrate"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
		"without permission to delete Pods, only the Job is deleted": {
			preSync:     job,
			given:       steps{podsMayNotBeDeleted},
			then:        steps{jobCreatesPod, newRenderArrives, wait},
			wantChanges: []string{"start migrate", "delete migrate"},
			wantPending: []string{"migrate"},
			wantResult:  core.ResultRunning,
		},
	})
}

func TestHasRunInRuntime(t *testing.T) {
	terminated := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: 137}}
	}
	for name, test := range map[string]struct {
		container corev1.ContainerStatus
		want      bool
	}{
		"waiting":                   {corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}}, false},
		"running":                   {corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}, true},
		"killed":                    {corev1.ContainerStatus{State: terminated("Error")}, true},
		"deleted before it started": {corev1.ContainerStatus{State: terminated("ContainerStatusUnknown")}, false},
		"lost while it was running": {corev1.ContainerStatus{LastTerminationState: terminated("ContainerStatusUnknown")}, true},
		"restarted":                 {corev1.ContainerStatus{RestartCount: 1}, true},
	} {
		assert.Equal(t, test.want, hasRunInRuntime(test.container), name)
		if test.want {
			pending := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: []corev1.ContainerStatus{test.container}}}
			assert.True(t, HasStarted(pending), "a Pod must not be withdrawn if its init container is %s", name)
		}
	}
}
