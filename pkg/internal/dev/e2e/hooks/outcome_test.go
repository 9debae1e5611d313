package hooks

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func awaitMessage(app *harness.App, name, part string) protocol.Run {
	app.T.Helper()
	return app.AwaitRun(preSync, name, "to have a message that contains "+part, func(run protocol.Run) bool { return strings.Contains(run.Message, part) })
}

// bindToNode assigns a Pod to a new Node. When such a Pod is deleted, it stays terminating until the test stops its containers.
func bindToNode(app *harness.App, pod *corev1.Pod) {
	emptyLogs := func(http.ResponseWriter, *http.Request) {}
	app.Bind(pod, addNode(app, emptyLogs).Name)
}

func TestTheSyncWaitsUntilATimedOutHookHasStopped(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("slow"), job("slow-job")}})
	bindToNode(app, app.AwaitPod(preSync, "slow"))
	bindToNode(app, app.AwaitPod(preSync, "slow-job"))
	slow, jobPod := app.StartHookPod(preSync, "slow"), app.StartHookPod(preSync, "slow-job")
	app.EditHooks(func(all *hooks) {
		for i := range all.PreSync {
			all.PreSync[i].Timeout = &metav1.Duration{Duration: time.Millisecond}
		}
	})
	for name, running := range map[string]*corev1.Pod{"slow": slow, "slow-job": jobPod} {
		app.Eventually("the hook's Pod to be terminating", func() bool { return app.Exists(running.Name, running) && running.DeletionTimestamp != nil })
		app.AwaitExecutor()
		assert.Equal(t, core.StopTimeout, app.AwaitState(preSync, name, core.HookRunning).Stopping)
		assert.Empty(t, app.ConfigMapValue("config"))

		// The hook has timed out even if its container exits with code 0 while it is being stopped.
		app.SetPodStatus(running, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
		assert.Contains(t, app.AwaitState(preSync, name, core.HookTimedOut).Message, "did not finish within its timeout of 1ms")
	}
	assert.True(t, app.Exists(jobPod.Labels[batchv1.JobNameLabel], &batchv1.Job{}), "the Job is kept for debugging")
	assert.Equal(t, "Failed:PreSync", lifecycleColumn(app.AwaitReady(1)))
}

func TestADeletedWorkloadFailsItsRunAndIsNotCreatedAgain(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate)}})
	running := app.StartHookPod(preSync, "migrate")
	app.MustKubectl("delete", "job", running.Labels[batchv1.JobNameLabel], "--cascade=orphan", "--wait=false")
	assert.Equal(t, core.HookRunning, awaitMessage(app, "migrate", "was deleted; waiting for its Pods to terminate").State)

	require.NoError(t, app.Client.Delete(t.Context(), running))
	assert.Contains(t, app.AwaitState(preSync, "migrate", core.HookFailed).Message, "was deleted before convoy read its result")
	app.AwaitExecutor()
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
}

func TestTheTTLOfAHooksJobIsSetOnlyAfterTheResultIsStored(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate, func(hook *core.LifecycleHookSpec) { hook.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(0)) })}})
	name := app.StartHookPod(preSync, "migrate").Labels[batchv1.JobNameLabel]
	var created batchv1.Job
	require.True(t, app.Exists(name, &created))
	assert.Nil(t, created.Spec.TTLSecondsAfterFinished)

	succeed(app, preSync, "migrate")
	app.Eventually("the Job to be deleted after its TTL", func() bool { return !app.Exists(name, &batchv1.Job{}) })
	assert.Equal(t, core.HookSucceeded, app.AwaitExecutor().Status.Lifecycle.PreSync[0].State)
}

func TestAWorkloadThatTheAPIServerRejectsFailsItsRun(t *testing.T) {
	invalid, forbidden := job("invalid"), pod("forbidden")
	invalid.JobTemplate.Spec.Template.Spec.Containers[0].Name = "Not_A_Name"
	forbidden.PodTemplate.Spec.ServiceAccountName = "absent"
	app := deploy(t, hooks{PreSync: list{invalid, forbidden}})
	assert.Contains(t, app.AwaitState(preSync, "invalid", core.HookFailed).Message, `Invalid value: "Not_A_Name"`)
	assert.Contains(t, app.AwaitState(preSync, "forbidden", core.HookFailed).Message, `serviceaccount "absent" not found`)
	app.AwaitReady(1)
}

func TestAHookFailsAtOnceInATerminatingNamespaceAndOnlyAGateBlocks(t *testing.T) {
	app := deploy(t, hooks{PreDelete: list{job("backup", gate)}, PostDelete: list{pod("notify")}})
	app.AwaitReady(1)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: app.Namespace}}
	require.NoError(t, app.Client.Delete(t.Context(), namespace))
	run := app.AwaitState(preDelete, "backup", core.HookFailed)
	assert.Contains(t, run.Message, "its namespace is being deleted")
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)

	require.NoError(t, app.RequestHookAction(core.ActionSkip, run.Reference()))
	app.AwaitDeleted()
}

// awaitPodsRejected waits until admission rejects Pods with the given message. Admission reads from caches, so a new quota or
// policy does not take effect at once.
func awaitPodsRejected(app *harness.App, message string) {
	app.T.Helper()
	app.Eventually("admission to reject Pods with "+message, func() bool {
		probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "probe"}, Spec: pod("probe").PodTemplate.Spec}
		err := app.Client.Create(app.T.Context(), probe, client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), message)
	})
}

func TestAHookThatCannotStartReportsTheCause(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before, after func(*harness.App)
		want          string
	}{
		"no node": {want: "the hook's Pod has not been scheduled to a node yet"},
		"quota": {want: "exceeded quota", before: func(app *harness.App) {
			quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}}}
			app.Create(quota)
			awaitPodsRejected(app, "exceeded quota")
		}},
		"admission": {want: "violates PodSecurity", before: func(app *harness.App) {
			app.MustKubectl("label", "namespace", app.Namespace, "pod-security.kubernetes.io/enforce=restricted")
			awaitPodsRejected(app, "violates PodSecurity")
		}},
		"an injected sidecar": {want: "the injected container proxy keeps the Pod running", after: func(app *harness.App) {
			running := app.AwaitPod(preSync, "migrate")
			running.Status.Phase, running.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{
				{Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}},
				{Name: "proxy", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}
			require.NoError(app.T, app.Client.Status().Update(app.T.Context(), running))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			app := newApp(t)
			if test.before != nil {
				test.before(app)
			}
			app.Create(app.NewRelease(hooks{PreSync: list{job("migrate")}}))
			if test.after != nil {
				test.after(app)
			}
			assert.Equal(t, core.HookRunning, awaitMessage(app, "migrate", test.want).State)
			app.Await("the Ready condition to report the same cause", func(release *core.Release) bool {
				return strings.Contains(harness.Condition(release, core.ConditionReady).Message, test.want)
			})
		})
	}
}

const dataPVC = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}"

func TestAFinishedWorkloadIsDeletedWithThePVCThatItMounts(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/pvc.yaml": dataPVC})
	migrate := job("migrate", when("sync.number == 1"))
	migrate.JobTemplate.Spec.Template.Spec.Volumes = []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
	}}
	app.Create(app.NewRelease(hooks{PreSync: list{migrate}}))
	run := succeed(app, preSync, "migrate")
	app.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	// Without a node, the PVC does not count as in use. This finalizer keeps the PVC terminating, as a mount would.
	app.MustKubectl("patch", "pvc", "data", "--type=json", `--patch=[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/mounted"}]`)
	assert.True(t, app.Exists(run.ResourceName, &batchv1.Job{}))

	app.Commit(harness.Files{"app/pvc.yaml": ""})
	app.Eventually("the Job to be deleted", func() bool { return !app.Exists(run.ResourceName, &batchv1.Job{}) })
}

// The name of a hook's Job is predictable, so a user who can edit Releases can render a copy of the Job before the hook runs.
func TestACopyOfAHooksJobIsNeverAdopted(t *testing.T) {
	t.Parallel()
	for name, suspended := range map[string]bool{"a suspended copy is replaced": true, "a copy that has started fails the hook": false} {
		t.Run(name, func(t *testing.T) {
			app := deploy(t, hooks{})
			release := app.AwaitReady(1)
			release.Lifecycle = hooks{PostSync: list{job("smoke", gate)}}
			scope := hook.NewScope(release, &core.Cluster{}, &revision.Content{})
			copied, err := scope.Build(scope.Hooks(postSync)[0], 1)
			require.NoError(t, err)
			// Without its labels, the executor does not see the copy, and so does not delete it before the hook is added.
			copied.SetLabels(nil)
			copied.Object["spec"].(map[string]any)["suspend"] = suspended
			manifest, err := yaml.Marshal(copied.Object)
			require.NoError(t, err)
			// A second Release renders the copy, because changing the first Release's render would change the name of the hook's Job.
			app.Commit(harness.Files{"copy/job.yaml": string(manifest)})
			otherApp := app.Named("other")
			other := otherApp.NewRelease(hooks{})
			other.Spec.Content.Manifests.Paths, other.Spec.DeletionPolicy.KeepWorkloads = []string{"copy"}, true
			otherApp.Create(other)
			otherApp.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
			app.MustKubectl("label", "job", copied.GetName(), core.LabelOwnerUID+"-")
			var existing batchv1.Job
			require.True(t, app.Exists(copied.GetName(), &existing))

			app.EditHooks(func(all *hooks) { *all = release.Lifecycle })
			if suspended {
				run := awaitAttempt(app, postSync, "smoke", 1, 1)
				assert.Equal(t, existing.Name, run.ResourceName)
				assert.NotEqual(t, existing.UID, run.ResourceUID)
			} else {
				assert.Contains(t, app.AwaitState(postSync, "smoke", core.HookFailed).Message, "already exists and was not created for this run")
			}
		})
	}
}
