package charts

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestDeletePoliciesDependOnTheResultOfTheHook(t *testing.T) {
	a := newApp(t)
	const argoPolicy = "argocd.argoproj.io/hook-delete-policy: "
	hooks := []struct {
		name, policy string
		fails, stays bool
	}{
		{name: "no-policy", policy: wave(0), stays: true},
		{name: "before-creation", policy: deleteOn("before-hook-creation"), stays: true},
		{name: "helm-good", policy: deleteOn("hook-succeeded")},
		{name: "helm-kept-bad", policy: deleteOn("hook-succeeded"), fails: true, stays: true},
		{name: "helm-bad", policy: deleteOn("before-hook-creation,hook-failed"), fails: true},
		{name: "helm-kept-good", policy: deleteOn("hook-failed"), stays: true},
		{name: "argo-good", policy: argoPolicy + "HookSucceeded"},
		{name: "argo-bad", policy: argoPolicy + "HookFailed", fails: true},
	}
	var manifests string
	for _, hook := range hooks {
		manifests += job(hook.name, argo("PreSync"), hook.policy)
	}
	a.install(manifests, version("1"))
	for _, hook := range hooks {
		if hook.fails {
			require.NoError(t, a.RequestHookAction(core.ActionSkip, a.fail(preSync, "job/"+hook.name).Reference()))
		} else {
			a.succeed(preSync, "job/"+hook.name)
		}
	}

	a.AwaitReady(1)
	for _, hook := range hooks {
		assert.Equal(t, hook.stays, a.Exists(hook.name, &batchv1.Job{}), hook.name)
	}
}

// Charts that generate a certificate for an admission webhook use hooks like these.
func TestAServiceAccountHookIsKeptUntilItsPhaseHasFinished(t *testing.T) {
	a := newApp(t)
	policy := deleteOn("before-hook-creation,hook-succeeded")
	a.install(serviceAccount("certs", helm("pre-install,post-install"), policy), version("1"),
		jobWith("certs-create", "serviceAccountName: certs", helm("pre-install"), policy),
		jobWith("certs-patch", "serviceAccountName: certs", helm("post-install"), policy))

	var before, after corev1.ServiceAccount
	a.assertRunning(preSync, "job/certs-create")
	assert.Equal(t, "ServiceAccount", a.AwaitState(preSync, "serviceaccount/certs", core.HookSucceeded).Kind)
	require.True(t, a.Exists("certs", &before))

	// The ServiceAccount must still exist for a retry.
	require.NoError(t, a.RequestHookAction(core.ActionRetry, a.fail(preSync, "job/certs-create").Reference()))
	a.succeed(preSync, "job/certs-create")

	a.assertRunning(postSync, "job/certs-patch")
	require.True(t, a.Exists("certs", &after))
	assert.NotEqual(t, before.UID, after.UID)
	a.succeed(postSync, "job/certs-patch")
	a.AwaitReady(1)
	assert.False(t, a.Exists("certs", &corev1.ServiceAccount{}))
}

func TestAConfigMapHookIsRecreatedInEachSync(t *testing.T) {
	a := newApp(t)
	hook := helm("pre-install,pre-upgrade")
	a.install(object("v1", "ConfigMap", "script", "immutable: true\ndata: {value: first}", hook), version("1"))
	a.AwaitReady(1)
	a.upgrade(object("v1", "ConfigMap", "script", "immutable: true\ndata: {value: second}", hook), version("1"))

	a.AwaitReady(2)
	assert.Equal(t, "second", a.ConfigMapValue("script"))
}

func TestAServiceAccountDeleteHookIsCleanedUpBeforeTheReleaseIsDeleted(t *testing.T) {
	a := newApp(t)
	hook, policy := helm("post-delete"), deleteOn("hook-succeeded")
	a.install(serviceAccount("sweep", hook, policy), jobWith("sweep", "serviceAccountName: sweep", hook, policy), version("1"))
	a.AwaitReady(1)

	a.Delete()
	a.FinishHookPod(postDelete, "job/sweep", 0)
	a.AwaitDeleted()
	assert.False(t, a.Exists("sweep", &corev1.ServiceAccount{}))
	assert.False(t, a.Exists("sweep", &batchv1.Job{}))
}

func TestTheDependenciesOfAChartsHookAreCreatedFirst(t *testing.T) {
	a := newApp(t)
	fields := fmt.Sprintf("serviceAccountName: runner, priorityClassName: %s, volumes: [{name: v, configMap: {name: script}}]", a.Namespace)
	a.install(jobWith("migrate", fields, helm("pre-install")), serviceAccount("runner"), harness.ConfigMap("script", "1"), version("1"),
		object("scheduling.k8s.io/v1", "PriorityClass", a.Namespace, "value: 7"))

	assert.Equal(t, int32(7), *a.AwaitPod(preSync, "job/migrate").Spec.Priority)
	assert.Equal(t, []string{"1", ""}, []string{a.ConfigMapValue("script"), a.ConfigMapValue("version")})
	a.succeed(preSync, "job/migrate")
	a.AwaitReady(1)
}

func TestTheWavesCanUseANamespaceThatIsAHook(t *testing.T) {
	a := newApp(t)
	release := a.release(object("v1", "Namespace", a.Namespace+"-app", "", helm("pre-install")), version("1"))
	release.Spec.TargetNamespace = a.Namespace + "-app"
	a.Create(release)

	a.AwaitReady(1)
	var applied corev1.ConfigMap
	require.NoError(t, a.Client.Get(t.Context(), client.ObjectKey{Namespace: release.Spec.TargetNamespace, Name: "version"}, &applied))
	assert.Equal(t, "1", applied.Data["value"])
}

// group returns an API group that only this test uses, because CRDs are cluster-scoped.
func (a app) group() string {
	return a.Namespace + ".example.com"
}

func (a app) widgetCRD(annotations ...string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+a.group(), fmt.Sprintf(
		"spec: {group: %s, scope: Namespaced, names: {kind: Widget, plural: widgets}, "+
			"versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}", a.group()), annotations...)
}

func (a app) widgets() string {
	return a.MustKubectl("get", "--raw", "/apis/"+a.group()+"/v1/namespaces/"+a.Namespace+"/widgets")
}

func TestAHookCanBeACustomResourceWhoseCRDIsInTheChart(t *testing.T) {
	a := newApp(t)
	a.install(a.widgetCRD(), object(a.group()+"/v1", "Widget", "first", "", helm("pre-install")), version("1"))

	a.AwaitReady(1)
	assert.Contains(t, a.widgets(), `"name":"first"`)
}

func TestTheWavesCanUseACRDThatIsAHookAndTheCRDIsNeverDeleted(t *testing.T) {
	a := newApp(t)
	a.install(a.widgetCRD(helm("pre-install,pre-upgrade"), deleteOn("before-hook-creation,hook-succeeded")), object(a.group()+"/v1", "Widget", "first", ""))
	a.AwaitReady(1)
	uid := func() string {
		return a.MustKubectl("get", "customresourcedefinition", "widgets."+a.group(), "--output=jsonpath={.metadata.uid}")
	}
	before := uid()

	a.Sync()
	assert.Len(t, protocol.CurrentRuns(a.AwaitReady(2)), 1)
	assert.Equal(t, before, uid())
	assert.Contains(t, a.widgets(), `"name":"first"`)
}

func TestTheCRDsDirectoryIsAppliedBeforeHelmHooksRun(t *testing.T) {
	a := newApp(t)
	a.CommitWithoutPoll(harness.Files{"app/crds/widgets.yaml": a.widgetCRD()})
	a.install(pod("seed", helm("pre-install")), version("1"))

	a.AwaitPod(preSync, "pod/seed")
	assert.Contains(t, a.MustKubectl("get", "customresourcedefinitions", "--output=name"), "widgets."+a.group())
}
