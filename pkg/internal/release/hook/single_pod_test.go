package hook

import (
	"testing"
	"time"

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

func TestThePodOfACompleteJobDecidesTheResult(t *testing.T) {
	podOf := func(e *fakeEnvironment) *Workload { return e.find(e.runOf("migrate").PodUID) }
	podSucceeds := func(e *fakeEnvironment) { podOf(e).Result = core.HookSucceeded }
	podIsDeleted := func(e *fakeEnvironment) { podOf(e).Deleting = true }
	podDisappears := func(e *fakeEnvironment) { e.remove(podOf(e).UID) }
	kubeletEvictsPod := func(e *fakeEnvironment) {
		podOf(e).Result, podOf(e).Message = core.HookFailed, "Kubernetes stopped the Pod"
	}
	unreadable := together(podDisappears, isRejected(Read))
	for name, test := range map[string]struct {
		change      step
		want        core.HookState
		wantMessage string
	}{
		"the Pod has succeeded, which needs no read":  {together(podSucceeds, isRejected(Read)), core.HookSucceeded, "^$"},
		"the watch has not reported the success yet":  {together(cacheFreezes, podSucceeds), core.HookSucceeded, "^$"},
		"a skip comes too late":                       {together(cacheFreezes, podSucceeds, skip("migrate", 1)), core.HookSucceeded, "^$"},
		"the Pod is being deleted":                    {together(podIsDeleted, podSucceeds), core.HookFailed, "^the Pod of Job .* was deleted"},
		"the watch has not reported the deletion yet": {together(cacheFreezes, podIsDeleted, podSucceeds), core.HookFailed, "^the Pod of Job .* was deleted"},
		"the Pod no longer exists":                    {podDisappears, core.HookFailed, "^the Pod of Job .* was deleted"},
		"the kubelet has evicted the Pod":             {kubeletEvictsPod, core.HookFailed, "^Kubernetes stopped the Pod"},
		"the Pod cannot be read":                      {unreadable, core.HookRunning, "^cannot read Job .*: forbidden"},
		"the Pod cannot be read until the timeout":    {together(unreadable, elapse(time.Hour)), core.HookTimedOut, "timeout of 1m0s: cannot read Job"},
		"the Pod cannot be read, and a user skips":    {together(unreadable, skip("migrate", 1)), core.HookSkipped, "^at the request of ada"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t, oneMinuteTimeout)
			job := env.startJob()
			pod := env.addPod(job)
			env.reconcile()
			pod.Started, job.Started, job.Result = true, true, core.HookSucceeded
			test.change(env)

			run := env.reconcile()
			assert.Equal(t, test.want, run.State)
			assert.Regexp(t, test.wantMessage, run.Message)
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
