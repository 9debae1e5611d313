package notifications

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// useOwnedRepository moves the source to a URL with an owner and a name, as on a Git server. It returns a function that pushes a
// commit there.
func (a app) useOwnedRepository() func(harness.Files) string {
	a.Git("clone", "--bare", "--shared", ".", "../"+a.Namespace+"-owner/repo")
	a.MustKubectl("patch", "cvgit", harness.RepositoryName, "--type=merge", fmt.Sprintf(`--patch={"spec":{"url":"%s/%s-owner/repo"}}`, a.GitURL, a.Namespace))
	return func(files harness.Files) string {
		commit := a.CommitWithoutPoll(files)
		a.Git("push", "../"+a.Namespace+"-owner/repo", "main")
		a.RequestReconcile(&source.GitRepository{}, harness.RepositoryName)
		return commit
	}
}

func TestTeamsGitHubAndGitLabAreToldOfAFailureAndItsFix(t *testing.T) {
	a := newApp(t)
	push := a.useOwnedRepository()
	teams, github, gitlab := providertest.NewTeams(t), providertest.NewGitHub(t, credential), providertest.NewGitLab(t, credential)
	a.putSecret("teams", teams.URL)
	a.notify("teams", "events: [RenderFailed, Recovered], type: teams, teams: {urlRef: {name: teams, key: value}}")
	for name, server := range map[string]*providertest.Server{"github": github, "gitlab": gitlab} {
		a.notify(name, fmt.Sprintf("type: %s, %[1]s: {url: %q, sourceHosts: [%q], tokenRef: {name: credential, key: value}}", name, server.URL, hostOf(t, a.GitURL)))
	}

	broken := push(harness.Files{"app/all.yaml": "kind: ["})
	a.awaitPoll()
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReason(core.ConditionReady, core.ReasonRenderFailed)
	fix := push(harness.Files{"app/all.yaml": settings("1")})
	a.Eventually("all messages", func() bool {
		return len(teams.Received()) >= 2 && len(github.Received()) >= 4 && len(gitlab.Received()) >= 4
	})

	assert.Regexp(t, "(?s)the render has failed.*"+broken[:7], teams.Received()[0].Text)
	assert.Regexp(t, "(?s)has recovered.*"+fix[:7], teams.Received()[1].Text)
	for failed, server := range map[string]*providertest.Server{"failure": github, "failed": gitlab} {
		var statuses []string
		for _, delivery := range server.Received() {
			assert.Equal(t, []string{a.Namespace + "-owner/repo", "convoy/" + a.Namespace + "/app"}, []string{delivery.Repository, delivery.Context})
			statuses = append(statuses, delivery.Commit+" "+delivery.State)
		}
		assert.Equal(t, []string{broken + " pending", broken + " " + failed, fix + " pending", fix + " success"}, statuses)
	}
}
