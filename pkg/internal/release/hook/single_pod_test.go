package hook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestIsSinglePodJob(t *testing.T) {
	for spec, want := range map[string]bool{
		"backoffLimit: 0": true,
		"backoffLimit: 0, completions: 1, parallelism: 1":                 true,
		"backoffLimit: 0, podFailurePolicy: {rules: [{action: FailJob}]}": true,
		"":                                false,
		"backoffLimit: 1":                 false,
		"backoffLimit: 0, completions: 2": false,
		"backoffLimit: 0, parallelism: 2": false,
		"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore}]}": false,
		"backoffLimit: 0, managedBy: kueue.x-k8s.io/multikueue":          false,
	} {
		var job unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: batch/v1, kind: Job, spec: {"+spec+"}}"), &job))
		assert.Equal(t, want, isSinglePodJob(&job), spec)
	}
}

func TestOnlyOneOfAJobsPodsIsStarted(t *testing.T) {
	env := newEnvironment(t)
	job := env.startJob()
	first, repeated := env.addPod(job), env.addPod(job)
	assert.Equal(t, first.UID, env.reconcile().PodUID)
	late := env.addPod(job)
	env.reconcile()
	assert.Equal(t, []bool{false, true, true}, []bool{first.Held, repeated.Held, late.Held})
}

func TestAPodThatMayHaveRunIsNotReplaced(t *testing.T) {
	env := newEnvironment(t)
	job := env.startJob()
	first := env.addPod(job)
	env.reconcile()
	env.remove(first.UID)
	replacement := env.addPod(job)

	run := env.reconcile()
	assert.Equal(t, core.HookFailed, run.State)
	assert.Contains(t, run.Message, "may have run")
	assert.True(t, replacement.Held)
	assert.True(t, job.Stopped, "otherwise the Job would wait forever for its gated Pod")
}

func TestACompleteJobSucceedsOnlyIfItsPodWasNotDeleted(t *testing.T) {
	exits := func(_ *fakeEnvironment, pod *Workload) { pod.Result = core.HookSucceeded }
	isEvicted := func(_ *fakeEnvironment, pod *Workload) { pod.Result, pod.Deleting = core.HookSucceeded, true }
	isGone := func(e *fakeEnvironment, pod *Workload) { e.remove(pod.UID) }
	for name, test := range map[string]struct {
		podEnds          func(*fakeEnvironment, *Workload)
		podWatchIsBehind bool
		readFails        bool
		want             core.HookState
		wantMessage      string
	}{
		"the Pod has succeeded":                        {podEnds: exits, want: core.HookSucceeded},
		"the Pod has succeeded, which needs no read":   {podEnds: exits, readFails: true, want: core.HookSucceeded},
		"the watch has not reported the success yet":   {podEnds: exits, podWatchIsBehind: true, want: core.HookSucceeded},
		"the Pod is being deleted":                     {podEnds: isEvicted, want: core.HookFailed, wantMessage: "the Pod of Job"},
		"the watch has not reported the deletion yet":  {podEnds: isEvicted, podWatchIsBehind: true, want: core.HookFailed, wantMessage: "the Pod of Job"},
		"the Pod no longer exists":                     {podEnds: isGone, want: core.HookFailed, wantMessage: "the Pod of Job"},
		"the watch is behind, and the read fails, too": {podEnds: exits, podWatchIsBehind: true, readFails: true, want: core.HookRunning, wantMessage: "cannot read Job"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			job := env.startJob()
			pod := env.addPod(job)
			env.reconcile()
			pod.Started, job.Started, job.Result = true, true, core.HookSucceeded
			if test.podWatchIsBehind {
				cacheFreezes(env)
			}
			if test.readFails {
				failsTemporarily(Read)(env)
			}
			test.podEnds(env, pod)

			run := env.reconcile()
			assert.Equal(t, test.want, run.State)
			assert.True(t, strings.HasPrefix(run.Message, test.wantMessage), run.Message)
		})
	}
}

func TestAPodThatIsDeletedWhileGatedIsReplaced(t *testing.T) {
	env := newEnvironment(t)
	job := env.startJob()
	first := env.addPod(job)
	// The executor has stored the Pod's UID, and crashed before it could remove the gate.
	env.release.Status.Lifecycle.PreSync[0].PodUID, first.Deleting = first.UID, true
	replacement := env.addPod(job)

	assert.Equal(t, replacement.UID, env.reconcile().PodUID)
	assert.Equal(t, []bool{true, false}, []bool{first.Held, replacement.Held})
}

func TestWithGatedPodsConvertsNodeNameToAffinity(t *testing.T) {
	var job unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {nodeName: db-1}}}}"), &job))
	var gated batchv1.Job
	require.True(t, decodeSpecAndStatus(WithGatedPods(&job), &gated))

	pod := gated.Spec.Template.Spec
	assert.Empty(t, pod.NodeName)
	assert.Equal(t, []string{"db-1"}, pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}, pod.Tolerations)
}
