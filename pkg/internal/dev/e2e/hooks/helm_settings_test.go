package hooks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func podManifest(name, annotations string) string {
	return "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\n  annotations: {" + annotations + "}\n" +
		"spec: {restartPolicy: Never, containers: [{name: main, image: app}]}\n"
}

// commitChart commits a chart whose render is different every time, so that rendering it again would start a new sync.
func commitChart(app *harness.App, manifests string) {
	app.Commit(harness.Files{
		"app/Chart.yaml":         harness.ChartYAML,
		"app/templates/all.yaml": harness.ConfigMap("random", "{{ randAlpha 20 }}") + manifests,
	})
}

func TestHookTimeoutStopsAHungHookWithoutStartingANewSync(t *testing.T) {
	app := newApp(t)
	commitChart(app, podManifest("migrate", "helm.sh/hook: pre-install"))
	release := app.NewRelease(hooks{})
	release.Spec.Content = harness.Chart()
	app.Create(release)
	app.StartHookPod(preSync, "pod/migrate")
	before := app.Release().Status.Render

	edited := app.Edit(func(release *core.Release) {
		release.Spec.Content.Helm.HookTimeout = &metav1.Duration{Duration: time.Second}
	})
	require.NotNil(t, edited.Spec.Content.Helm.HookTimeout)
	after := app.Await("the edit to be rendered", func(release *core.Release) bool {
		return release.Status.Render.ObservedGeneration == edited.Generation
	}).Status.Render
	assert.Equal(t, before.RenderRef, after.RenderRef)
	assert.Equal(t, before.Number, after.Number)
	run := app.AwaitState(preSync, "pod/migrate", core.HookTimedOut)
	assert.Contains(t, run.Message, "timeout of 1s")
	assert.Equal(t, int32(1), run.Attempt)

	commitChart(app, "")
	app.AwaitReady(2)
}

func TestWaitBeforePostHooksDelaysAHookUntilTheObjectsAreHealthy(t *testing.T) {
	app := newApp(t)
	commitChart(app, podManifest("setup", "helm.sh/hook: post-install")+
		"---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: slow}\n"+
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}] } } }\n")
	release := app.NewRelease(hooks{})
	release.Spec.Content = harness.Chart()
	release.Spec.Content.Helm.WaitBeforePostHooks = true
	app.Create(release)
	waiting := app.Await("the executor to see the postSync phase", func(release *core.Release) bool {
		verdict := protocol.Verdict(release)
		return verdict != nil && verdict.Phase == postSync
	})
	require.Empty(t, waiting.Status.Lifecycle.PostSync)

	complete(app, awaitPodOf(app, "slow"))
	succeed(app, postSync, "pod/setup")
	app.AwaitReady(1)
}
