package delivery

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAResourceSelectorMatchesTheGroupAndTheNamespace(t *testing.T) {
	a, other := newApp(t), sandbox.NewApp(t)
	all := func(value string) string {
		return harness.ConfigMap("web", value) + inNamespace(other.Namespace, harness.ConfigMap("web", value)) + web("", value)
	}
	versions := func() []string {
		return []string{a.ConfigMapValue("web"), other.ConfigMapValue("web"), liveWeb(a).Spec.Template.Spec.Containers[0].Env[0].Value}
	}
	only := func(selector core.ResourceSelector) requestSpec {
		return requestSpec{SyncOverrides: overrides{Resources: []core.ResourceSelector{selector}}}
	}
	deployManually(a, all("1"))
	commit(a, all("2"))
	failure := requestSync(a, only(core.ResourceSelector{Kind: "Deployment", Name: "web"})).Status.SyncRequestFailure
	require.NotNil(t, failure)
	assert.Contains(t, failure.Message, `in the API group ""`)

	for i, step := range []struct {
		selector core.ResourceSelector
		want     []string
	}{
		{core.ResourceSelector{Kind: "ConfigMap", Namespace: other.Namespace, Name: "web"}, []string{"1", "2", "1"}},
		{core.ResourceSelector{Group: "apps", Kind: "Deployment", Name: "web"}, []string{"1", "2", "2"}},
		{core.ResourceSelector{Kind: "ConfigMap", Name: "web"}, []string{"2", "2", "2"}},
	} {
		requestSync(a, only(step.selector))
		awaitDone(a, int64(i+2))
		assert.Equal(t, step.want, versions())
	}
}

func TestARequestsRevisionsApplyToTheSourcesInOrder(t *testing.T) {
	a := newApp(t)
	both := func(value string) string {
		return a.Commit(files{"app/all.yaml": harness.ConfigMap("first", value), "more/all.yaml": harness.ConfigMap("second", value)})
	}
	one, two := both("1"), both("2")
	both("3")
	create(a, manualSync, func(release *core.Release) {
		more := core.Content{Type: core.ContentManifests, Manifests: &core.ManifestsContent{Paths: []string{"more"}}}
		release.Spec.Additional = []core.SourceContent{{Source: release.Spec.Source, Content: more}}
	})
	for i, step := range []struct{ revisions, want []string }{
		{[]string{one, two}, []string{"1", "2"}},
		{[]string{"", one}, []string{"3", "1"}},
	} {
		requestSync(a, requestSpec{Revisions: step.revisions})
		awaitDone(a, int64(i+1))
		assert.Equal(t, step.want, []string{a.ConfigMapValue("first"), a.ConfigMapValue("second")})
	}
}

func TestARequestsOptionsReplaceTheReleasesOptions(t *testing.T) {
	a := newApp(t)
	deployManually(a, harness.ConfigMap("old", "1"), withOptions(core.SyncOptions{ConfirmPrune: true}))
	commit(a, harness.ConfigMap("new", "1")+"colour: red\n")
	requestSync(a, requestSpec{SyncOverrides: overrides{SyncOptions: &core.SyncOptions{DropUnknownFields: true}}})
	awaitDone(a, 2)
	assert.Equal(t, []string{"1", ""}, []string{a.ConfigMapValue("new"), a.ConfigMapValue("old")})

	a.Sync()
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "colour")
}

func TestARequestCanCreateTheNamespace(t *testing.T) {
	a := newApp(t)
	name, live := a.Namespace+"-made", &corev1.Namespace{}
	commit(a, harness.ConfigMap("settings", "1"))
	create(a, manualSync, func(release *core.Release) { release.Spec.TargetNamespace = name })
	createNamespace := overrides{CreateNamespace: &core.NamespaceMetadata{Labels: map[string]string{"team": "a"}}}
	assert.Contains(t, requestSync(a, requestSpec{DryRun: true}).Status.DryRun.Failure, name)
	assert.Empty(t, requestSync(a, requestSpec{DryRun: true, SyncOverrides: createNamespace}).Status.DryRun.Failure)
	assert.False(t, a.Exists(name, live))

	requestSync(a, requestSpec{SyncOverrides: createNamespace})
	a.AwaitReady(1)
	require.True(t, a.Exists(name, live))
	assert.Equal(t, "a", live.Labels["team"])
}

// Each case is named after a field of the request. If that field were ignored, the backoff would be longer than the test's timeout.
func TestARequestsBackoffReplacesTheReleasesBackoff(t *testing.T) {
	const day = 24 * time.Hour
	for name, retry := range map[string]core.RetryBackoff{
		"initial": {Initial: duration(time.Millisecond), Max: duration(day), Factor: ptr.To[int32](3), Limit: ptr.To[int32](6)},
		"factor":  {Initial: duration(time.Millisecond), Max: duration(day), Factor: ptr.To[int32](1), Limit: ptr.To[int32](20)},
		"max":     {Initial: duration(time.Millisecond), Max: duration(time.Millisecond), Factor: ptr.To[int32](10), Limit: ptr.To[int32](9)},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			commit(a, strings.Replace(harness.ConfigMap("settings", "1"), "value:", "no spaces:", 1))
			create(a, manualSync, func(release *core.Release) {
				release.Spec.SyncPolicy.RetryBackoff = core.RetryBackoff{Initial: duration(day), Max: duration(day)}
			})
			requestSync(a, requestSpec{SyncOverrides: overrides{Retry: &retry}})
			release := awaitMessage(a, core.ConditionStalled, core.ReasonDryRunFailed, "no retries are left")
			assert.Equal(t, *retry.Limit+1, release.Status.LastAttempted.Failure.Count)
		})
	}
}
