package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestEachHelmHookEventRunsInItsPhase(t *testing.T) {
	a := newApp(t)
	var hooks string
	for _, event := range []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test"} {
		hooks += job(event, helm(event))
	}
	finishHook := func(phase core.HookPhase, event, version string) {
		t.Helper()
		a.assertRunning(phase, "job/"+event)
		assert.Equal(t, version, a.ConfigMapValue("version"), "during "+event)
		a.FinishHookPod(phase, "job/"+event, 0)
	}

	a.install(hooks, version("install {{ .Release.IsInstall }}"))
	finishHook(preSync, "pre-install", "")
	finishHook(postSync, "post-install", "install true")
	assert.Equal(t, core.SyncInstall, a.AwaitReady(1).Status.LastSuccessful.Kind)

	a.upgrade(hooks, version("upgrade {{ .Release.IsUpgrade }}"))
	finishHook(preSync, "pre-upgrade", "install true")
	finishHook(postSync, "post-upgrade", "upgrade true")
	assert.Equal(t, core.SyncUpgrade, a.AwaitReady(2).Status.LastSuccessful.Kind)

	a.Delete()
	finishHook(preDelete, "pre-delete", "upgrade true")
	finishHook(postDelete, "post-delete", "")
	a.AwaitDeleted()
	assert.False(t, a.Exists("test", &batchv1.Job{}))
	assert.Equal(t, map[string]int{
		"job-pre-install": 1, "job-post-install": 1, "job-pre-upgrade": 1, "job-post-upgrade": 1, "job-pre-delete": 1, "job-post-delete": 1,
	}, a.runCounts())
}

// runCounts returns the number of workloads that were created for each hook. A label value cannot contain a slash, so the hook
// "job/migrate" has the label "job-migrate-HASH". The keys of the result are those labels without the hash.
func (a app) runCounts() map[string]int {
	counts := map[string]int{}
	for label, count := range a.Workloads() {
		counts[label[:strings.LastIndex(label, "-")]] = count
	}
	return counts
}

func TestAChartsHookKeepsItsNameAndGetsLabelsAndAHookRun(t *testing.T) {
	a := newApp(t)
	a.install(job("migrate", helm("pre-install")), version("1"))
	hookPod := a.AwaitPod(preSync, "job/migrate")
	run := a.succeed(preSync, "job/migrate")
	release := a.AwaitReady(1)

	assert.Equal(t, core.HookFromChart, run.Source)
	assert.Equal(t, []string{"Job", a.Namespace, "migrate"}, []string{run.Kind, run.ResourceNamespace, run.ResourceName})
	for _, obj := range []client.Object{a.job("migrate"), hookPod} {
		assert.Subset(t, obj.GetLabels(), map[string]string{
			core.LabelManagedBy: "convoy", core.LabelReleaseName: "app", core.LabelReleaseNamespace: a.Namespace,
			core.LabelReleaseUID: string(release.UID), core.LabelHookPhase: "PreSync",
		})
		assert.Regexp(t, `^job-migrate-\w{10}$`, obj.GetLabels()[core.LabelHookName])
		assert.Equal(t, "job/migrate", obj.GetAnnotations()[core.LabelHookName])
	}
	var records core.HookRunList
	require.NoError(t, a.Client.List(t.Context(), &records, client.InNamespace(a.Namespace)))
	require.Len(t, records.Items, 1)
	assert.Equal(t, run.Reference(), records.Items[0].Spec.Run)
	assert.Equal(t, core.HookFromChart, records.Items[0].Spec.Source)
}

func TestAHookWaitsUntilTheJobOfItsPreviousRunIsDeleted(t *testing.T) {
	a := newApp(t)
	a.install(job("migrate", helm("pre-install,pre-upgrade")), version("1"))
	first := a.succeed(preSync, "job/migrate")
	a.AwaitReady(1)
	setFinalizers := func(list string) {
		require.NoError(t, a.Client.Patch(t.Context(), a.job("migrate"), client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": `+list+`}}`))))
	}
	setFinalizers(`["example.com/hold"]`)

	a.Sync()
	a.Eventually("the first Job to be deleted", func() bool { return a.job("migrate").DeletionTimestamp != nil })
	a.AwaitExecutor()
	waiting := a.AwaitState(preSync, "job/migrate", core.HookRunning)
	assert.Contains(t, waiting.Message, "waiting for the earlier Job")
	assert.Empty(t, waiting.ResourceUID)

	setFinalizers("null")
	second := a.succeed(preSync, "job/migrate")
	assert.NotEqual(t, first.ResourceUID, second.ResourceUID)
	assert.Equal(t, "migrate", second.ResourceName)
	a.AwaitReady(2)
}

func TestAJobThatHelmLeftBehindIsReplaced(t *testing.T) {
	a := newApp(t)
	output, err := a.KubectlWithInput(job("migrate", helm("pre-install")), "create", "--filename=-")
	require.NoError(t, err, output)
	leftover := a.job("migrate")

	a.install(job("migrate", helm("pre-install")), version("1"))
	assert.NotEqual(t, leftover.UID, a.succeed(preSync, "job/migrate").ResourceUID)
	a.AwaitReady(1)
}

func TestAFailedHookBlocksUntilItIsRetriedOrSkipped(t *testing.T) {
	a := newApp(t)
	a.install(job("first", helm("pre-install")), pod("second", helm("pre-install")), version("1"))

	failed := a.fail(preSync, "job/first")
	assert.Equal(t, core.FailureFail, failed.FollowUpAction)
	assert.Contains(t, a.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonHookFailed).Message, "job/first")
	a.assertRunning(preSync)
	require.NoError(t, a.RequestHookAction(core.ActionRetry, failed.Reference()))
	assert.Equal(t, int32(2), a.succeed(preSync, "job/first").Attempt)

	failed = a.fail(preSync, "pod/second")
	a.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonHookFailed)
	assert.Empty(t, a.ConfigMapValue("version"))
	require.NoError(t, a.RequestHookAction(core.ActionSkip, failed.Reference()))
	a.AwaitReady(1)
	assert.Equal(t, "1", a.ConfigMapValue("version"))
	assert.Equal(t, map[string]int{"job-first": 2, "pod-second": 1}, a.runCounts())
}

func TestAHookCanBeRetriedAfterItsSyncIsDone(t *testing.T) {
	a := newApp(t)
	a.install(pod("announce", helm("post-install")), version("1"))
	run := a.succeed(postSync, "pod/announce")
	a.AwaitReady(1)

	require.NoError(t, a.RequestHookAction(core.ActionRetry, run.Reference()))
	assert.Equal(t, int32(2), a.succeed(postSync, "pod/announce").Attempt)
}

func TestEverySyncIsAnInstallUntilASyncHasSucceeded(t *testing.T) {
	a := newApp(t)
	hooks := pod("install", helm("post-install")) + pod("upgrade", helm("pre-upgrade,post-upgrade")) + deployment()
	a.install(hooks, version("1"))
	a.fail(postSync, "pod/install")
	assert.Nil(t, a.AwaitExecutor().Status.LastSuccessful)

	a.upgrade(hooks, version("2"))
	a.succeed(postSync, "pod/install")
	assert.Equal(t, core.SyncInstall, a.AwaitReady(2).Status.LastSuccessful.Kind)
	assert.Equal(t, map[string]int{"pod-install": 2}, a.runCounts())
}

func TestAFirstSyncOverAnExistingDeploymentIsAnUpgrade(t *testing.T) {
	a := newApp(t)
	output, err := a.KubectlWithInput(deployment(), "create", "--filename=-")
	require.NoError(t, err, output)

	a.install(pod("install", helm("pre-install")), pod("upgrade", helm("pre-upgrade")), deployment(), version("upgrade {{ .Release.IsUpgrade }}"))
	a.succeed(preSync, "pod/upgrade")
	assert.Equal(t, core.SyncUpgrade, a.AwaitReady(1).Status.LastSuccessful.Kind)
	assert.Equal(t, "upgrade true", a.ConfigMapValue("version"))
	assert.Equal(t, map[string]int{"pod-upgrade": 1}, a.runCounts())
}

func TestHelmHooksRunOneAtATimeByWeightAndName(t *testing.T) {
	a := newApp(t)
	hook := helm("pre-install")
	release := a.release(pod("a", hook, weight(10)), pod("c", hook), job("b", hook), pod("z", hook, weight(-1)), pod("x", hook, weight(9)), version("1"))
	own := harness.Pod("own", "true")
	own.Weight = 5
	release.Lifecycle.PreSync = []core.LifecycleHookSpec{own}
	a.Create(release)

	for _, name := range []string{"pod/z", "job/b", "pod/c", "own", "pod/x", "pod/a"} {
		a.assertRunning(preSync, name)
		a.succeed(preSync, name)
	}
	a.AwaitReady(1)
}

func TestAMutationAppliesToAChartsHook(t *testing.T) {
	a := newApp(t)
	release := a.release(job("a", helm("pre-install"), weight(1)), job("b", helm("pre-install"), weight(2)), version("1"))
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, Target: core.MutationTarget{Kind: "Job", Name: "a"}, WaveStrategy: &core.WaveStrategy{Wave: 3}}}
	a.Create(release)

	a.assertRunning(preSync, "job/b")
	a.succeed(preSync, "job/b")
	assert.Equal(t, int32(3), a.succeed(preSync, "job/a").Weight)
	assert.Equal(t, "3", a.job("a").Annotations[core.AnnotationSyncWave])
}

func TestHooksAreNeverInTheInventory(t *testing.T) {
	a := newApp(t)
	a.install(job("migrate", helm("pre-install")), harness.ConfigMap("hook-config", "1", helm("pre-install")), harness.ConfigMap("ordinary", "1"), version("1"))
	a.succeed(preSync, "job/migrate")
	assert.Equal(t, int32(2), a.AwaitReady(1).Status.Objects.Total)

	a.upgrade(version("2"))
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("ordinary"))
	a.Delete()
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("version"))
	assert.Equal(t, "1", a.ConfigMapValue("hook-config"))
	assert.Nil(t, a.job("migrate").DeletionTimestamp)
}

func TestHelmTestsAndSkipHooksAreNeverApplied(t *testing.T) {
	a := newApp(t)
	a.install(version("1"), pod("check", helm("test")), pod("old-check", helm("test-success")), harness.ConfigMap("skipped", "1", argo("Skip")),
		object("absent.example.com/v1", "Probe", "check", "", helm("test")))

	release := a.AwaitReady(1)
	var pods corev1.PodList
	require.NoError(t, a.Client.List(t.Context(), &pods, client.InNamespace(a.Namespace)))
	assert.Empty(t, pods.Items)
	assert.Empty(t, a.ConfigMapValue("skipped"))
	assert.Equal(t, int32(1), release.Status.Objects.Total)
	assert.Zero(t, harness.Condition(release, core.ConditionLifecycleSucceeded))
}

func TestAFailedDeleteHookBlocksTheDeletionUntilItIsRetriedOrSkipped(t *testing.T) {
	a := newApp(t)
	a.install(pod("backup", helm("pre-delete")), jobWith("sweep", "serviceAccountName: sweeper", helm("post-delete")), serviceAccount("sweeper"), version("1"))
	a.AwaitReady(1)

	a.Delete()
	failed := a.fail(preDelete, "pod/backup")
	a.AwaitReason(core.ConditionLifecycleSucceeded, core.ReasonHookFailed)
	assert.Equal(t, "1", a.ConfigMapValue("version"))
	require.NoError(t, a.RequestHookAction(core.ActionRetry, failed.Reference()))
	a.FinishHookPod(preDelete, "pod/backup", 0)

	failed = a.fail(postDelete, "job/sweep")
	assert.Empty(t, a.ConfigMapValue("version"))
	assert.True(t, a.Exists("sweeper", &corev1.ServiceAccount{}))
	require.NoError(t, a.RequestHookAction(core.ActionSkip, failed.Reference()))
	a.AwaitDeleted()
	assert.False(t, a.Exists("sweeper", &corev1.ServiceAccount{}))
}

func TestTheDeleteHooksComeFromTheDeployedRender(t *testing.T) {
	a := newApp(t)
	a.install(pod("old", helm("pre-delete")), version("1"))
	a.AwaitReady(1)
	a.upgrade(pod("gate", helm("pre-upgrade")), pod("new", helm("pre-delete")), version("2"))
	a.fail(preSync, "pod/gate")

	a.Delete()
	a.FinishHookPod(preDelete, "pod/old", 0)
	a.AwaitDeleted()
	assert.Equal(t, map[string]int{"pod-gate": 1, "pod-old": 1}, a.runCounts())
}
