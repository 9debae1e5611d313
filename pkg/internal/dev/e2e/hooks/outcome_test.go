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
	return app.AwaitRun(preSync, name, "to say "+part, func(run protocol.Run) bool { return strings.Contains(run.Message, part) })
}

// bind gives a Pod a node, so that once it is deleted it stays until the test, as the kubelet, ends it.
func bind(app *harness.App, pod *corev1.Pod) {
	emptyLogs := func(http.ResponseWriter, *http.Request) {}
	app.Bind(pod, addNode(app, emptyLogs).Name)
}

func TestATimedOutHookHasEndedBeforeAnythingLaterBegins(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("slow"), job("slow-job")}})
	bind(app, app.AwaitPod(preSync, "slow"))
	bind(app, app.AwaitPod(preSync, "slow-job"))
	slow, ofJob := app.Begin(preSync, "slow"), app.Begin(preSync, "slow-job")
	app.EditHooks(func(all *hooks) {
		for i := range all.PreSync {
			all.PreSync[i].Timeout = &metav1.Duration{Duration: time.Millisecond}
		}
	})
	for name, running := range map[string]*corev1.Pod{"slow": slow, "slow-job": ofJob} {
		app.Eventually("its Pod to be told to stop", func() bool { return app.Exists(running.Name, running) && running.DeletionTimestamp != nil })
		app.Settle()
		assert.Equal(t, core.StopTimeout, app.AwaitState(preSync, name, core.HookRunning).Stopping)
		assert.Empty(t, app.Value("config"))

		// A container that exits 0 when it is told to stop has still timed out.
		app.SetPodStatus(running, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
		assert.Contains(t, app.AwaitState(preSync, name, core.HookTimedOut).Message, "did not finish within its timeout of 1ms")
	}
	assert.True(t, app.Exists(ofJob.Labels[batchv1.JobNameLabel], &batchv1.Job{}), "the Job stays to be looked at")
	assert.Equal(t, "Failed:PreSync", column(app.AwaitReady(1)))
}

func TestAWorkloadThatVanishesHasFailedAndIsNotCreatedAgain(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate)}})
	running := app.Begin(preSync, "migrate")
	app.MustKubectl("delete", "job", running.Labels[batchv1.JobNameLabel], "--cascade=orphan", "--wait=false")
	assert.Equal(t, core.HookRunning, awaitMessage(app, "migrate", "was deleted; waiting for its Pods to terminate").State)

	require.NoError(t, app.Client.Delete(t.Context(), running))
	assert.Contains(t, app.AwaitState(preSync, "migrate", core.HookFailed).Message, "was deleted before convoy read its result")
	app.Settle()
	assert.Equal(t, counts{"migrate": 1}, app.Workloads())
}

func TestATimeToLiveIsHeldBackUntilTheResultIsStored(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{job("migrate", gate, func(hook *core.LifecycleHookSpec) { hook.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(0)) })}})
	name := app.Begin(preSync, "migrate").Labels[batchv1.JobNameLabel]
	var created batchv1.Job
	require.True(t, app.Exists(name, &created))
	assert.Nil(t, created.Spec.TTLSecondsAfterFinished)

	succeed(app, preSync, "migrate")
	app.Eventually("the Job to expire", func() bool { return !app.Exists(name, &batchv1.Job{}) })
	assert.Equal(t, core.HookSucceeded, app.Settle().Status.Lifecycle.PreSync[0].State)
}

func TestAWorkloadThatTheTargetRefusesHasFailed(t *testing.T) {
	invalid, forbidden := job("invalid"), pod("forbidden")
	invalid.JobTemplate.Spec.Template.Spec.Containers[0].Name = "Not_A_Name"
	forbidden.PodTemplate.Spec.ServiceAccountName = "absent"
	app := deploy(t, hooks{PreSync: list{invalid, forbidden}})
	assert.Contains(t, app.AwaitState(preSync, "invalid", core.HookFailed).Message, `Invalid value: "Not_A_Name"`)
	assert.Contains(t, app.AwaitState(preSync, "forbidden", core.HookFailed).Message, `serviceaccount "absent" not found`)
	app.AwaitReady(1)
}

func TestInATerminatingNamespaceAHookFailsAtOnceAndOnFailureDecides(t *testing.T) {
	app := deploy(t, hooks{PreDelete: list{job("backup", gate)}, PostDelete: list{pod("notify")}})
	app.AwaitReady(1)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: app.Namespace}}
	require.NoError(t, app.Client.Delete(t.Context(), namespace))
	run := app.AwaitState(preDelete, "backup", core.HookFailed)
	assert.Contains(t, run.Message, "its namespace is being deleted")
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)

	require.NoError(t, app.Act(core.ActionSkip, run.Reference()))
	app.AwaitGone()
}

// awaitPodsRefused waits until admission, which reads from caches, knows of a new obstacle.
func awaitPodsRefused(app *harness.App, why string) {
	app.T.Helper()
	app.Eventually("admission to say "+why, func() bool {
		trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "trial"}, Spec: pod("trial").PodTemplate.Spec}
		err := app.Client.Create(app.T.Context(), trial, client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), why)
	})
}

func TestAHookThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before, after func(*harness.App)
		want          string
	}{
		"no node": {want: "the hook's Pod has not been scheduled to a node yet"},
		"quota": {want: "exceeded quota", before: func(app *harness.App) {
			quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}}}
			app.Create(quota)
			awaitPodsRefused(app, "exceeded quota")
		}},
		"admission": {want: "violates PodSecurity", before: func(app *harness.App) {
			app.MustKubectl("label", "namespace", app.Namespace, "pod-security.kubernetes.io/enforce=restricted")
			awaitPodsRefused(app, "violates PodSecurity")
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
			app.Await("Ready to say so too", func(release *core.Release) bool {
				return strings.Contains(harness.Condition(release, core.ConditionReady).Message, test.want)
			})
		})
	}
}

const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}"

func TestAFinishedWorkloadGoesWithTheClaimThatItMounts(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/claim.yaml": claim})
	migrate := job("migrate", when("sync.number == 1"))
	migrate.JobTemplate.Spec.Template.Spec.Volumes = []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
	}}
	app.Create(app.NewRelease(hooks{PreSync: list{migrate}}))
	run := succeed(app, preSync, "migrate")
	app.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	// With no node, nothing else would hold the claim.
	app.MustKubectl("patch", "pvc", "data", "--type=json", `--patch=[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/mounted"}]`)
	assert.True(t, app.Exists(run.ResourceName, &batchv1.Job{}))

	app.Commit(harness.Files{"app/claim.yaml": ""})
	app.Eventually("the Job to go", func() bool { return !app.Exists(run.ResourceName, &batchv1.Job{}) })
}

// An editor of Releases can render a copy of the Job that a hook will create: nothing in its name is secret.
func TestAJobThatOnlyLooksLikeAHooksRunIsNeverTakenForIt(t *testing.T) {
	t.Parallel()
	for name, inert := range map[string]bool{"an inert one is replaced": true, "a started one fails the hook": false} {
		t.Run(name, func(t *testing.T) {
			app := deploy(t, hooks{})
			release := app.AwaitReady(1)
			release.Lifecycle = hooks{PostSync: list{job("smoke", gate)}}
			scope := hook.NewScope(release, &core.Cluster{}, &revision.Content{})
			forged, err := scope.Build(scope.Hooks(postSync)[0], 1)
			require.NoError(t, err)
			// Without the labels that the executor watches, it lasts until the hook is added.
			forged.SetLabels(nil)
			forged.Object["spec"].(map[string]any)["suspend"] = inert
			manifest, err := yaml.Marshal(forged.Object)
			require.NoError(t, err)
			// A second Release renders it, since a change to the first's render would change the name.
			app.Commit(harness.Files{"forged/job.yaml": string(manifest)})
			forger := app.Named("forger")
			other := forger.NewRelease(hooks{})
			other.Spec.Content.Manifests.Paths, other.Spec.DeletionPolicy.KeepWorkloads = []string{"forged"}, true
			forger.Create(other)
			forger.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
			app.MustKubectl("label", "job", forged.GetName(), core.LabelOwnerUID+"-")
			var planted batchv1.Job
			require.True(t, app.Exists(forged.GetName(), &planted))

			app.EditHooks(func(all *hooks) { *all = release.Lifecycle })
			if inert {
				run := awaitAttempt(app, postSync, "smoke", 1, 1)
				assert.Equal(t, planted.Name, run.ResourceName)
				assert.NotEqual(t, planted.UID, run.ResourceUID)
			} else {
				assert.Contains(t, app.AwaitState(postSync, "smoke", core.HookFailed).Message, "already exists and was not created for this run")
			}
		})
	}
}
