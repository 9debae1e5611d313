package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

type (
	requestSpec = core.SyncRequestSpec
	overrides   = core.SyncOverrides
)

func postSyncRequest(a *harness.App, as clientset.Interface, spec requestSpec) (*core.SyncRequest, error) {
	return as.CoreV1alpha1().Releases(a.Namespace).RequestSync(a.T.Context(), a.Name, &core.SyncRequest{Spec: spec}, metav1.CreateOptions{})
}

// requestSync posts a sync request, and returns the Release after the syncer has handled the request.
func requestSync(a *harness.App, spec requestSpec) *core.Release {
	a.T.Helper()
	request, err := postSyncRequest(a, a.Convoy, spec)
	require.NoError(a.T, err)
	return a.Await("the request to be handled", func(release *core.Release) bool { return protocol.Handled(release, request.Status) })
}

func awaitDone(a *harness.App, sync int64) *core.Release {
	a.T.Helper()
	return a.Await("the sync to finish", func(release *core.Release) bool {
		return protocol.CurrentSync(release).Number == sync && protocol.Reached(release, core.StageDone)
	})
}

// deployManually is like deploy, but the Release syncs only on request.
func deployManually(a *harness.App, manifests string, changes ...change) {
	a.T.Helper()
	commit(a, manifests)
	create(a, append(changes, manualSync)...)
	a.Sync()
	a.AwaitReady(1)
}

func selectConfigMaps(names ...string) (selectors []core.ResourceSelector) {
	for _, name := range names {
		selectors = append(selectors, core.ResourceSelector{Kind: "ConfigMap", Name: name})
	}
	return selectors
}

func TestADryRunReportsTheChangesWithoutApplyingThem(t *testing.T) {
	a := newApp(t)
	deployManually(a, harness.ConfigMap("same", "1")+harness.ConfigMap("changed", "1")+harness.ConfigMap("old", "1"), withMigration)
	runs := a.Workloads()
	commit(a, harness.ConfigMap("same", "1"), harness.ConfigMap("changed", "2"), harness.ConfigMap("new", "2"))
	changes := func(spec requestSpec) map[string]core.ChangeType {
		spec.DryRun = true
		result, found := requestSync(a, spec).Status.DryRun, map[string]core.ChangeType{}
		assert.Empty(t, result.Failure)
		for _, change := range result.Changes {
			found[change.Name] = change.Change
		}
		return found
	}
	assert.Equal(t, map[string]core.ChangeType{"changed": core.ChangeUpdate, "new": core.ChangeCreate, "old": core.ChangeDelete}, changes(requestSpec{}))
	assert.NotContains(t, changes(requestSpec{SyncOverrides: overrides{Prune: ptr.To(false)}}), "old")
	assert.Equal(t, map[string]core.ChangeType{"new": core.ChangeCreate}, changes(requestSpec{SyncOverrides: overrides{Resources: selectConfigMaps("new")}}))

	invalid := strings.Replace(harness.ConfigMap("invalid", "2"), "value:", "no spaces:", 1)
	assert.Contains(t, requestSync(a, requestSpec{DryRun: true, Manifests: []string{invalid}}).Status.DryRun.Failure, "no spaces")

	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	assert.EqualValues(t, 1, protocol.CurrentSync(a.AwaitExecutor()).Number)
	assert.Equal(t, []string{"1", "1", ""}, []string{a.ConfigMapValue("changed"), a.ConfigMapValue("old"), a.ConfigMapValue("new")})
	assert.Equal(t, runs, a.Workloads())
}

func TestASyncOfSelectedResourcesChangesNoOtherObjectAndRunsNoHook(t *testing.T) {
	a := newApp(t)
	random := strings.Replace(harness.ConfigMap("random", ""), `""`, "{{ randAlpha 16 }}", 1)
	a.Commit(chartOf(harness.ConfigMap("a", "1") + harness.ConfigMap("b", "1") + harness.ConfigMap("old", "1") + harness.ConfigMap("older", "1")))
	create(a, asChart, manualSync, withMigration)
	a.Sync()
	a.AwaitReady(1)
	runs := a.Workloads()
	a.Commit(chartOf(harness.ConfigMap("a", "2") + harness.ConfigMap("b", "2") + random))
	setValue(a, "b", "by hand")

	assert.Contains(t, requestSync(a, requestSpec{SyncOverrides: overrides{Resources: selectConfigMaps("a", "typo")}}).Status.SyncRequestFailure.Message, `"typo"`)
	requestSync(a, requestSpec{SyncOverrides: overrides{Resources: selectConfigMaps("a", "old", "random")}})
	assert.EqualValues(t, 2, awaitDone(a, 2).Status.LastAttempted.Waves[0].Objects)
	assert.Equal(t, []string{"2", "by hand", "", "1", ""}, []string{a.ConfigMapValue("a"), a.ConfigMapValue("b"), a.ConfigMapValue("old"), a.ConfigMapValue("older"), a.ConfigMapValue("pre-upgrade")})
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	assert.Equal(t, runs, a.Workloads())

	randomValue := a.ConfigMapValue("random")
	a.Sync()
	a.AwaitReady(3)
	assert.Equal(t, []string{"2", "", randomValue, "ran"}, []string{a.ConfigMapValue("b"), a.ConfigMapValue("older"), a.ConfigMapValue("random"), a.ConfigMapValue("pre-upgrade")})
}

func TestARequestsOverridesApplyToOneSyncOnly(t *testing.T) {
	a := newApp(t)
	deployManually(a, harness.ConfigMap("settings", "1")+harness.ConfigMap("old", "1"), withMigration)
	runs := a.Workloads()
	commit(a, harness.ConfigMap("settings", "2"), harness.ConfigMap("hook", "ran", "argocd.argoproj.io/hook: PreSync"),
		harness.ConfigMap("during", "ran", "argocd.argoproj.io/hook: Sync"))
	info := []core.NameValue{{Name: "ticket", Value: "OPS-1"}}

	requestSync(a, requestSpec{SyncOverrides: overrides{NoHooks: true, Prune: ptr.To(false), Info: info}})
	sync := a.AwaitReady(2).Status.LastSuccessful
	assert.Equal(t, []string{"2", "1", "", ""}, []string{a.ConfigMapValue("settings"), a.ConfigMapValue("old"), a.ConfigMapValue("hook"), a.ConfigMapValue("during")})
	assert.Equal(t, runs, a.Workloads())
	assert.Equal(t, info, sync.Overrides.Info)
	assert.NotEmpty(t, sync.RequestedBy)

	a.Sync()
	a.AwaitReady(3)
	assert.Equal(t, []string{"", "ran", "ran"}, []string{a.ConfigMapValue("old"), a.ConfigMapValue("hook"), a.ConfigMapValue("during")})
	a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded)
}

func TestARequestWithForceRecreatesAnObject(t *testing.T) {
	a := newApp(t)
	deployManually(a, commandJob("seed", "one"))
	commit(a, commandJob("seed", "two"))
	a.Sync()
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "immutable")
	requestSync(a, requestSpec{SyncOverrides: overrides{Force: true}})
	a.AwaitReady(3)
	var seed batchv1.Job
	require.True(t, a.Exists("seed", &seed))
	assert.Equal(t, []string{"two"}, seed.Spec.Template.Spec.Containers[0].Command)
}

func TestAfterASyncOfOtherContentTheSpecsRenderWaitsForASync(t *testing.T) {
	a := newApp(t)
	earlier := a.Commit(files{"app/all.yaml": harness.ConfigMap("settings", "earlier"), "other/all.yaml": harness.ConfigMap("settings", "other")})
	deployManually(a, harness.ConfigMap("settings", "1"))
	other := core.SourceContent{Source: a.Release().Spec.Source, Content: core.Content{Type: core.ContentManifests, Manifests: &core.ManifestsContent{Paths: []string{"other"}}}}
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: " + secretMarker + "}}"

	for i, step := range []struct {
		request requestSpec
		want    string
	}{
		{requestSpec{Revision: earlier}, "earlier"},
		{requestSpec{Source: &other}, "other"},
		{requestSpec{Revisions: []string{earlier}}, "earlier"},
		{requestSpec{Sources: []core.SourceContent{{Source: other.Source, Content: a.Release().Spec.Content}, other}}, "other"},
		{requestSpec{Manifests: []string{harness.ConfigMap("settings", "literal"), secret}}, "literal"},
	} {
		requestSync(a, step.request)
		awaitDone(a, int64(i+2))
		assert.Equal(t, step.want, a.ConfigMapValue("settings"))
		a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	}
	assert.True(t, a.Exists("key", &corev1.Secret{}))
	assert.NotContains(t, a.MustKubectl("get", "release,events", "--output=yaml"), secretMarker)
	assert.NotContains(t, a.MustKubectl("get", "releaserevisions"), "request-")

	release := requestSync(a, requestSpec{Revision: "no-such-branch"})
	assert.Contains(t, release.Status.SyncRequestFailure.Message, "no-such-branch")
	assert.Nil(t, release.Status.Render.Failure)
	a.Sync()
	a.AwaitReady(7)
	assert.Equal(t, "1", a.ConfigMapValue("settings"))
}

func TestOverridesInASyncRequestRequireFurtherPermissions(t *testing.T) {
	a := newApp(t)
	deployManually(a, harness.ConfigMap("settings", "1"), withMigration)
	as := func(user string, extraResources ...string) clientset.Interface {
		for _, resource := range append(extraResources, "releases/sync") {
			a.Grant(a.Namespace+user, harness.Rule(core.GroupName, resource, "create", "update"))
		}
		config := rest.CopyConfig(a.Config)
		config.Impersonate.UserName = a.Namespace + user
		return clientset.NewForConfigOrDie(config)
	}
	syncOnly := as("sync-only")
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Options.ConfirmPrune = true })
	_, err := postSyncRequest(a, syncOnly, requestSpec{SyncOverrides: overrides{SyncOptions: &core.SyncOptions{}}})
	require.ErrorContains(t, err, "turns off confirmPrune requires permission to update")

	noHooks := requestSpec{SyncOverrides: overrides{NoHooks: true}}
	_, err = postSyncRequest(a, syncOnly, noHooks)
	require.ErrorContains(t, err, "requires permission to create releases/hookaction")
	_, err = postSyncRequest(a, as("operator", "releases/hookaction"), noHooks)
	require.NoError(t, err)
}
