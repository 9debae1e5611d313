package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhichJobsAskForOnePod(t *testing.T) {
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
		assert.Equal(t, want, asksForOnePod(&job), spec)
	}
}

func TestOnlyOneOfAJobsPodsIsStarted(t *testing.T) {
	w := newWorld(t)
	job := w.startJob()
	first, repeated := w.addPod(job), w.addPod(job)
	assert.Equal(t, first.UID, w.reconcile().PodUID)
	late := w.addPod(job)
	w.reconcile()
	assert.Equal(t, []bool{false, true, true}, []bool{first.Held, repeated.Held, late.Held})
}

func TestAPodThatMayHaveRunIsNotReplaced(t *testing.T) {
	w := newWorld(t)
	job := w.startJob()
	first := w.addPod(job)
	w.reconcile()
	w.remove(first.UID)
	replacement := w.addPod(job)

	run := w.reconcile()
	assert.Equal(t, core.HookFailed, run.State)
	assert.Contains(t, run.Message, "may have run")
	assert.True(t, replacement.Held)
	assert.True(t, job.Stopped, "the Job would wait for its gated Pod for ever")
}

func TestAPodThatIsDeletedWithItsGateIsReplaced(t *testing.T) {
	w := newWorld(t)
	job := w.startJob()
	first := w.addPod(job)
	// The executor has stored the Pod's UID, and crashed before it could remove the gate.
	w.release.Status.Lifecycle.PreSync[0].PodUID, first.Deleting = first.UID, true
	replacement := w.addPod(job)

	assert.Equal(t, replacement.UID, w.reconcile().PodUID)
	assert.Equal(t, []bool{true, false}, []bool{first.Held, replacement.Held})
}

func TestAGatedJobStillReachesTheNodeThatItNames(t *testing.T) {
	var job unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {nodeName: db-1}}}}"), &job))
	var gated batchv1.Job
	require.True(t, readBody(WithGatedPods(&job), &gated))

	pod := gated.Spec.Template.Spec
	assert.Empty(t, pod.NodeName)
	assert.Equal(t, []string{"db-1"}, pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}, pod.Tolerations)
}
