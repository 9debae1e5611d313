package triggers

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func configMapData(a app, name string) map[string]string {
	var configMap corev1.ConfigMap
	a.Exists(name, &configMap)
	return configMap.Data
}

func TestTheExampleGivesEachPullRequestAPreview(t *testing.T) {
	a := newApp(t)
	commit := a.InstallPreviews(secret)
	preview, other := a.Named("shop-pr-1234567"), a.Named("shop-pr-8")

	require.Equal(t, "200, Created shop-pr-1234567", a.deliver("pull_request", a.pullRequest("opened", 1234567, commit), secret))
	require.Equal(t, "200, Created shop-pr-8", a.deliver("pull_request", a.pullRequest("opened", 8, commit), secret))
	preview.AwaitPod(core.PhasePreSync, "seed")
	assert.Empty(t, configMapData(a, preview.Name), "nothing may be applied before the database is seeded")
	assert.Equal(t, preview.Name, preview.FinishHookPod(core.PhasePreSync, "seed", 0).Spec.Containers[0].Env[0].Value)
	other.FinishHookPod(core.PhasePreSync, "seed", 0)
	a.Eventually("the ConfigMaps of both previews", func() bool { return configMapData(a, preview.Name) != nil && configMapData(a, other.Name) != nil })
	assert.Equal(t, map[string]string{"greeting": "Welcome", "title": specialCharacters}, configMapData(a, preview.Name))
	a.awaitTemplateReason(preview.Name, "Applied")
	// Until the first sync has succeeded, a new commit would also count as an install, and would run the seed hook again.
	preview.Await("the install to finish", func(release *core.Release) bool { return release.Status.LastSuccessful != nil })

	next := a.CommitWithoutPoll(harness.Files{"chart/values.yaml": "{image: " + harness.Image + ", greeting: Hello}"})
	require.Equal(t, "200, Updated shop-pr-1234567", a.deliver("pull_request", a.pullRequest("synchronize", 1234567, next), secret))
	a.Eventually("the new commit to be applied", func() bool { return configMapData(a, preview.Name)["greeting"] == "Hello" })
	assert.Equal(t, "Welcome", configMapData(a, other.Name)["greeting"])

	require.Equal(t, "200, Deleted shop-pr-1234567", a.deliver("pull_request", a.pullRequest("closed", 1234567, next), secret))
	assert.Equal(t, preview.Name, preview.FinishHookPod(core.PhasePostDelete, "drop", 0).Spec.Containers[0].Env[0].Value)
	preview.AwaitDeleted()
	assert.Empty(t, configMapData(a, preview.Name))
	assert.NotEmpty(t, configMapData(a, other.Name))
	assert.Equal(t, map[string]int{"seed": 2, "drop": 1}, a.Workloads())
	assert.True(t, a.Named("shop-template").Release().Spec.Suspend)
}

// This test is not parallel, because it kills convoy-webhook.
func TestAReopenedPullRequestWaitsForTheDeletionAndSurvivesARestart(t *testing.T) {
	a := newSerialApp(t)
	a.Commit(harness.Files{"app/page.yaml": harness.ConfigMap("page", "up")})
	template := a.NewRelease(core.ReleaseLifecycle{PostDelete: []core.LifecycleHookSpec{harness.Pod("drop", "true")}})
	template.Spec.Suspend = true
	a.Create(template)
	a.apply(trigger(`patches: [
		{apiVersion: v1, kind: Secret, merge: {stringData: {password: '{{ .event.value }}'}}},
		{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Release, sourceName: app, merge: {spec: {suspend: false}}}]`))
	preview := a.Named("pr")
	password := func() (string, int) {
		var found corev1.Secret
		a.Exists("pr", &found)
		return string(found.Data["password"]), len(found.OwnerReferences)
	}
	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "value": "first"}))
	first := preview.AwaitReady(1)
	a.Eventually("the Secret to belong to the Release too", func() bool { _, owners := password(); return owners == 2 })

	require.Equal(t, "200, Deleted pr", a.fire("delete", object{"name": "pr"}))
	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "value": "second"}))
	require.NoError(t, a.Signal("convoy-webhook", syscall.SIGKILL))

	preview.StartHookPod(core.PhasePostDelete, "drop")
	assert.Contains(t, a.awaitTemplateReason("pr", "WaitingForDeletion"), "Release "+a.Namespace+"/pr")
	value, _ := password()
	assert.Equal(t, "first", value, "the Secret must not change while the delete hook runs")

	preview.FinishHookPod(core.PhasePostDelete, "drop", 0)
	preview.Await("a new Release", func(release *core.Release) bool { return release.UID != first.UID })
	value, _ = password()
	assert.Equal(t, "second", value)
	preview.AwaitReady(1)
	a.Eventually("convoy-webhook to restart", func() bool { return a.fire("create", object{"name": "pr"}) == "200, AlreadyExists pr" })
}

func TestASignedPushCausesASyncImmediately(t *testing.T) {
	a := newApp(t)
	a.MustKubectl("patch", "gitrepository", harness.RepositoryName, "--type=merge", `--patch={"spec":{"interval":"24h"}}`)
	a.Create(&source.GitRepository{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: source.GitRepositorySpec{
		URL: a.GitURL + "/other", Interval: &metav1.Duration{Duration: 24 * time.Hour},
	}})
	a.Commit(harness.Files{"app/page.yaml": harness.ConfigMap("page", "one")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	repositories := "repositories: [{name: example/" + a.Namespace + "}]"
	a.apply(resource("GitHubWebhook", "signed", "{"+secretToken+", "+repositories+"}"))
	push := object{"ref": "refs/heads/main", "repository": a.repository()}

	a.CommitWithoutPoll(harness.Files{"app/page.yaml": harness.ConfigMap("page", "two")})
	assert.Equal(t, "400, Invalid signature in X-Hub-Signature-256", a.deliver("push", push, "guess"))
	a.apply(resource("GitHubWebhook", "open", "{allowUnauthenticated: true, "+repositories+"}"))
	assert.Equal(t, "200", a.deliver("push", push, "guess"))
	assert.Empty(t, a.MustKubectl("get", "githubwebhooks", "--output=jsonpath={..deliveries}"), "an unsigned push must not cause a poll")
	assert.Equal(t, "one", a.ConfigMapValue("page"))

	assert.Equal(t, "200", a.deliver("push", push, secret))
	a.awaitValue("page", "two")
	assert.Empty(t, a.MustKubectl("get", "gitrepository", "other", "--output=jsonpath={.metadata.annotations}"))
}
