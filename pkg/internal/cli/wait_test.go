package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWaitForAnEdit(t *testing.T) {
	done, preSync := core.StageDone, core.StagePreSync
	migrateFailed := withRun(migrate, 1, core.HookFailed)
	tolerated := withRun(migrate, 1, core.HookFailed, func(entry *core.LifecycleHookStatus) { entry.FollowUpAction = core.FailureContinue })
	for name, test := range map[string]struct {
		edited core.HookReference
		// versions begin with what the write returned.
		versions []*core.Release
		want     outcome
	}{
		"it waits for the executor":               {smoke, []*core.Release{releaseAt(done, staleVerdict)}, outcome{waiting: "convoy-hook-executor"}},
		"it waits for a hook that is to start":    {smoke, []*core.Release{releaseAt(done, withPending(smoke))}, outcome{waiting: "to start"}},
		"it waits for a hook that runs":           {smoke, []*core.Release{releaseAt(done), releaseAt(done, withRun(smoke, 1, core.HookRunning))}, outcome{waiting: "to end"}},
		"it ends with the hook's success":         {smoke, []*core.Release{releaseAt(done), releaseAt(done, withRun(smoke, 1, core.HookSucceeded))}, outcome{}},
		"it fails with the hook":                  {smoke, []*core.Release{releaseAt(done), releaseAt(done, withRun(smoke, 1, core.HookFailed))}, outcome{err: "exit code 3"}},
		"a later phase is not waited for":         {smoke, []*core.Release{releaseAt(preSync, withRun(migrate, 1, core.HookRunning), withPending(seed, smoke))}, outcome{}},
		"nor is a suspended Release":              {smoke, []*core.Release{releaseAt(done, suspended, withPending(smoke))}, outcome{}},
		"nor is a hook behind a failure":          {seed, []*core.Release{releaseAt(preSync, migrateFailed, withPending(seed))}, outcome{}},
		"an earlier failure is not the write's":   {migrate, []*core.Release{releaseAt(preSync, migrateFailed)}, outcome{}},
		"a mended hook's new attempt is":          {migrate, []*core.Release{releaseAt(preSync, migrateFailed), releaseAt(preSync, withRun(migrate, 2, core.HookFailed))}, outcome{err: "failed"}},
		"and so is a hook that the write let by":  {migrate, []*core.Release{releaseAt(preSync, migrateFailed, withPending(seed)), releaseAt(preSync, tolerated, withRun(seed, 1, core.HookRunning))}, outcome{waiting: "seed"}},
		"a result that was missed is no success":  {smoke, []*core.Release{releaseAt(done, withRun(smoke, 1, core.HookRunning)), releaseAt(preSync, nextSync)}, outcome{err: "moved on"}},
		"a hook whose if is false is not awaited": {smoke, []*core.Release{releaseAt(done)}, outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			old := test.versions[0].Lifecycle.DeepCopy()
			specOf(old, test.edited).If = "as it was"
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
	stalled := withCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonHookFailed, "migrate failed")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"Ready ends it":                        {releaseAt(core.StageDone, ready), outcome{}},
		"Ready at an earlier generation waits": {releaseAt(core.StageDone, ready, func(r *core.Release) { r.Generation++ }), outcome{waiting: "generation 2"}},
		"Ready from before an edit waits":      {releaseAt(core.StageDone, ready, staleVerdict), outcome{waiting: "convoy-hook-executor"}},
		"Ready from before a run began waits":  {releaseAt(core.StageDone, ready, withRun(smoke, 1, core.HookRunning)), outcome{waiting: "hooks"}},
		"Ready from before a request waits": {
			releaseAt(core.StageDone, ready, func(r *core.Release) { r.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync}} }), outcome{waiting: "request"},
		},
		"Stalled fails it":                  {releaseAt(core.StagePreSync, stalled, withRun(migrate, 1, core.HookFailed)), outcome{err: "migrate failed"}},
		"Stalled from before a retry waits": {releaseAt(core.StagePreSync, stalled, withRun(migrate, 2, core.HookRunning)), outcome{waiting: "Ready"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.check(t, judgeReadiness(test.release)) })
	}
}

func TestWaitForASync(t *testing.T) {
	servedBy := func(number int64) change {
		return func(r *core.Release) { r.Status.LastHandledSyncRequest, r.Status.Render.Number = 4, number }
	}
	noRender := func(r *core.Release) { r.Status.Render.Failure = &core.RenderFailure{Message: "no such branch"} }
	refused := func(r *core.Release) {
		r.Status.LastAttempted.Failure = &core.SyncFailure{Message: "field is immutable"}
	}
	overridden := func(r *core.Release) { r.Status.LastAttempted.RequestedBy, r.Status.LastSuccessful = "ada", nil }
	stalled := withCondition(core.ConditionStalled, metav1.ConditionTrue, core.ReasonRenderFailed, "no such branch")
	for name, test := range map[string]struct {
		release *core.Release
		want    outcome
	}{
		"an earlier success is not the answer": {releaseAt(core.StageDone), outcome{waiting: "fetched"}},
		"nor is an earlier failure to render":  {releaseAt(core.StageDone, noRender), outcome{waiting: "fetched"}},
		"nor is an earlier sync's failure":     {releaseAt(core.StageApply, refused, servedBy(3)), outcome{waiting: "sync 3 to begin"}},
		"a failed render fails it":             {releaseAt(core.StageDone, servedBy(2), noRender), outcome{err: "no such branch"}},
		"so does a refusal of the request": {releaseAt(core.StageDone, servedBy(2), func(r *core.Release) {
			r.Status.SyncRequestFailure = &core.RequestFailure{Request: 4, Message: "no such object"}
		}), outcome{err: "no such object"}},
		"a sync in progress is waited for":     {releaseAt(core.StageApply, servedBy(2)), outcome{waiting: "stage Apply"}},
		"a failed stage fails it":              {releaseAt(core.StageApply, servedBy(2), refused), outcome{err: "field is immutable"}},
		"a suspension fails it":                {releaseAt(core.StageApply, servedBy(2), suspended), outcome{err: "suspended"}},
		"a later sync fails it":                {releaseAt(core.StageApply, nextSync, servedBy(2)), outcome{err: "gave way to sync 3"}},
		"the sync's end ends it":               {releaseAt(core.StageDone, servedBy(2)), outcome{}},
		"also if the own render waits":         {releaseAt(core.StageDone, servedBy(3), overridden), outcome{}},
		"an override outlasts a broken source": {releaseAt(core.StageApply, servedBy(2), overridden, noRender, stalled), outcome{waiting: "stage Apply"}},
	} {
		t.Run(name, func(t *testing.T) {
			asked := &requestedSync{request: core.Request{ID: 4, Action: core.ActionSync, User: "ada"}, after: 1}
			test.want.check(t, asked.judge(test.release))
		})
	}
}

func TestWaitForAnAction(t *testing.T) {
	meant := runOf(migrate, 2, 1)
	skip := core.Request{ID: 4, Action: core.ActionSkip, Run: &meant}
	echoed := func(r *core.Release) { r.Status.LastHandledHookAction = skip.ID }
	noted := func(entry *core.LifecycleHookStatus) { entry.Request = &skip }
	at := func(changes ...change) *core.Release { return releaseAt(core.StagePreSync, changes...) }
	for name, test := range map[string]struct {
		got  standing
		want outcome
	}{
		"a request waits for its echo":          {judgeAnswer(at(withRun(migrate, 1, core.HookFailed)), skip), outcome{waiting: "take up"}},
		"a skip that was noted has worked":      {judgeAnswer(at(echoed, withRun(migrate, 1, core.HookSkipped, noted)), skip), outcome{}},
		"one that was only echoed has not":      {judgeAnswer(at(echoed, withRun(migrate, 2, core.HookRunning)), skip), outcome{err: "too late"}},
		"a retry passes over the old failure":   {judgeRetry(at(withRun(migrate, 1, core.HookFailed), withPending(migrate)), meant), outcome{waiting: "to start"}},
		"a retry fails with its attempt":        {judgeRetry(at(withRun(migrate, 2, core.HookFailed)), meant), outcome{err: "exit code 3"}},
		"a retry succeeds with its attempt":     {judgeRetry(at(withRun(migrate, 2, core.HookSucceeded)), meant), outcome{}},
		"a retry that cannot start says why":    {judgeRetry(at(suspended, withRun(migrate, 1, core.HookFailed)), meant), outcome{err: "suspended"}},
		"a retry does not outwait its own sync": {judgeRetry(at(nextSync), meant), outcome{err: "moved on"}},
	} {
		t.Run(name, func(t *testing.T) { test.want.check(t, test.got) })
	}
}
