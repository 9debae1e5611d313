package hooks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// commitCustomHook installs a CRD, and commits an object of that kind, named "migrate", as an Argo CD PreSync hook.
func commitCustomHook(app *harness.App, group, kind, subresources string) {
	plural := strings.ToLower(kind) + "s"
	_, err := app.KubectlWithInput(crdManifest(group, kind, plural, subresources), "apply", "--filename=-")
	require.NoError(app.T, err)
	app.Eventually("the kind to be served", func() bool {
		_, err := app.Kubectl("get", plural+"."+group)
		return err == nil
	})
	app.Commit(harness.Files{"app/hook.yaml": "{apiVersion: " + group + "/v1alpha1, kind: " + kind +
		", metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}}"})
}

// awaitWaitingRun waits until a preSync hook's object exists, and checks that the sync is waiting for it.
func awaitWaitingRun(app *harness.App, name string, attempt int32, reason string) {
	app.T.Helper()
	run := awaitAttempt(app, preSync, name, 1, attempt)
	require.Equal(app.T, core.HookRunning, run.State)
	assert.Contains(app.T, run.Message, reason)
	assert.Empty(app.T, app.ConfigMapValue("config"))
}

func TestAWorkflowHookIsAwaited(t *testing.T) {
	const name = "workflow/migrate"
	app := newApp(t)
	setStatus := func(status string) {
		app.MustKubectl("patch", "workflows.argoproj.io", "migrate", "--type=merge", `--patch={"status":`+status+`}`)
	}
	commitCustomHook(app, "argoproj.io", "Workflow", "")
	app.Create(app.NewRelease(hooks{}))
	awaitWaitingRun(app, name, 1, "it has not finished")

	setStatus(`{"phase":"Failed","message":"step 2 failed"}`)
	failed := app.AwaitState(preSync, name, core.HookFailed)
	assert.Contains(t, failed.Message, "step 2 failed")
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)

	require.NoError(t, app.RequestHookAction(core.ActionRetry, failed.Reference()))
	awaitWaitingRun(app, name, 2, "it has not finished")
	setStatus(`{"phase":"Succeeded"}`)
	app.AwaitReady(1)
}

func TestAnAwaitedHookWaitsForAStatusAndUsesTheHealthRules(t *testing.T) {
	const name = "schema/migrate"
	app := newApp(t)
	group := app.Namespace + ".example.com"
	commitCustomHook(app, group, "Schema", "status: {}")
	app.Create(&extensions.HealthRuleSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "schemas"},
		Spec: extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{{
			APIVersion: group + "/v1alpha1", Resources: []string{"schemas"},
			RuleExpression: `object.?status.applied.orValue(false)`, MessageExpression: `"not applied"`,
		}}},
	})
	app.Create(app.NewRelease(hooks{}))
	awaitWaitingRun(app, name, 1, "has not written a status yet")

	app.Edit(func(release *core.Release) {
		release.Spec.HealthAssessment.LocalRuleSetSelector = &metav1.LabelSelector{}
	})
	app.AwaitRun(preSync, name, "to report the rule's message", func(run protocol.Run) bool { return strings.HasSuffix(run.Message, "not applied") })
	app.MustKubectl("patch", "schemas."+group, "migrate", "--subresource=status", "--type=merge", `--patch={"status":{"applied":true}}`)
	app.AwaitReady(1)
}
