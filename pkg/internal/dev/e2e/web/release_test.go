package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAFailedHookIsRetriedAndThenSkipped(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{blockingJob("migrate")}}))
	p := a.open(admin, a.path(""))
	p.see(".timeline tr:has(rect.running)", "migrate", "Running")
	p.see(".timeline tr", "All waves", "Not started")

	a.FinishHookPod(preSync, "migrate", 3)
	p.see("#status", "Hook failed", `preSync hook "migrate" failed`)
	a.open(viewer, a.path("")).seeDenied("#status", "Retry", "You need permission to create releases/hookaction")

	p.begin("#status", "Retry")
	p.see("dialog .command", "kubectl convoy release hook retry app migrate --phase preSync", "--kubeconfig", a.Kubeconfig, "--as admin")
	p.confirm("", "will run again as attempt 2")
	a.FinishHookPod(preSync, "migrate", 4)
	p.see(".timeline tr:has(rect.bad + rect.bad)", "attempt 2", "Failed")

	p.follow(".timeline a", "migrate")
	p.see("#run", "Attempt 2", "Exit code 4")
	p.follow(".attempts a", "attempt 1")
	p.see("#run", "Attempt 1", "Exit code 3")
	p.seeNo("#run [data-verb]")

	p.begin("#status", "Skip")
	p.press("dialog [type=submit]")
	p.see("dialog [name=reason]:invalid")
	p.confirm("migrated by hand", "skipped")
	p.see("#status", "Ready")
	assert.Equal(t, "one", a.ConfigMapValue("version"))
	p.follow(".tabs a", "History")
	p.see(".history tr", "Sync 1", `Hook "migrate" skipped by admin: migrated by hand`)
}

func TestAManualSyncDeliversTheDiffOnTheScreen(t *testing.T) {
	a := newApp(t)
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	a.Create(release)
	p := a.open(admin, a.path(""))
	p.see("#tab", "No sync has started")
	p.follow("#status a", "See the diff")
	p.see(".change", "Create", "version", "value: one")

	p.begin("#status", "Sync")
	a.push("two")
	p.see(".change", "value: two")
	p.press("dialog [type=submit]")
	p.see("dialog", "Nothing was done, because the state has changed")
	p.press("dialog [data-cancel]")
	assert.Nil(t, a.Release().Status.LastAttempted)

	p.begin("#status", "Sync")
	p.see("dialog .command", "--render-ref "+a.Release().Status.Render.RenderRef)
	p.confirm("", "sync requested")
	p.see("#status", "Ready")
	p.see("#tab", "No changes")
	assert.Equal(t, "two", a.ConfigMapValue("version"))

	a.MustKubectl("patch", "configmap", "version", "--patch", `{"data":{"value":"by hand"}}`)
	p.see(".change", "Drifted", "- value: by hand", "+ value: two")

	v := a.open(viewer, a.path("/diff"))
	v.see("#tab", "You do not have permission to see this", "releases/diff")
	v.seeDenied("#release-actions", "Sync", "You need permission to create releases/sync in namespace")
	v.seeDenied("#release-actions", "Suspend", "You need permission to patch releases in namespace")
}

func TestRollBackCompareUnpinSuspendAndResume(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/old.yaml": harness.ConfigMap("old", "x")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	a.Git("rm", "app/old.yaml")
	commit := a.push("two")
	a.AwaitReady(2)

	p := a.open(admin, a.path("/history"))
	p.see(".history tr", "Sync 2", commit[:7], "by test", "Succeeded", "Healthy", "Deleted 1 object")
	p.follow("#compare")
	p.see(".change", "Update", "- value: one", "+ value: two")
	p.see(".change", "Delete", "old")
	p.choose("#from", "2")
	p.choose("#to", "1")
	p.follow("#compare")
	p.see(".change", "Create", "old")

	p.follow(".tabs a", "History")
	p.begin(".history", "Roll back")
	p.see("dialog", "Roll app back to sync 1?", "kubectl convoy release rollback app --to 1")
	p.confirm("the cart is empty", "pinned to the render of sync 1")
	a.AwaitReady(3)
	assert.Equal(t, "one", a.ConfigMapValue("version"))
	p.see("#status", "Pinned by admin", "the cart is empty")

	p.begin("#release-actions", "Suspend")
	p.confirm("", "suspended")
	p.see("#status", "Suspended")
	p.begin("#release-actions", "Unpin")
	p.confirm("", "unpinned")
	assert.Equal(t, "one", a.ConfigMapValue("version"))
	p.begin("#status", "Resume")
	p.confirm("", "resumed")
	a.AwaitReady(4)
	assert.Equal(t, "two", a.ConfigMapValue("version"))
	p.see(".history tr", "Sync 3", "Pinned by admin: the cart is empty")
	assert.Contains(t, a.MustKubectl("convoy", "release", "history", a.Name), "pinned by admin: the cart is empty")

	p.follow(".history a", "Sync 1")
	p.see("#tab", "Sync 1: Install", "All waves")
	a.open(viewer, a.path("/compare")).see("#tab", "You do not have permission to see this", "releaserevisions")
}

func TestObjectsAreShownDownToPodsWithEventsAndYAML(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}}`})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	p := a.open(admin, a.path("/objects"))
	p.see(".tree tr", "ConfigMap version", "Healthy")
	p.see(".tree tr:has(.depth-2)", "Pod web-", "Progressing")
	p.typeInto("#search", "pod/")
	p.seeNo(".tree tr", "ConfigMap")

	p.follow(".tree a", "Deployment web")
	p.see("#events tr", "ScalingReplicaSet")
	p.see("#yaml", "kind: Deployment", "observedGeneration: 1")

	// convoy shows a viewer the tree, but only the viewer's own permissions count for the objects themselves.
	v := a.open(viewer, a.path("/objects"))
	v.follow(".tree a", "Deployment web")
	v.see(".tree tr", "Pod web-")
	v.see("#yaml", `cannot get resource "deployments"`)
	v.see("#events", `cannot list resource "events"`)
	v.see(".log", "forbidden")
}

func TestSecretsAndDecryptedValuesAreMasked(t *testing.T) {
	a := newApp(t)
	a.Git("rm", "app/version.yaml")
	a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "secrets.yaml": a.SOPSFile("values.yaml"), "app/templates/a.yaml": `
{apiVersion: v1, kind: Secret, metadata: {name: plain}, stringData: {token: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: leak}, data: {public: visible, value: {{ .Values.password | quote }} } }`})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content, release.Spec.Decryption = harness.Chart(), a.CreateKeys("test.agekey")
	require.NoError(t, yaml.UnmarshalStrict([]byte("[{type: file, file: {path: /secrets.yaml}}]"), &release.Spec.Content.Helm.Values))
	a.Create(release)
	a.AwaitReady(1)
	decrypted := a.ConfigMapValue("leak")
	require.NotEmpty(t, decrypted)

	p := a.open(admin, a.path("/object?kind=Secret&name=plain"))
	p.see("#yaml", "token: '***'")
	assert.NotContains(t, evaluate[string](p, "document.body.innerHTML"), "aHVudGVyMg")
	p.visit(a.path("/object?kind=ConfigMap&name=leak"))
	p.see("#yaml", "public: visible", "value: '***'")
	assert.NotContains(t, evaluate[string](p, "document.body.innerHTML"), decrypted)

	a.Grant(viewer, harness.Rule("", "configmaps", "get"))
	v := a.open(viewer, a.path("/object?kind=ConfigMap&name=leak"))
	v.see("#yaml", "cannot be masked without the Release's stored render")
	assert.NotContains(t, evaluate[string](v, "document.body.innerHTML"), decrypted)
}

func TestHooksPoliciesWindowsAndDependenciesAreListed(t *testing.T) {
	a := newApp(t)
	require.NoError(t, a.Client.Create(t.Context(), &extensions.ReleasePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: a.Namespace},
		Spec: extensions.ReleasePolicySpec{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Namespace}},
			Lifecycle:         core.ReleaseLifecycle{PreSync: hooks{approval("dba")}},
			Windows:           []core.SyncWindow{{Type: core.WindowDeny, Until: &metav1.Time{Time: time.Now().Add(5 * time.Hour)}, From: new(metav1.Now()), Reason: "freeze"}},
		},
	}))
	never := blockingJob("never")
	never.If = "false"
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{blockingJob("migrate")}, PostSync: hooks{never}})
	release.Spec.DependsOn = []core.Dependency{{Name: "database"}}
	a.Create(release)

	p := openPage(t, a.Kubeconfig)
	p.visit(a.path("/hooks"))
	p.see("#hooks tr", "preSync", "policy/"+a.Namespace+"/dba", "Gate")
	p.see("#hooks tr", "postSync", "never", "no: the condition is false")
	p.see("#policies", a.Namespace, "Adds 1 hook and 1 window")
	p.see("#windows", "Closed", "freeze", "Syncs are allowed again in 4h")
	p.see("#dependencies", "database", "not found")

	// A window that the user cannot read must not look like no window.
	a.open(admin, a.path("/hooks")).see("#windows", "Unknown", "A policy that you cannot read may have windows")
}
