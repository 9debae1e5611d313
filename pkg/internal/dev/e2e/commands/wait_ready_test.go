package commands

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const neverReady = "readinessGates: [{conditionType: example.com/never}]"

func web(spec, podSpec string) harness.Files {
	return harness.Files{"app/web.yaml": webDeployment(spec, podSpec)}
}

func TestWaitForReadyFailsOnADegradedSyncAndSucceedsOnItsRollback(t *testing.T) {
	a := deployed(t, web("", ""), manualSync)
	a.CommitWithoutPoll(web("progressDeadlineSeconds: 1", neverReady))
	fails(a, "sync 2 is degraded: Deployment "+a.Namespace+"/web", "sync", "--wait-for", "ready")
	assert.Contains(t, succeeds(a, "rollback", "--wait-for", "ready"), "release/app is Ready at sync 3")
	fails(a, "--wait-for cannot be used with a dry run", "sync", "--dry-run", "--wait-for=ready")
}

func TestPlainWaitWarnsAndWaitForReadyDoesNotAcceptTheNextSync(t *testing.T) {
	a := deployed(t, web("", ""), manualSync)
	a.CommitWithoutPoll(web("", neverReady))
	assert.Contains(t, succeeds(a, "sync", "--wait"), "Warning: sync 2 is done, but the Release is not healthy")

	var output bytes.Buffer
	command := a.KubectlCommand("", "convoy", "release", "sync", a.Name, "--wait-for=ready")
	command.Stdout, command.Stderr = &output, &output
	require.NoError(t, command.Start())
	a.Await("sync 3 to be done", func(release *core.Release) bool { return release.Status.LastSuccessful.Number == 3 })
	a.CommitWithoutPoll(web("", ""))
	a.Sync()
	require.Error(t, command.Wait(), output.String())
	assert.Contains(t, output.String(), "sync 3 was superseded by sync 4")
}

func TestWaitForReadyFailsIfTheSyncIsRolledBack(t *testing.T) {
	a := deployed(t, config("one"), manualSync, func(release *core.Release) {
		release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Second}
		release.Spec.FailurePolicy.Rollback = core.RollbackOnWaveFailure
	})
	a.CommitWithoutPoll(web("", neverReady))
	// The syncer may write the degraded status before it begins the rollback.
	assert.Regexp(t, `sync 2 (is degraded|was rolled back): .*Deployment \S+/web`, exits(a, 1, "sync", "--wait-for=ready"))
}

func TestWaitForReadyAfterASyncOfAnotherRevisionAndAfterARetry(t *testing.T) {
	a := deployed(t, config("one"), manualSync)
	first := a.Git("rev-parse", "HEAD")
	a.CommitWithoutPoll(config("two"))
	// The Release is Ready only until its own revision has been rendered again.
	assert.Regexp(t, "is Ready at sync 2|sync 2 is done and healthy, but", succeeds(a, "sync", "--revision="+first, "--wait-for=ready"))

	a.EditHooks(func(hooks *core.ReleaseLifecycle) {
		hooks.PostSync = []core.LifecycleHookSpec{harness.Pod("smoke", "true")}
	})
	assert.Contains(t, succeeds(a, "sync", "--wait-for=ready"), "release/app is Ready at sync 3")
	assert.Contains(t, succeeds(a, "hook retry", "smoke", "--wait-for=ready"), "release/app is Ready at sync 3")
}
