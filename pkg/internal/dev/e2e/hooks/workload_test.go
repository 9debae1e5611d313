package hooks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestAWorkloadHasTheDocumentedNameLabelsAndDefaults(t *testing.T) {
	app := newApp(t)
	migrate := job("migrate")
	migrate.JobTemplate.Spec.BackoffLimit = nil
	migrate.JobTemplate.Metadata = core.PartialMetadata{
		Labels:      map[string]string{"team": "data", core.LabelHookName: "forged"},
		Annotations: map[string]string{"note": "kept"},
	}
	release := app.NewRelease(hooks{PreSync: list{migrate}})
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, WaveStrategy: &core.WaveStrategy{Wave: 4}}}
	app.Create(release)
	jobPod := app.AwaitPod(preSync, "migrate")
	run := succeed(app, preSync, "migrate")

	var created batchv1.Job
	require.True(t, app.Exists(run.ResourceName, &created))
	assert.Regexp(t, `^presync-migrate-[a-z0-9]{10}$`, created.Name)
	labels := map[string]string{
		"convoy.kumodo.io/managed-by": "convoy", "convoy.kumodo.io/release-name": "app", "convoy.kumodo.io/release-namespace": app.Namespace,
		"convoy.kumodo.io/release-uid": string(release.UID), "convoy.kumodo.io/hook-phase": "PreSync", "convoy.kumodo.io/hook-name": "migrate",
	}
	assert.Subset(t, jobPod.Labels, labels)
	labels["team"] = "data"
	assert.Equal(t, labels, created.Labels)
	assert.Equal(t, "kept", created.Annotations["note"])
	assert.NotContains(t, created.Annotations, core.AnnotationSyncWave, "mutations do not apply to a hook's template")
	assert.Empty(t, created.Finalizers)
	assert.Equal(t, []any{corev1.RestartPolicyNever, batchv1.Failed, int32(6)},
		[]any{created.Spec.Template.Spec.RestartPolicy, *created.Spec.PodReplacementPolicy, *created.Spec.BackoffLimit})

	assert.Equal(t, []any{"batch/v1", "Job", app.Namespace, created.UID, core.HookFromLifecycle, app.Release().Status.LastAttempted.RenderRef},
		[]any{run.APIVersion, run.Kind, run.ResourceNamespace, run.ResourceUID, run.Source, run.RenderRef})
	assert.False(t, run.CompletedAt.Before(run.StartedAt))
}

func TestAnyHookOrReleaseNameProducesAValidWorkload(t *testing.T) {
	name := "Überprüfe die \"Datenbank\" " + strings.Repeat("x", 80)
	app := newApp(t).Named(strings.Repeat("long.", 20) + "name")
	app.Create(app.NewRelease(hooks{PreSync: list{job(name)}}))
	created := app.FinishHookPod(preSync, name, 0)
	run := app.AwaitState(preSync, name, core.HookSucceeded)
	assert.Empty(t, validation.IsDNS1123Label(run.ResourceName))
	assert.Equal(t, name, created.Annotations[core.LabelHookName])
	assert.Equal(t, app.Name, created.Annotations[core.LabelReleaseName])
	app.AwaitReady(1)
}

func TestAHookRunsInTheTargetNamespaceUnlessItsTemplateSetsANamespace(t *testing.T) {
	app := newApp(t)
	target := sandbox.NewApp(t).Namespace
	elsewhere := pod("elsewhere")
	elsewhere.PodTemplate.Metadata.Namespace = "{{ .release.namespace }}"
	release := app.NewRelease(hooks{PreSync: list{pod("default"), elsewhere}})
	release.Spec.TargetNamespace = target
	app.Create(release)
	assert.Equal(t, target, succeed(app, preSync, "default").ResourceNamespace)
	assert.Equal(t, app.Namespace, succeed(app, preSync, "elsewhere").ResourceNamespace)
}

func TestDeleteBeforeCreationDeletesTheWorkloadsOfAllEarlierRuns(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("migrate"), pod("other")}})
	var earlier []protocol.Run
	for sync := range int64(2) {
		awaitAttempt(app, preSync, "migrate", sync+1, 1)
		earlier = append(earlier, succeed(app, preSync, "migrate"), succeed(app, preSync, "other"))
		app.AwaitReady(sync + 1)
		if sync == 1 {
			app.EditHooks(func(all *hooks) {
				all.PreSync[0] = job("migrate", func(hook *core.LifecycleHookSpec) { hook.DeleteBeforeCreation = true })
			})
		}
		app.Sync()
	}
	awaitAttempt(app, preSync, "migrate", 3, 1)
	for _, run := range earlier {
		assert.Equal(t, run.Name == "other", app.Exists(run.ResourceName, &corev1.Pod{}), run.ResourceName)
	}
}

func TestIfExpressionsAndTemplatesCanReadTheClusterTheReleaseAndTheSync(t *testing.T) {
	app := newApp(t)
	deployment := func(image string) harness.Files {
		return harness.Files{"app/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "` + image + `"}]}}}}`}
	}
	first := app.Commit(deployment("web:1"))
	const title = "\"}\nimage: evil {{ .cluster.name }}"
	release := app.NewRelease(hooks{PreSync: list{
		pod("show", when(`cluster.region == "eu" && cluster.name == "local" && release.labels.tier == "db" && sync.number > 0`), script(
			`{{ .cluster.name }} {{ .cluster.region }} {{ .release.name }} {{ .release.labels.tier }} {{ index .release.labels "none" | default "-" }} `+
				`{{ .sync.number }} {{ .sync.kind }} {{ .sync.revision }}<{{ .sync.previousRevision }} {{ index .sync.images "Deployment/web/main" }} `+
				`{{ join "," .sync.changed }} {{ .release.annotations.title }}`)),
		pod("on-upgrade", when(`sync.kind == "Upgrade" && "Deployment/web" in sync.changed`)),
	}})
	release.Labels, release.Annotations = map[string]string{"tier": "db"}, map[string]string{"title": title}
	app.Create(release)
	assert.Equal(t, "local eu app db - 1 Install "+first+"< web:1 ConfigMap/config,Deployment/web "+title, app.FinishHookPod(preSync, "show", 0).Spec.Containers[0].Command[2])
	assert.Len(t, app.AwaitReady(1).Status.Lifecycle.PreSync, 1, "a hook whose if expression is false has no status entry")

	second := app.Commit(deployment("web:2"))
	awaitAttempt(app, preSync, "on-upgrade", 2, 1)
	assert.Equal(t, "local eu app db - 2 Upgrade "+second+"<"+first+" web:2 Deployment/web "+title, app.AwaitPod(preSync, "show").Spec.Containers[0].Command[2])
}

func TestAnIfExpressionWithAnErrorDisablesTheHookAndIsReported(t *testing.T) {
	app := deploy(t, hooks{PreSync: list{pod("syntax", when("cluster.region =="), gate), pod("key", when(`cluster.zone == "a"`))}})
	release := app.AwaitReady(1)
	assert.Empty(t, release.Status.Lifecycle)
	condition := harness.Condition(release, core.ConditionLifecycleSucceeded)
	assert.Equal(t, metav1.ConditionTrue, condition.Status)
	const hasError = ` does not run because its "if" expression has an error: `
	assert.Regexp(t, `"syntax"`+hasError+`.*"key"`+hasError+`.*zone`, condition.Message)
	assert.Equal(t, corev1.EventTypeWarning, app.AwaitEvent("HookConditionBroken", `"syntax"`).Type)
}
