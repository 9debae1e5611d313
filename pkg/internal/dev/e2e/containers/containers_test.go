// Package containers tests hooks and the hook commands of kubectl convoy on a node that runs real containers.
package containers

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
)

type list = []core.LifecycleHookSpec

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=auto")
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return newSerialApp(t)
}

// newSerialApp is for a test that needs the node for itself.
func newSerialApp(t *testing.T) *harness.App {
	if !strings.Contains(sandbox.Output(), "Node: kubelet") {
		t.Skip("This machine cannot run containers:\n" + sandbox.Output())
	}
	app := sandbox.NewApp(t)
	app.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "v1")})
	return app
}

func gate(name, script string) core.LifecycleHookSpec {
	hook := harness.Job(name, script)
	hook.OnFailure, hook.Cleanup = core.FailureFail, core.CleanupOnCompletion
	return hook
}

func hookCommand(app *harness.App, verb string, args ...string) string {
	app.T.Helper()
	return app.MustKubectl(append([]string{"convoy", "release", "hook", verb, app.Name}, args...)...)
}

func awaitLogs(app *harness.App, want string) {
	app.Eventually("the running hook's logs", func() bool {
		logs, _ := app.Kubectl("convoy", "release", "hook", "logs", app.Name)
		return strings.Contains(logs, want)
	})
}

func awaitNoPods(app *harness.App) {
	app.Eventually("the hook's Pods to be cleaned up", func() bool {
		var pods corev1.PodList
		return app.Client.List(app.T.Context(), &pods, client.InNamespace(app.Namespace)) == nil && len(pods.Items) == 0
	})
}

func TestLogsAndTheExitCodeAreAvailableAfterCleanup(t *testing.T) {
	app := newApp(t)
	// The output exceeds the size limit for stored logs. It uses a single stream, so that the lines keep their order. It has few
	// lines, because containerd drops any output that it has not copied shortly after the container exits.
	const script = `exec >&2; printf '%01000d\n' $(seq 40); echo 'column "email" already exists'; exit 3`
	app.Create(app.NewRelease(core.ReleaseLifecycle{PreSync: list{gate("migrate", script)}}))
	app.AwaitState(core.PhasePreSync, "migrate", core.HookFailed)
	awaitNoPods(app)

	logs := hookCommand(app, "logs", "migrate")
	assert.Contains(t, logs, `column "email" already exists`)
	assert.Regexp(t, `preSync +migrate +1 +1 +Failed +3 `, hookCommand(app, "list"))

	var runs core.HookRunList
	require.NoError(t, app.Client.List(t.Context(), &runs, client.InNamespace(app.Namespace)))
	stored, err := compress.Gunzip(runs.Items[0].Spec.Logs)
	require.NoError(t, err)
	assert.Len(t, stored, 32<<10)
}

func TestATimedOutHooksContainerIsStoppedBeforeTheFirstWave(t *testing.T) {
	t.Parallel()
	for _, build := range []func(name, script string) core.LifecycleHookSpec{harness.Job, harness.Pod} {
		// The hook and the wave's Pod share a directory on the node. The hook needs two seconds to stop, and then removes the
		// file "running". The wave's Pod lists the directory.
		slow := build("slow", `trap 'sleep 2; rm /shared/running; exit 0' TERM; touch /shared/running /shared/ran; echo migrating; while :; do sleep 0.1; done`)
		t.Run(string(slow.Type), func(t *testing.T) {
			app := newApp(t)
			var spec *corev1.PodSpec
			if slow.JobTemplate != nil {
				spec = &slow.JobTemplate.Spec.Template.Spec
			} else {
				spec = &slow.PodTemplate.Spec
			}
			directory := "/run/" + app.Namespace
			spec.Volumes = []corev1.Volume{{Name: "shared", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: directory, Type: new(corev1.HostPathDirectoryOrCreate)}}}}
			spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "shared", MountPath: "/shared"}}
			app.Commit(harness.Files{"app/observer.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: observer}, spec: {restartPolicy: Never,
  volumes: [{name: shared, hostPath: {path: ` + directory + `}}],
  containers: [{name: main, image: "` + harness.Image + `", command: [ls, /shared], volumeMounts: [{name: shared, mountPath: /shared}]}]}}`})
			app.Create(app.NewRelease(core.ReleaseLifecycle{PreSync: list{slow}}))
			awaitLogs(app, "migrating")

			app.EditHooks(func(all *core.ReleaseLifecycle) { all.PreSync[0].Timeout = &metav1.Duration{Duration: time.Second} })
			assert.Equal(t, core.HookTimedOut, app.AwaitReady(1).Status.Lifecycle.PreSync[0].State)
			assert.Equal(t, "ran\n", app.MustKubectl("logs", "observer"))
			assert.Contains(t, hookCommand(app, "logs"), "migrating")
		})
	}
}

func TestAnEvictedHookFailsAlthoughItsContainerExitsWithZero(t *testing.T) {
	app := newApp(t)
	migrate := gate("migrate", `trap 'exit 0' TERM; echo migrating; while :; do sleep 0.1; done`)
	migrate.Cleanup = core.CleanupOnSuccess
	app.Create(app.NewRelease(core.ReleaseLifecycle{PreSync: list{migrate}}))
	awaitLogs(app, "migrating")

	var pods corev1.PodList
	require.NoError(t, app.Client.List(t.Context(), &pods, client.InNamespace(app.Namespace)))
	require.Len(t, pods.Items, 1)
	require.NoError(t, app.Client.SubResource("eviction").Create(t.Context(), &pods.Items[0], &policyv1.Eviction{}))

	run := app.AwaitRun(core.PhasePreSync, "migrate", "to finish", protocol.Run.Finished)
	require.Equal(t, core.HookFailed, run.State)
	assert.Contains(t, run.Message, "the Pod of Job")
	assert.Contains(t, app.MustKubectl("get", "job", run.ResourceName), "Complete")
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)
}

func TestRetryAndSkipEachUnblockASyncAndADeletion(t *testing.T) {
	t.Parallel()
	for verb, want := range map[string]string{"retry": `2 +Succeeded`, "skip": `1 +Skipped`} {
		t.Run(verb, func(t *testing.T) {
			app := newApp(t)
			const operator = "hook-operator"
			app.Grant(operator, harness.Rule(core.GroupName, "releases/hookaction", "create"), harness.Rule(core.GroupName, "releases", "get"))
			// Each hook fails until the Release has the label that the hook reads. Adding the label does not count as an edit of the
			// hook's template, so it starts no new attempt.
			script := `test '{{ index .release.labels "%s" }}' = fixed`
			app.Create(app.NewRelease(core.ReleaseLifecycle{
				PreSync:   list{gate("migrate", strings.Replace(script, "%s", "migrate", 1))},
				PreDelete: list{gate("backup", strings.Replace(script, "%s", "backup", 1))},
			}))
			unblock := func(phase core.HookPhase, name string) {
				app.AwaitState(phase, name, core.HookFailed)
				app.MustKubectl("label", "release", app.Name, name+"=fixed")
				app.AwaitExecutor()
				app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)
				hookCommand(app, verb, name, "--as="+operator, "--reason=the database is back")
			}

			unblock(core.PhasePreSync, "migrate")
			app.AwaitReady(1)
			assert.Equal(t, "v1", app.ConfigMapValue("config"))
			app.Delete()
			unblock(core.PhasePreDelete, "backup")
			app.AwaitDeleted()

			listed := hookCommand(app, "list")
			assert.Regexp(t, `migrate +1 +`+want+` .*`+operator, listed)
			assert.Regexp(t, `backup +1 +`+want+` .*`+operator, listed)
			app.AwaitEvent("Hook"+strings.ToUpper(verb[:1])+verb[1:]+"Requested", operator+" asked to "+verb+` preDelete hook "backup": the database is back`)
		})
	}
}

func TestAnInstallsHookUsesTheNamespaceServiceAccountAndSecretFromTheChart(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/config.yaml": "", "app/Chart.yaml": harness.ChartYAML, "app/templates/all.yaml": `
apiVersion: v1
kind: Namespace
metadata: {name: "{{ .Release.Namespace }}"}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: migrator}}
---
{apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {PASSWORD: from-the-chart}}
`})
	migrate := gate("migrate", `echo "$PASSWORD in $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"`)
	spec := &migrate.JobTemplate.Spec.Template.Spec
	spec.ServiceAccountName = "migrator"
	spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "database"}}}}
	release := app.NewRelease(core.ReleaseLifecycle{PreSync: list{migrate}})
	release.Spec.Content, release.Spec.TargetNamespace = harness.Chart(), app.Namespace+"-own"
	app.Create(release)
	app.AwaitReady(1)
	assert.Contains(t, hookCommand(app, "logs"), "from-the-chart in "+app.Namespace+"-own")
}

func TestAHooksMessageExplainsWhyItsPodCannotStart(t *testing.T) {
	app := newApp(t)
	image, variable, volume, node := harness.Pod("image", "true"), harness.Pod("variable", "true"), harness.Pod("volume", "true"), harness.Pod("node", "true")
	// Nothing listens on this port of the node's loopback interface, so the image pull fails.
	image.PodTemplate.Spec.Containers[0].Image = "localhost:1/absent:1"
	variable.PodTemplate.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}}}}
	volume.PodTemplate.Spec.Volumes = []corev1.Volume{{Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "absent"}}}}
	volume.PodTemplate.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "key", MountPath: "/key"}}
	node.PodTemplate.Spec.NodeName = "absent"
	job := harness.Job("job", "true")
	job.JobTemplate.Spec.Template.Spec.Containers[0].Image = "localhost:1/absent:1"
	app.Create(app.NewRelease(core.ReleaseLifecycle{PreSync: list{image, variable, volume, node, job}}))

	messages := map[string]string{
		"image": "localhost:1/absent", "job": "localhost:1/absent", "variable": `secret "absent" not found`, "volume": `secret "absent" not found`,
		"node": "the hook's Pod cannot be scheduled",
	}
	for name, want := range messages {
		app.AwaitRun(core.PhasePreSync, name, "to have a message that contains "+want, func(run protocol.Run) bool { return strings.Contains(run.Message, want) })
	}
	// No hook's container has started, so deleting the Release withdraws all of the runs. The kubelet reports the deleted Pods as
	// failed, which must not be taken for a start.
	app.Delete()
	app.AwaitDeleted()
	for name := range messages {
		app.AwaitEvent("HookWithdrawn", `"`+name+`"`)
	}
}
