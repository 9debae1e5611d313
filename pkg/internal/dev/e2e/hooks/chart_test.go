package hooks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func jobManifest(name, annotations, jobFields, podFields string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {%s}}, spec: {%s backoffLimit: 0,\n"+
		"  template: {spec: {%s restartPolicy: Never, containers: [{name: main, image: app}]}}}}\n", name, annotations, jobFields, podFields)
}

// awaitPodOf waits for a pending Pod of a Job. Unlike App.AwaitPod, it works for a Job that has no run in the Release's status.
func awaitPodOf(app *harness.App, job string) (pod *corev1.Pod) {
	app.Eventually("a Pod of "+job, func() bool {
		var pods corev1.PodList
		require.NoError(app.T, app.Client.List(app.T.Context(), &pods, client.InNamespace(app.Namespace),
			client.MatchingLabels{batchv1.JobNameLabel: job}, client.MatchingFields{"status.phase": "Pending"}))
		if len(pods.Items) > 0 {
			pod = &pods.Items[0]
		}
		return pod != nil
	})
	return pod
}

func complete(app *harness.App, pod *corev1.Pod) {
	app.SetPodStatus(pod, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
}

func TestTheTTLOfAJobInAWaveIsSetOnlyAfterAllWavesHaveFinished(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/jobs.yaml": jobManifest("seed", "argocd.argoproj.io/hook: Sync", "ttlSecondsAfterFinished: 0,", "") +
		jobManifest("plain", "", "ttlSecondsAfterFinished: 0,", "")})
	app.Create(app.NewRelease(hooks{}))
	seed := awaitPodOf(app, "seed")
	complete(app, awaitPodOf(app, "plain"))
	var plain batchv1.Job
	app.Eventually("the Job to complete", func() bool { return app.Exists("plain", &plain) && plain.Status.CompletionTime != nil })
	assert.Nil(t, plain.Spec.TTLSecondsAfterFinished)

	complete(app, seed)
	app.Eventually("both Jobs to be deleted after their TTL", func() bool { return !app.Exists("seed", &batchv1.Job{}) && !app.Exists("plain", &batchv1.Job{}) })
	app.AwaitReady(1)
}

func TestANewRenderWaitsForARunningSyncHook(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/job.yaml": jobManifest("seed", "argocd.argoproj.io/hook: Sync", "", "")})
	app.Create(app.NewRelease(hooks{}))
	running := awaitPodOf(app, "seed")
	running.Status.Phase, running.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	require.NoError(t, app.Client.Status().Update(t.Context(), running))
	var first batchv1.Job
	app.Eventually("the Job to count its Pod as ready", func() bool {
		return app.Exists("seed", &first) && first.Status.Ready != nil && *first.Status.Ready == 1
	})

	commit(app, "v2")
	assert.Contains(t, app.AwaitReason(core.ConditionApplied, core.ReasonWaitingForHook).Message, "sync 2 is waiting because the Sync hook Job")
	complete(app, running)
	next := awaitPodOf(app, "seed")
	assert.False(t, metav1.IsControlledBy(next, &first))
	complete(app, next)
	app.AwaitReady(2)
}

func TestRevertingToTheFirstCommitIsNotAnInstall(t *testing.T) {
	app := newApp(t)
	chart := func(value string) harness.Files {
		return harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/all.yaml": harness.ConfigMap("config", value+" install={{ .Release.IsInstall }}")}
	}
	release := app.NewRelease(hooks{})
	release.Spec.Content = harness.Chart()
	for i, value := range []string{"A", "B", "A"} {
		if app.Commit(chart(value)); i == 0 {
			app.Create(release)
		}
		app.AwaitReady(int64(i + 1))
		assert.Equal(t, fmt.Sprint(value, " install=", i == 0), app.ConfigMapValue("config"))
	}
}

func TestTheDeleteHooksComeFromTheLastAppliedRender(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/hook.yaml": jobManifest("backup", "helm.sh/hook: pre-delete", "", "")})
	app.Create(app.NewRelease(hooks{PreSync: list{pod("migrate", gate, when("sync.number == 2"))}, PostSync: list{pod("smoke", gate)}}))
	fail(app, postSync, "smoke")
	app.Commit(harness.Files{"app/hook.yaml": ""})
	fail(app, preSync, "migrate")

	app.Delete()
	app.StartHookPod(preDelete, "job/backup")
	assert.Equal(t, "v1", app.ConfigMapValue("config"))
}

func TestAnOldHooksJobIsDeletedWithItsPVCEvenIfTheReleaseHasNoHooksLeft(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/all.yaml": dataPVC + "\n" +
		jobManifest("init", "helm.sh/hook: pre-install", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],")})
	app.Create(app.NewRelease(hooks{}))
	bindToNode(app, app.AwaitPod(preSync, "job/init"))
	succeed(app, preSync, "job/init")
	app.Await("the install to succeed", func(release *core.Release) bool { return release.Status.LastSuccessful != nil })
	commit(app, "v2")
	app.Await("the upgrade to succeed", func(release *core.Release) bool { return release.Status.LastSuccessful.Number == 2 })
	assert.Empty(t, app.AwaitExecutor().Status.Lifecycle)

	app.MustKubectl("patch", "pvc", "data", "--type=json", `--patch=[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/mounted"}]`)
	app.Delete()
	app.Eventually("the Job to be deleted", func() bool { return !app.Exists("init", &batchv1.Job{}) })
}

func TestAHooksDeletePolicyNeverDeletesANamespaceOrSomeoneElsesPVC(t *testing.T) {
	app := newApp(t)
	_, err := app.KubectlWithInput(dataPVC, "create", "--filename=-")
	require.NoError(t, err)
	const asHook = "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded', helm.sh/hook-weight: '%d'}"
	app.Commit(harness.Files{"app/hooks.yaml": fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, "+asHook+"}}\n---\n"+
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, "+asHook+"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}",
		app.Namespace, 0, 1)})
	app.Create(app.NewRelease(hooks{}))
	failed := app.AwaitState(preSync, "persistentvolumeclaim/data", core.HookFailed)
	assert.Contains(t, failed.Message, "already exists and is not a hook")
	require.NoError(t, app.RequestHookAction(core.ActionSkip, failed.Reference()))
	app.AwaitReady(1)

	var namespace corev1.Namespace
	var kept corev1.PersistentVolumeClaim
	require.True(t, app.Exists(app.Namespace, &namespace) && app.Exists("data", &kept))
	assert.Nil(t, namespace.DeletionTimestamp)
	assert.Nil(t, kept.DeletionTimestamp)
}

func TestAReleaseThatRendersItsOwnNamespaceDeletesItLast(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: " + app.Namespace + "}}"})
	release := app.NewRelease(hooks{PostDelete: list{pod("notify", gate)}})
	release.Spec.SyncPolicy.Prune.IncludeNamespaces = true
	app.Create(release)
	app.AwaitReady(1)
	app.Delete()
	app.FinishHookPod(postDelete, "notify", 0)
	app.Eventually("the Namespace to be deleted", func() bool { return !app.Exists(app.Namespace, &corev1.Namespace{}) })
}
