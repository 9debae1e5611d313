package cli

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func TestWaitUntilReadyAtASync(t *testing.T) {
	type versions = []*core.Release
	handled := func(r *core.Release) { r.Status.LastHandledSyncRequest = 4 }
	at := func(stage core.SyncStage, changes ...clitest.Change) *core.Release {
		return clitest.ReleaseAt(stage, append(changes, handled)...)
	}
	healthy := clitest.WithCondition(core.ConditionHealthy, metav1.ConditionTrue, core.ReasonSucceeded, "")
	web := func(health core.ObjectHealth) clitest.Change {
		return func(r *core.Release) {
			r.Status.Objects.Problems = []core.ObjectProblem{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Health: health, Message: "exit code 3"}}
			clitest.WithCondition(core.ConditionHealthy, metav1.ConditionFalse, string(health), "Deployment web (exit code 3)")(r)
		}
	}
	degraded := web(core.ObjectDegraded)
	applying := func(r *core.Release) { r.Status.LastAttempted.Applied = 1 }
	failure := func(count int32, message string) clitest.Change {
		return func(r *core.Release) {
			r.Status.LastAttempted.Failure = &core.SyncFailure{Count: count, Message: message}
		}
	}
	oneRetry := func(r *core.Release) { r.Spec.SyncPolicy.RetryBackoff.Limit = new(int32(1)) }
	rolledBack := func(r *core.Release) { r.Status.LastAttempted.RollbackCause = "sync 2 did not become healthy in time" }
	lastHealthy := func(number int64) clitest.Change {
		return func(r *core.Release) { r.Status.LastHealthy = &core.SyncSummary{Number: number} }
	}
	nextIsHeld := func(r *core.Release) { r.Status.Render.HeldBy = &core.SyncHold{Reason: core.ReasonWaitingForSync} }
	unreachable := clitest.WithCondition(core.ConditionHealthy, metav1.ConditionUnknown, core.ReasonUnreachable, "no answer")
	earlier := func(changes ...clitest.Change) *core.Release {
		release := clitest.ReleaseAt(core.StageDone, changes...)
		release.Status.LastAttempted.Number, release.Status.LastSuccessful.Number = 1, 1
		return release
	}
	done, apply, started := core.StageDone, core.StageApply, at(core.StageDryRun)
	stillDegraded, holdsUpAWave := at(done, degraded), at(apply, applying, degraded, failure(1, "wave 1 cannot start because of Deployment web (exit code 3)"))

	for name, test := range map[string]struct {
		// versions are seen recoveryGrace apart.
		versions versions
		want     outcome
	}{
		"succeeds when the sync is Ready":                   {versions{at(done, healthy, clitest.Ready)}, outcome{}},
		"ignores Ready from before the request":             {versions{earlier(healthy, clitest.Ready)}, outcome{waiting: "fetched"}},
		"ignores Ready while the sync has not begun":        {versions{earlier(healthy, clitest.Ready, handled)}, outcome{waiting: "sync 2 to start"}},
		"ignores health before the sync is done":            {versions{at(core.StagePreSync, healthy)}, outcome{waiting: "stage PreSync"}},
		"waits for health, and names the cause":             {versions{at(done, web(core.ObjectProgressing))}, outcome{waiting: "exit code 3"}},
		"fails when an object is degraded":                  {versions{started, stillDegraded}, outcome{err: "sync 2 is degraded: Deployment web: exit code 3"}},
		"fails when an object is missing":                   {versions{at(done, web(core.ObjectMissing))}, outcome{err: "is degraded"}},
		"fails when an object is degraded in a wave":        {versions{started, at(apply, applying, degraded)}, outcome{err: "is degraded"}},
		"does not trust old problems while unreachable":     {versions{at(done, degraded, unreachable)}, outcome{waiting: "no answer"}},
		"ignores an old problem until the object's wave":    {versions{earlier(degraded), at(apply, applying, degraded), at(apply, applying, degraded)}, outcome{waiting: "stage Apply"}},
		"gives an old problem time to go away":              {versions{earlier(degraded), stillDegraded}, outcome{waiting: "healthy"}},
		"fails if an old problem stays":                     {versions{earlier(degraded), stillDegraded, stillDegraded}, outcome{err: "is degraded"}},
		"fails if an old problem holds up a wave":           {versions{earlier(degraded), holdsUpAWave, holdsUpAWave}, outcome{err: "is degraded"}},
		"waits for a retry":                                 {versions{at(apply, oneRetry, failure(1, "webhook is down"))}, outcome{waiting: "webhook is down"}},
		"fails when no retry is left":                       {versions{at(apply, oneRetry, failure(2, "webhook is down"))}, outcome{err: "webhook is down"}},
		"fails when a hook blocks the sync":                 {versions{at(core.StagePreSync, failure(0, "migrate failed"), clitest.WithRun(clitest.Migrate, 1, core.HookFailed))}, outcome{err: "migrate failed"}},
		"waits for a hook that has been retried":            {versions{at(core.StagePreSync, failure(0, "migrate failed"), clitest.WithRun(clitest.Migrate, 2, core.HookSucceeded))}, outcome{waiting: "sync 2"}},
		"fails if a finished sync is rolled back":           {versions{started, at(done, clitest.NextSync, rolledBack, healthy, clitest.Ready)}, outcome{err: "was rolled back: sync 2 did not"}},
		"fails if only the next sync is Ready":              {versions{started, at(done, clitest.NextSync, lastHealthy(3), healthy, clitest.Ready)}, outcome{err: "superseded by sync 3"}},
		"fails if only the previous sync was healthy":       {versions{started, at(done, clitest.NextSync, lastHealthy(1))}, outcome{err: "superseded by sync 3"}},
		"succeeds if the sync was healthy before the next":  {versions{started, at(done, clitest.NextSync, lastHealthy(2))}, outcome{}},
		"fails if the sync was healthy only for a moment":   {versions{at(done, lastHealthy(2), web(core.ObjectProgressing)), at(done, clitest.NextSync, lastHealthy(2))}, outcome{err: "superseded by sync 3"}},
		"succeeds if only a held render keeps Ready False":  {versions{at(done, healthy, nextIsHeld)}, outcome{}},
		"still waits for health while a render is held":     {versions{at(done, web(core.ObjectProgressing), nextIsHeld)}, outcome{waiting: "healthy"}},
		"fails if the Release is deleted after it was done": {versions{at(done, func(r *core.Release) { r.DeletionTimestamp = clitest.Second(10) })}, outcome{err: "being deleted"}},
	} {
		t.Run(name, func(t *testing.T) {
			wait := newReadyWait(&requestedSync{request: core.Request{ID: 4, Action: core.ActionSync, User: "ada"}, previousSync: 1},
				func() *core.TreeResult { return &core.TreeResult{} })
			var got waitState
			for i, release := range test.versions {
				got = wait.check(release, clitest.Second(0).Add(time.Duration(i)*recoveryGrace))
			}
			test.want.assertMatches(t, got)
		})
	}
}
