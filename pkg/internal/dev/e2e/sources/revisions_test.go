package sources

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// commitAs commits files to the repository of an App, and returns the entry that the status should have for the source name.
func commitAs(repository *harness.App, name, subject string, changed files) core.SourceRevision {
	repository.T.Helper()
	// The commit is made on another branch, so that no poll can find it before it has its message.
	repository.Git("checkout", "--quiet", "-B", "draft")
	repository.CommitWithoutPoll(changed)
	repository.Git("commit", "--quiet", "--amend", "--author=Ada <ada@example.com>", "--message="+subject+"\n\nThe body.")
	repository.Git("branch", "--force", "live")
	return core.SourceRevision{Kind: "GitRepository", Name: name, Revision: repository.Git("rev-parse", "HEAD"), Subject: subject, Author: "Ada"}
}

const liveSource = "source: {type: gitRepository, gitRepository: {name: files, ref: {branch: live}}}\n"

func awaitSources(a *harness.App, want ...core.SourceRevision) *core.Release {
	a.T.Helper()
	for _, entry := range want {
		a.RequestReconcile(&source.GitRepository{}, entry.Name)
	}
	return a.Await(fmt.Sprintf("the render to have the sources %v", want), func(release *core.Release) bool {
		return release.Status.Render != nil && slices.Equal(want, release.Status.Render.Sources)
	})
}

func TestTheStatusAndTheHistoryNameTheCommitsOfEachSource(t *testing.T) {
	a, other := newApp(t), sandbox.NewApp(t)
	chart := commitAs(a, "files", "Add the chart", chartWithExpression(".Values.a"))
	one := commitAs(other, "other", "Set one \u202e", files{"values.yaml": "a: one"})
	putSource(a, "GitRepository", "other", "url: %q", a.GitURL+"/"+other.Namespace)
	a.RequestReconcile(&source.GitRepository{}, "files")
	create(a, liveSource+withValues("{type: gitRepository, gitRepository: {name: other, ref: {branch: live}, paths: [values.yaml]}}"))
	first := []core.SourceRevision{chart, one}
	assert.Equal(t, first, a.AwaitReady(1).Status.LastSuccessful.Sources)

	readme := commitAs(a, "files", "Add a README", files{"README": "hello"})
	status := awaitSources(a, readme, one).Status
	assert.EqualValues(t, 1, status.Render.Number, "the commit changes nothing")
	assert.Equal(t, first, status.LastAttempted.Sources)

	broken := commitAs(other, "other", "Break the values", files{"values.yaml": "a: ["})
	assert.NotNil(t, awaitSources(a, readme, broken).Status.Render.Failure)

	two := commitAs(other, "other", "Set two", files{"values.yaml": "a: two"})
	second := []core.SourceRevision{readme, two}
	awaitSources(a, second...)
	assert.Equal(t, second, a.AwaitReady(2).Status.LastApplied.Sources)

	a.MustKubectl("convoy", "release", "rollback", a.Name, "--to=1")
	status = a.AwaitReady(3).Status
	assert.Equal(t, first, status.Render.Sources)

	var history core.ReleaseHistory
	require.NoError(t, json.Unmarshal([]byte(a.MustKubectl("get", "release", a.Name, "--subresource=history", "--output=json")), &history))
	require.Len(t, history.Syncs, 3)
	for i, want := range [][]core.SourceRevision{first, second, first} {
		assert.Equal(t, want, history.Syncs[i].Sources, "sync %d", i+1)
	}
	assert.Contains(t, a.MustKubectl("convoy", "release", "history", a.Name),
		`"Add the chart" by Ada; other@`+one.Revision[:7]+` "Set one \u202e" by Ada`)
}

func TestAnAutomaticRollbackHasTheCommitThatItReturnsTo(t *testing.T) {
	a := newApp(t)
	good := commitAs(a, "files", "Add the settings", files{"app/a.yaml": harness.ConfigMap("a", "1")})
	a.RequestReconcile(&source.GitRepository{}, "files")
	release := newRelease(a, liveSource+"failurePolicy: {rollback: OnReleaseFailure}")
	release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Second}
	a.Create(release)
	a.AwaitReady(1)

	// The sandbox has no node, so the Pod never becomes healthy.
	bad := commitAs(a, "files", "Add a Pod", files{"app/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"})
	awaitSources(a, bad)
	status := a.Await("the rollback", func(release *core.Release) bool { return release.Status.LastAttempted.RollbackCause != "" }).Status
	assert.Equal(t, []core.SourceRevision{good}, status.LastAttempted.Sources)
	assert.Equal(t, []core.SourceRevision{bad}, status.Render.Sources)
}
