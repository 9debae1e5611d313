package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestARepeatedCreateOfAJobsPodStartsNoSecondPod(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate)}})
	first := app.StartHookPod(preSync, "migrate")
	var owner batchv1.Job
	require.True(t, app.Exists(first.OwnerReferences[0].Name, &owner))

	// The Job controller creates a second Pod like this if the response to its first create request was lost. The finalizer keeps
	// the Pod, so that the test can read it.
	second := &corev1.Pod{ObjectMeta: owner.Spec.Template.ObjectMeta, Spec: owner.Spec.Template.Spec}
	second.Name, second.OwnerReferences, second.Finalizers = "repeated", first.OwnerReferences, []string{"example.com/hold"}
	app.Create(second)
	app.AwaitExecutor()
	require.True(t, app.Exists(second.Name, second))
	require.NotEmpty(t, second.Spec.SchedulingGates)

	app.MustKubectl("patch", "pod", second.Name, `--patch={"metadata": {"finalizers": null}}`, "--type=merge")
	succeed(app, preSync, "migrate")
	app.AwaitReady(1)
	assert.Equal(t, ptr.To[int32](1), hookRunsByAttempt(app)[1].Pods)
}

func TestAJobThatIsSuspendedAndResumedStartsNoSecondPod(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate)}})
	first := app.StartHookPod(preSync, "migrate")
	name := first.OwnerReferences[0].Name
	app.MustKubectl("patch", "job", name, `--patch={"spec": {"suspend": true}}`)
	app.Eventually("the Job controller to delete the Pod", func() bool { return !app.Exists(first.Name, &corev1.Pod{}) })
	app.MustKubectl("patch", "job", name, `--patch={"spec": {"suspend": false}}`)

	app.AwaitState(preSync, "migrate", core.HookFailed)
	app.AwaitExecutor()
	var pods corev1.PodList
	require.NoError(t, app.Client.List(t.Context(), &pods, client.InNamespace(app.Namespace)))
	for _, pod := range pods.Items {
		assert.NotEmpty(t, pod.Spec.SchedulingGates, pod.Name)
	}
	assert.Empty(t, app.ConfigMapValue("config"))
}

func TestTheHookRunOfAJobWithRetriesCountsItsPods(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate, func(hook *core.LifecycleHookSpec) { hook.JobTemplate.Spec.BackoffLimit = ptr.To[int32](1) })}})
	app.FinishHookPod(preSync, "migrate", 1)
	succeed(app, preSync, "migrate")
	assert.Equal(t, ptr.To[int32](2), hookRunsByAttempt(app)[1].Pods)
}
