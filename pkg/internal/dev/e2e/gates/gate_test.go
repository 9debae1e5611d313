package gates

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestNothingChangesBeforeTheGatesHavePassed(t *testing.T) {
	a := newApp(t)
	crd := "crd/widgets." + a.Namespace + ".example.com"
	a.Commit(harness.Files{
		"chart/Chart.yaml": harness.ChartYAML,
		"chart/crds/crd.yaml": fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s}, spec: {group: %[1]s,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, a.Namespace+".example.com"),
		"chart/templates/all.yaml": harness.ConfigMap("version", "1") + harness.ConfigMap("needed", "by the gate") +
			harness.ConfigMap("early", "1", core.AnnotationApplyBeforeHooks+": 'true'") +
			harness.ConfigMap("chart-hook", "1", "helm.sh/hook: pre-install", "helm.sh/hook-weight: '-100'"),
	})
	backup := gate("backup")
	backup.Weight = 10
	backup.JobTemplate.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "needed"}}},
	}
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{backup}})
	release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{Path: "chart"}}
	a.Create(release)
	assert.Equal(t, core.FailureFail, release.Lifecycle.PreSync[0].OnFailure)

	a.failGate("backup")
	a.AwaitReason(core.ConditionStalled, core.ReasonHookFailed)
	a.AwaitExecutor()
	assert.Equal(t, "by the gate", a.ConfigMapValue("needed"))
	assert.Empty(t, a.version()+a.ConfigMapValue("early")+a.ConfigMapValue("chart-hook")+a.UID(crd))

	a.mustRun(tenant, "hook retry")
	a.succeed(preSync, "backup")
	a.AwaitReady(1)
	assert.Equal(t, "111", a.version()+a.ConfigMapValue("early")+a.ConfigMapValue("chart-hook"))

	a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { lifecycle.PreSync = append(lifecycle.PreSync, gate("late")) })
	a.AwaitExecutor()
	a.AwaitReady(1)
	assert.Zero(t, a.Workloads()["late"], "a gate that is added after its phase waits for the next sync")
}

func TestAnEditRunsAGateAgainThatHasFailedAfterItsSync(t *testing.T) {
	a := newApp(t)
	setImage := func(image string) {
		a.EditHooks(func(lifecycle *core.ReleaseLifecycle) {
			lifecycle.PreSync[0].JobTemplate.Spec.Template.Spec.Containers[0].Image = image
		})
	}
	awaitAttempt := func(attempt int32) {
		a.AwaitRun(preSync, "check", fmt.Sprint("to be at attempt ", attempt), func(run protocol.Run) bool { return run.Attempt == attempt })
	}
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{gate("check")}}))
	a.succeed(preSync, "check")
	a.AwaitReady(1)
	a.mustRun(tenant, "hook retry", "check")
	a.failGate("check")
	assert.Contains(t, a.AwaitReason(core.ConditionStalled, core.ReasonHookFailed).Message, "edit it to run it again")

	setImage("mistyped")
	awaitAttempt(3)
	a.AwaitPod(preSync, "check")

	// This edit withdraws the third attempt, whose Pod has not started. The fourth has to wait until the Release is resumed.
	a.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	setImage("corrected")
	a.Await("to have the gate pending", func(release *core.Release) bool {
		return protocol.IsPending(release, core.HookReference{Phase: preSync, Name: "check"})
	})
	a.AwaitExecutor()
	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	awaitAttempt(4)
	a.succeed(preSync, "check")
	a.AwaitReady(1)
}

func TestTheTargetNamespaceIsCreatedOnlyForAGateThatRunsThere(t *testing.T) {
	a := newApp(t)
	backup, target := gate("backup"), a.Namespace+"-t"
	backup.Weight = 1
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("ok", core.ApprovalSpec{}), backup}})
	release.Spec.TargetNamespace, release.Spec.SyncPolicy.CreateNamespace = target, &core.NamespaceMetadata{}
	a.Create(release)

	a.awaitApproval(1)
	require.Empty(t, a.UID("namespace/"+target))
	a.mustRun(approver, "approve")
	a.succeed(preSync, "backup")
	a.AwaitReady(1)
}

func TestABrokenConditionFailsAGate(t *testing.T) {
	a := newApp(t)
	backup := gate("backup")
	backup.If = `release.labels.database == "true"`
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{backup}}))
	assert.Contains(t, a.AwaitReason(core.ConditionStalled, core.ReasonHookFailed).Message, `its "if" expression has an error`)
	assert.Empty(t, a.version())

	a.MustKubectl("label", "release", a.Name, "database=false")
	a.AwaitReady(1)
	assert.Empty(t, a.Workloads())
}
