package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestArgoCDHooksInPlainManifestsRunInEverySync(t *testing.T) {
	a := newApp(t)
	hooks := pod("before", argo("PreSync")) + pod("after", argo("PostSync")) + pod("alarm", argo("SyncFail")) +
		pod("backup", argo("PreDelete")) + pod("sweep", argo("PostDelete"))
	finishHook := func(phase core.HookPhase, name, version string) {
		t.Helper()
		a.assertRunning(phase, name)
		assert.Equal(t, version, a.ConfigMapValue("version"), "during "+name)
		a.FinishHookPod(phase, name, 0)
	}

	a.Commit(harness.Files{"app/all.yaml": hooks + version("1")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	finishHook(preSync, "pod/before", "")
	finishHook(postSync, "pod/after", "1")
	a.AwaitReady(1)

	a.Commit(harness.Files{"app/all.yaml": hooks + version("2")})
	finishHook(preSync, "pod/before", "1")
	finishHook(postSync, "pod/after", "2")
	a.AwaitReady(2)

	a.Delete()
	finishHook(preDelete, "pod/backup", "2")
	finishHook(postDelete, "pod/sweep", "")
	a.AwaitDeleted()
	assert.Equal(t, map[string]int{"pod-before": 2, "pod-after": 2, "pod-backup": 1, "pod-sweep": 1}, a.runCounts())
}

func TestAHookWithAGenerateNameGetsANewNameForEachRun(t *testing.T) {
	a := newApp(t)
	a.install(job("migrate-", argo("PreSync")), version("1"))
	first := a.succeed(preSync, "job/migrate")
	a.AwaitReady(1)
	a.Sync()
	second := a.succeed(preSync, "job/migrate")

	assert.Regexp(t, `^migrate-\w{10}$`, first.ResourceName)
	assert.Regexp(t, `^migrate-\w{10}$`, second.ResourceName)
	assert.NotEqual(t, first.ResourceName, second.ResourceName)
	assert.Equal(t, second.ResourceUID, a.job(second.ResourceName).UID)
}

func TestArgoCDHooksOfOneWaveRunTogether(t *testing.T) {
	a := newApp(t)
	a.install(pod("a", argo("PreSync"), wave(1)), pod("b", argo("PreSync")), job("c", argo("PreSync")))

	a.assertRunning(preSync, "pod/b", "job/c")
	a.succeed(preSync, "job/c")
	a.assertRunning(preSync, "pod/b")
	a.succeed(preSync, "pod/b")
	a.assertRunning(preSync, "pod/a")
}

func TestAPodIsCreatedAfterAServiceAccountOfTheSameWave(t *testing.T) {
	a := newApp(t)
	a.install(object("v1", "Pod", "migrate", "spec: {serviceAccountName: runner, "+podSpec+"}", argo("PreSync")), serviceAccount("runner", argo("PreSync")))

	run := a.AwaitRun(preSync, "pod/migrate", "to be created or rejected", func(run protocol.Run) bool { return run.ResourceUID != "" || run.Finished() })
	require.Equal(t, core.HookRunning, run.State, run.Message)
	a.succeed(preSync, "pod/migrate")
	a.AwaitReady(1)
}

func TestAnArgoCDPostSyncHookWaitsForHealth(t *testing.T) {
	a := newApp(t)
	a.install(pod("smoke", argo("PostSync")), pod("server"))
	a.Await("postSync to open", func(release *core.Release) bool { return protocol.IsOpen(release, postSync) })
	a.assertRunning(postSync)

	var server corev1.Pod
	require.True(t, a.Exists("server", &server))
	a.exitPod(&server, 0)
	a.succeed(postSync, "pod/smoke")
	a.AwaitReady(1)
}

func (a app) exitPod(pod *corev1.Pod, code int32) {
	phase := corev1.PodSucceeded
	if code != 0 {
		phase = corev1.PodFailed
	}
	a.SetPodStatus(pod, phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}})
}

// awaitSyncHook waits for a pending Pod of a Sync hook, and returns the Pod and a reference to its Job.
func (a app) awaitSyncHook() (pod *corev1.Pod, job metav1.OwnerReference) {
	a.T.Helper()
	a.Eventually("a Sync hook's Pod", func() bool {
		var pods corev1.PodList
		require.NoError(a.T, a.Client.List(a.T.Context(), &pods, client.InNamespace(a.Namespace), client.HasLabels{batchv1.JobNameLabel},
			client.MatchingFields{"status.phase": string(corev1.PodPending)}))
		if len(pods.Items) > 0 {
			pod = &pods.Items[0]
		}
		return pod != nil
	})
	return pod, pod.OwnerReferences[0]
}

func TestASyncHookIsRecreatedInItsWaveOfEachSync(t *testing.T) {
	for _, name := range []string{"seed", "seed-"} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.install(version("1"), job(name, argo("Sync"), wave(1)), harness.ConfigMap("later", "1", wave(2)))
			hookPod, first := a.awaitSyncHook()
			a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForWave)
			assert.Equal(t, []string{"1", ""}, []string{a.ConfigMapValue("version"), a.ConfigMapValue("later")})
			a.exitPod(hookPod, 0)
			a.AwaitReady(1)
			assert.Equal(t, "1", a.ConfigMapValue("later"))

			a.Sync()
			hookPod, second := a.awaitSyncHook()
			assert.NotEqual(t, first.UID, second.UID)
			assert.Equal(t, name == "seed", first.Name == second.Name)
			a.exitPod(hookPod, 0)
			a.AwaitReady(2)
		})
	}
}

func TestASyncHookWithThePolicyHookSucceededIsDeletedAfterItSucceeds(t *testing.T) {
	a := newApp(t)
	a.install(version("1"), job("seed", argo("Sync"), "argocd.argoproj.io/hook-delete-policy: HookSucceeded"))
	hookPod, _ := a.awaitSyncHook()
	a.exitPod(hookPod, 0)

	a.AwaitReady(1)
	assert.False(t, a.Exists("seed", &batchv1.Job{}))
}

func TestAFailedSyncHookFailsTheSyncAndOpensSyncFail(t *testing.T) {
	a := newApp(t)
	a.install(job("seed", argo("Sync")), version("1", wave(1)), pod("alarm", argo("SyncFail")))
	hookPod, _ := a.awaitSyncHook()
	a.exitPod(hookPod, 1)

	assert.Equal(t, core.HookFromChart, a.succeed(core.PhaseSyncFailed, "pod/alarm").Source)
	assert.Contains(t, a.Release().Status.LastAttempted.Failure.Message, "Job "+a.Namespace+"/seed")
	assert.Empty(t, a.ConfigMapValue("version"))
}
