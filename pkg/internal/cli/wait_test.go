package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/cli/hookplan"
)

func TestWaitForAnEdit(t *testing.T) {
	done, preSync := core.StageDone, core.StagePreSync
	migrateFailed := clitest.WithRun(clitest.Migrate, 1, core.HookFailed)
	tolerated := clitest.WithRun(clitest.Migrate, 1, core.HookFailed, func(entry *core.LifecycleHookStatus) { entry.FollowUpAction = core.FailureContinue })
	for name, test := range map[string]struct {
		edited core.HookReference
		// versions begin with what the write returned.
		versions []*core.Release
		want     outcome
	}{
		"it waits for the executor":               {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.StaleVerdict)}, outcome{waiting: "convoy-hook-executor"}},
		"it waits for a hook that is to start":    {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.WithPending(clitest.Smoke))}, outcome{waiting: "to start"}},
		"it waits for a hook that runs":           {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookRunning))}, outcome{waiting: "to end"}},
		"it ends with the hook's success":         {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookSucceeded))}, outcome{}},
		"it fails with the hook":                  {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done), clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookFailed))}, outcome{err: "exit code 3"}},
		"a later phase is not waited for":         {clitest.Smoke, []*core.Release{clitest.ReleaseAt(preSync, clitest.WithRun(clitest.Migrate, 1, core.HookRunning), clitest.WithPending(clitest.Seed, clitest.Smoke))}, outcome{}},
		"nor is a suspended Release":              {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.Suspended, clitest.WithPending(clitest.Smoke))}, outcome{}},
		"nor is a hook behind a failure":          {clitest.Seed, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed, clitest.WithPending(clitest.Seed))}, outcome{}},
		"an earlier failure is not the write's":   {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed)}, outcome{}},
		"an edited hook's new attempt is":         {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed), clitest.ReleaseAt(preSync, clitest.WithRun(clitest.Migrate, 2, core.HookFailed))}, outcome{err: "failed"}},
		"and so is a hook that the write let by":  {clitest.Migrate, []*core.Release{clitest.ReleaseAt(preSync, migrateFailed, clitest.WithPending(clitest.Seed)), clitest.ReleaseAt(preSync, tolerated, clitest.WithRun(clitest.Seed, 1, core.HookRunning))}, outcome{waiting: "seed"}},
		"a result that was missed is no success":  {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done, clitest.WithRun(clitest.Smoke, 1, core.HookRunning)), clitest.ReleaseAt(preSync, clitest.NextSync)}, outcome{err: "moved on"}},
		"a hook whose if is false is not awaited": {clitest.Smoke, []*core.Release{clitest.ReleaseAt(done)}, outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			old := test.versions[0].Lifecycle.DeepCopy()
			hookplan.SpecOf(old, test.edited).If = "as it was"
			edit := newEdit(old, test.versions[0])
			var got standing
			for _, release := range test.versions {
				got = edit.judge(release)
			}
			test.want.check(t, got)
		})
	}
}

func TestWaitForReadiness(t *testing.T) {
	stalled := clitest.WithCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonHookFailed, "migrate failed")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"Ready ends it":                        {clitest.ReleaseAt(core.StageDone, clitest.Ready), outcome{}},
		"Ready at an earlier generation waits": {clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.Generation++ }), outcome{waiting: "generation 2"}},
		"Ready from before an edit waits":      {clitest.ReleaseAt(core.StageDone, clitest.Ready, clitest.StaleVerdict), outcome{waiting: "convoy-hook-executor"}},
		"Ready from before a run began waits":  {clitest.ReleaseAt(core.StageDone, clitest.Ready, clitest.WithRun(clitest.Smoke, 1, core.HookRunning)), outcome{waiting: "hooks"}},
		"Ready from before a request waits": {
			clitest.ReleaseAt(core.StageDone, clitest.Ready, func(r *core.Release) { r.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync}} }), outcome{waiting: "request"},
		},
		"Stalled fails it":                  {clitest.ReleaseAt(core.StagePreSync, stalled, clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), outcome{err: "migrate failed"}},
		"Stalled from before a retry waits": {clitest.ReleaseAt(core.StagePreSync, stalled, clitest.WithRun(clitest.Migrate, 2, core.HookRunning)), outcome{waiting: "Ready"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.check(t, judgeReadiness(test.release)) })
	}
}

func TestWaitForASync(t *testing.T) {
	servedBy := func(number int64) clitest.Change {
		return func(r *core.Release) { r.Status.LastHandledSyncRequest, r.Status.Render.Number = 4, number }
	}
	noRender := func(r *core.Release) { r.Status.Render.Failure = &core.RenderFailure{Message: "no such branch"} }
	refused := func(r *core.Release) {
		r.Status.LastAttempted.Failure = &core.SyncFailure{Message: "field is immutable"}
	}
	overridden := func(r *core.Release) { r.Status.LastAttempted.RequestedBy, r.Status.LastSuccessful = "ada", nil }
	stalled := clitest.WithCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonRenderFailed, "no such branch")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"an earlier success is not the answer": {clitest.ReleaseAt(core.StageDone), outcome{waiting: "fetched"}},
		"nor is an earlier failure to render":  {clitest.ReleaseAt(core.StageDone, noRender), outcome{waiting: "fetched"}},
		"nor is an earlier sync's failure":     {clitest.ReleaseAt(core.StageApply, refused, servedBy(3)), outcome{waiting: "sync 3 to begin"}},
		"a failed render fails it":             {clitest.ReleaseAt(core.StageDone, servedBy(2), noRender), outcome{err: "no such branch"}},
		"so does a refusal of the request": {clitest.ReleaseAt(core.StageDone, servedBy(2), func(r *core.Release) {
			r.Status.SyncRequestFailure = &core.RequestFailure{Request: 4, Message: "no such object"}
		}), outcome{err: "no such object"}},
		"a sync in progress is waited for":     {clitest.ReleaseAt(core.StageApply, servedBy(2)), outcome{waiting: "stage Apply"}},
		"a failed stage fails it":              {clitest.ReleaseAt(core.StageApply, servedBy(2), refused), outcome{err: "field is immutable"}},
		"a suspension fails it":                {clitest.ReleaseAt(core.StageApply, servedBy(2), clitest.Suspended), outcome{err: "suspended"}},
		"a later sync fails it":                {clitest.ReleaseAt(core.StageApply, clitest.NextSync, servedBy(2)), outcome{err: "gave way to sync 3"}},
		"the sync's end ends it":               {clitest.ReleaseAt(core.StageDone, servedBy(2)), outcome{}},
		"also if the own render waits":         {clitest.ReleaseAt(core.StageDone, servedBy(3), overridden), outcome{}},
		"an override outlasts a broken source": {clitest.ReleaseAt(core.StageApply, servedBy(2), overridden, noRender, stalled), outcome{waiting: "stage Apply"}},
	} {
		t.Run(name, func(t *testing.T) {
			asked := &requestedSync{request: core.Request{ID: 4, Action: core.ActionSync, User: "ada"}, after: 1}
			test.want.check(t, asked.judge(test.release))
		})
	}
}

func TestWaitForAnAction(t *testing.T) {
	meant := runOf(clitest.Migrate, 2, 1)
	skip := core.Request{ID: 4, Action: core.ActionSkip, Run: &meant}
	echoed := func(r *core.Release) { r.Status.LastHandledHookAction = skip.ID }
	noted := func(entry *core.LifecycleHookStatus) { entry.Request = &skip }
	at := func(changes ...clitest.Change) *core.Release { return clitest.ReleaseAt(core.StagePreSync, changes...) }
	for name, test := range map[string]struct {
		got  standing
		want outcome
	}{
		"a request waits for its echo":          {judgeAnswer(at(clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), skip), outcome{waiting: "take up"}},
		"a skip that was noted has worked":      {judgeAnswer(at(echoed, clitest.WithRun(clitest.Migrate, 1, core.HookSkipped, noted)), skip), outcome{}},
		"one that was only echoed has not":      {judgeAnswer(at(echoed, clitest.WithRun(clitest.Migrate, 2, core.HookRunning)), skip), outcome{err: "too late"}},
		"a retry passes over the old failure":   {judgeRetry(at(clitest.WithRun(clitest.Migrate, 1, core.HookFailed), clitest.WithPending(clitest.Migrate)), meant), outcome{waiting: "to start"}},
		"a retry fails with its attempt":        {judgeRetry(at(clitest.WithRun(clitest.Migrate, 2, core.HookFailed)), meant), outcome{err: "exit code 3"}},
		"a retry succeeds with its attempt":     {judgeRetry(at(clitest.WithRun(clitest.Migrate, 2, core.HookSucceeded)), meant), outcome{}},
		"a retry that cannot start says why":    {judgeRetry(at(clitest.Suspended, clitest.WithRun(clitest.Migrate, 1, core.HookFailed)), meant), outcome{err: "suspended"}},
		"a retry does not outwait its own sync": {judgeRetry(at(clitest.NextSync), meant), outcome{err: "moved on"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.check(t, test.got) })
	}
}

// outcome is a part of what a wait says that it waits for, or of its error. If both are empty, it has succeeded.
type outcome struct{ waiting, err string }

func (want outcome) check(t *testing.T, got standing) {
	t.Helper()
	if want.err != "" {
		assert.ErrorContains(t, got.failure, want.err)
		return
	}
	assert.Equal(t, want.waiting == "", got.waitingFor == "", "it waits for %q", got.waitingFor)
	assert.Contains(t, got.waitingFor, want.waiting)
	assert.NoError(t, got.failure)
}
