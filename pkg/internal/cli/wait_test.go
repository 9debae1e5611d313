package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
)

func TestWaitForAnEdit(t *testing.T) {
	done, preSync := core.StageDone, core.StagePreSync
	migrateFailed := clitest.WithRun(clitest.Migrate, 1, core.HookFailed)
	tolerated := clitest.WithRun(clitest.Migrate, 1, core.HookFailed, func(entry *core.LifecycleHookStatus) { entry.FollowUpAction = core.FailureContinue })
	for name, test := range map[string]struct {
		edited core.HookReference
		// versions are the successive versions of the Release. The first is the response to the update.
		versions []*core.Release
		want     outcome
	}{
		"waits for the executor":                   {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.StaleVerdict)}, outcome{waiting: "convoy-hook-executor"}},
		"waits for a pending hook":                 {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.WithPending(clitest.Smoke))}, outcome{waiting: "to start"}},
		"waits for a running hook":                 {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookRunning))}, outcome{waiting: "to finish"}},
		"succeeds if the hook succeeds":            {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookSucceeded))}, outcome{}},
		"fails if the hook fails":                  {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookFailed))}, outcome{err: "exit code 3"}},
		"does not wait for a later phase":          {clitest.Smoke, []*core.Release{clitest.ReleaseAt(preSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning), clitest.WithPending(clitest.Seed, clitest.Smoke))}, outcome{}},
		"does not wait for a suspended Release":    {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.Suspended, clitest.WithPending(clitest.Smoke))}, outcome{}},
		"does not wait for a blocked hook":         {clitest.Seed, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed, clitest.WithPending(clitest.Seed))}, outcome{}},
		"ignores a failure from before the update": {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed)}, outcome{}},
		"fails if the new attempt fails":           {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed), clitest.ReleaseAt(preSync, clitest.WithRun(clitest.Migrate, 2, core.HookFailed))}, outcome{err: "failed"}},
		"waits for a hook that was unblocked":      {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed, clitest.WithPending(clitest.Seed)), clitest.ReleaseAt(preSync, tolerated, clitest.WithRun(clitest.Seed, 1, core.HookRunning))}, outcome{waiting: "seed"}},
		"fails if the result was missed":           {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookRunning)), clitest.ReleaseAt(preSync, clitest.NextSync)}, outcome{err: "is no longer in"}},
		"does not wait if the condition is false":  {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done)}, outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			old := test.versions[0].Lifecycle.DeepCopy()
			hookplan.SpecOf(old, test.edited).If = "old condition"
			edit := newLifecycleEdit(old, test.versions[0])
			var got waitState
			for _, release := range test.versions {
				got = edit.check(release)
			}
			test.want.assertMatches(t, got)
		})
	}
}

func TestWaitForReadiness(t *testing.T) {
	stalled := clitest.WithCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonHookFailed, "migrate failed")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"succeeds when Ready":                     {clitest.ReleaseAt(core.StageDone, clitest.Ready), outcome{}},
		"ignores Ready of an older generation":    {clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.Generation++ }), outcome{waiting: "generation 2"}},
		"ignores Ready from before a hook edit":   {clitest.ReleaseAt(core.StageDone, clitest.Ready, clitest.StaleVerdict), outcome{waiting: "convoy-hook-executor"}},
		"ignores Ready from before a run started": {clitest.ReleaseAt(core.StageDone, clitest.Ready, clitest.WithRun(clitest.Smoke, 1, core.HookRunning)), outcome{waiting: "hooks"}},
		"ignores Ready from before a sync request": {
			clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync}} }), outcome{waiting: "request"},
		},
		"fails when Stalled":                  {clitest.ReleaseAt(core.StagePreSync, stalled, clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), outcome{err: "migrate failed"}},
		"ignores Stalled from before a retry": {clitest.ReleaseAt(core.StagePreSync, stalled, clitest.WithRun(clitest.Migrate, 2, core.HookRunning)), outcome{waiting: "Ready"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.assertMatches(t, checkReadiness(test.release)) })
	}
}

func TestWaitForASync(t *testing.T) {
	handledAsSync := func(number int64) clitest.Change {
		return func(r *core.Release) { r.Status.LastHandledSyncRequest, r.Status.Render.Number = 4, number }
	}
	renderFailed := func(r *core.Release) { r.Status.Render.Failure = &core.RenderFailure{Message: "no such branch"} }
	applyFailed := func(r *core.Release) {
		r.Status.LastAttempted.Failure = &core.SyncFailure{Message: "field is immutable"}
	}
	overridden := func(r *core.Release) { r.Status.LastAttempted.RequestedBy, r.Status.LastSuccessful = "ada", nil }
	stalled := clitest.WithCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonRenderFailed, "no such branch")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"ignores an earlier successful sync": {clitest.ReleaseAt(core.StageDone), outcome{waiting: "fetched"}},
		"ignores an earlier failed render":   {clitest.ReleaseAt(core.StageDone, renderFailed), outcome{waiting: "fetched"}},
		"ignores an earlier failed sync":     {clitest.ReleaseAt(core.StageApply, applyFailed, handledAsSync(3)), outcome{waiting: "sync 3 to start"}},
		"fails if the render fails":          {clitest.ReleaseAt(core.StageDone, handledAsSync(2), renderFailed), outcome{err: "no such branch"}},
		"fails if the request is rejected": {clitest.ReleaseAt(core.StageDone, handledAsSync(2), func(r *core.Release) {
			r.Status.SyncRequestFailure = &core.RequestFailure{Request: 4, Message: "no such object"}
		}), outcome{err: "no such object"}},
		"waits for a sync in progress":      {clitest.ReleaseAt(core.StageApply, handledAsSync(2)), outcome{waiting: "stage Apply"}},
		"fails if a stage fails":            {clitest.ReleaseAt(core.StageApply, handledAsSync(2), applyFailed), outcome{err: "field is immutable"}},
		"fails if the Release is suspended": {clitest.ReleaseAt(core.StageApply, handledAsSync(2), clitest.Suspended), outcome{err: "suspended"}},
		"fails if a later sync starts":      {clitest.ReleaseAt(core.StageApply, clitest.NextSync, handledAsSync(2)), outcome{err: "superseded by sync 3"}},
		"succeeds when the sync is done":    {clitest.ReleaseAt(core.StageDone, handledAsSync(2)), outcome{}},
		"succeeds when a sync with overrides is done and the next render is waiting": {clitest.ReleaseAt(core.StageDone, handledAsSync(3), overridden), outcome{}},
		"waits for a sync with overrides although the source cannot be rendered":     {clitest.ReleaseAt(core.StageApply, handledAsSync(2), overridden, renderFailed, stalled), outcome{waiting: "stage Apply"}},
	} {
		t.Run(name, func(t *testing.T) {
			requested := &requestedSync{request: core.Request{ID: 4, Action: core.ActionSync, User: "ada"}, previousSync: 1}
			test.want.assertMatches(t, requested.check(test.release))
		})
	}
}

func TestWaitForAnAction(t *testing.T) {
	target := runOf(clitest.Migrate, 2, 1)
	skip := core.Request{ID: 4, Action: core.ActionSkip, Run: &target}
	handled := func(r *core.Release) { r.Status.LastHandledHookAction = skip.ID }
	recorded := func(entry *core.LifecycleHookStatus) { entry.Request = &skip }
	at := func(changes ...clitest.Change) *core.Release { return clitest.ReleaseAt(core.StagePreSync, changes...) }
	for name, test := range map[string]struct {
		got  waitState
		want outcome
	}{
		"waits until the request is handled":           {checkActionHandled(at(clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), skip), outcome{waiting: "to handle the request"}},
		"a skip succeeds if the run records it":        {checkActionHandled(at(handled, clitest.WithRun(clitest.Migrate, 1, core.HookSkipped, recorded)), skip), outcome{}},
		"a skip fails if the run does not record it":   {checkActionHandled(at(handled, clitest.WithRun(clitest.Migrate, 2, core.HookRunning)), skip), outcome{err: "too late"}},
		"a retry ignores the old failure":              {checkRetry(at(clitest.WithRun(clitest.Migrate, 1, core.HookFailed), clitest.WithPending(clitest.Migrate)), target), outcome{waiting: "to start"}},
		"a retry fails if the new attempt fails":       {checkRetry(at(clitest.WithRun(clitest.Migrate, 2, core.HookFailed)), target), outcome{err: "exit code 3"}},
		"a retry succeeds if the new attempt succeeds": {checkRetry(at(clitest.WithRun(clitest.Migrate, 2, core.HookSucceeded)), target), outcome{}},
		"a retry that cannot start says why":           {checkRetry(at(clitest.Suspended, clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), target), outcome{err: "suspended"}},
		"a retry fails if the next sync starts":        {checkRetry(at(clitest.NextSync), target), outcome{err: "is no longer in"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.assertMatches(t, test.got) })
	}
}

func TestWaitForTheSkipOfAHookThatHasNoRun(t *testing.T) {
	target := runOf(clitest.Migrate, 2, 0)
	skip := core.Request{ID: 4, Action: core.ActionSkip, Run: &target}
	handled := func(r *core.Release) { r.Status.LastHandledHookAction = skip.ID }
	pending := clitest.WithPending(clitest.Migrate)
	revisionIsMissing := func(r *core.Release) { r.Status.HookVerdict.Message = "the ReleaseRevision of sync 2 no longer exists" }
	for name, test := range map[string]struct {
		changes []clitest.Change
		want    outcome
	}{
		"fails if the hook is still pending":         {[]clitest.Change{handled, pending}, outcome{err: `"migrate" is still pending`}},
		"says why the hook cannot start":             {[]clitest.Change{handled, pending, revisionIsMissing}, outcome{err: "no longer exists"}},
		"succeeds if the hook has been removed":      {[]clitest.Change{handled}, outcome{}},
		"succeeds if it is pending in the next sync": {[]clitest.Change{handled, clitest.NextSync, pending}, outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			test.want.assertMatches(t, checkActionHandled(clitest.ReleaseAt(core.StagePreSync, test.changes...), skip))
		})
	}
}

// outcome is the expected state of a wait. waiting is a substring of what the command is waiting for, and err is a substring of
// the error. If both are empty, the wait must have succeeded.
type outcome struct{ waiting, err string }

func (want outcome) assertMatches(t *testing.T, got waitState) {
	t.Helper()
	if want.err != "" {
		assert.ErrorContains(t, got.failure, want.err)
		return
	}
	assert.Equal(t, want.waiting == "", got.waitingFor == "", "waiting for %q", got.waitingFor)
	assert.Contains(t, got.waitingFor, want.waiting)
	assert.NoError(t, got.failure)
}
