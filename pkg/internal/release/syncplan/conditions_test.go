package syncplan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

func TestTheConditionsOfAStatus(t *testing.T) {
	problem := func(health core.ObjectHealth) func(*Input, *core.ReleaseStatus) {
		return func(_ *Input, status *core.ReleaseStatus) {
			status.Objects.Problems = []core.ObjectProblem{{Health: health}}
		}
	}
	atStage := func(stage core.SyncStage, applied int32) func(*Input, *core.ReleaseStatus) {
		return func(_ *Input, status *core.ReleaseStatus) {
			status.LastAttempted.Stage, status.LastAttempted.Applied = stage, applied
		}
	}
	run := func(phase core.HookPhase, state core.HookState, onFailure core.FailureAction) func(*Input, *core.ReleaseStatus) {
		return func(_ *Input, status *core.ReleaseStatus) {
			*protocol.Entries(&status.Lifecycle, phase) = []core.LifecycleHookStatus{{Name: "hook", Sync: 1, State: state, FollowUpAction: onFailure}}
		}
	}
	renderFailure := func(reason string) func(*Input, *core.ReleaseStatus) {
		return func(_ *Input, status *core.ReleaseStatus) {
			status.Render.Failure = &core.RenderFailure{Reason: reason}
		}
	}
	// Each case changes the status of a Release that is Ready. want lists the conditions that are not True/Succeeded.
	for name, test := range map[string]struct {
		edit func(*Input, *core.ReleaseStatus)
		want string
	}{
		"nothing has changed": {func(*Input, *core.ReleaseStatus) {}, ""},
		"nothing is rendered yet": {
			func(_ *Input, status *core.ReleaseStatus) { *status = core.ReleaseStatus{} },
			"Ready=False/Progressing Applied=False/Progressing Healthy=Unknown/NotApplied InSync=Unknown/Progressing",
		},
		"an edit is not rendered yet": {
			func(input *Input, _ *core.ReleaseStatus) { input.Release.Generation++ }, "Ready=False/Progressing Applied=False/Progressing InSync=False/OutOfSync",
		},
		"the source is not ready": {renderFailure(core.ReasonSourceNotReady), "Ready=False/SourceNotReady Applied=False/SourceNotReady InSync=Unknown/SourceNotReady"},
		"the render fails": {
			renderFailure(core.ReasonRenderFailed), "Ready=False/RenderFailed Applied=False/RenderFailed InSync=Unknown/RenderFailed Stalled=True/RenderFailed",
		},
		"the cluster is unreachable": {
			func(input *Input, status *core.ReleaseStatus) {
				input.ClusterProblem, status.Render.Failure = "no answer", &core.RenderFailure{Reason: core.ReasonClusterNotReady}
			},
			"Ready=False/ClusterNotReady Applied=False/ClusterNotReady Healthy=Unknown/Unreachable InSync=Unknown/ClusterNotReady",
		},
		"a finished sync is suspended":      {func(input *Input, _ *core.ReleaseStatus) { input.Release.Spec.Suspend = true }, ""},
		"an upgrade is in its dry run":      {atStage(core.StageDryRun, 0), "Ready=False/Progressing Applied=False/Progressing InSync=False/OutOfSync"},
		"an upgrade is between two waves":   {atStage(core.StageApply, 1), "Ready=False/Progressing Applied=False/Progressing Healthy=False/Progressing InSync=False/OutOfSync"},
		"the postSync phase is still open":  {atStage(core.StagePostSync, 1), "Ready=False/WaitingForHook"},
		"an object is starting":             {problem(core.ObjectProgressing), "Ready=False/Progressing Healthy=False/Progressing"},
		"an object is degraded":             {problem(core.ObjectDegraded), "Ready=False/Degraded Healthy=False/Degraded"},
		"an object is missing":              {problem(core.ObjectMissing), "Ready=False/Degraded Healthy=False/Degraded InSync=False/OutOfSync"},
		"an object has drifted":             {func(_ *Input, status *core.ReleaseStatus) { status.Objects.Drift.Count = 1 }, "InSync=False/Drifted"},
		"an orphan is left":                 {func(_ *Input, status *core.ReleaseStatus) { status.Objects.Orphaned = 1 }, "InSync=False/OutOfSync"},
		"a hook has succeeded":              {run(core.PhasePostSync, core.HookSucceeded, ""), "LifecycleSucceeded=True/AllSucceeded"},
		"a hook is running":                 {run(core.PhasePostSync, core.HookRunning, ""), "Ready=False/WaitingForHook LifecycleSucceeded=Unknown/Running"},
		"a hook that is no gate has failed": {run(core.PhasePostSync, core.HookFailed, core.FailureContinue), "LifecycleSucceeded=False/HookFailed"},
		"a gate has timed out": {
			run(core.PhasePostSync, core.HookTimedOut, core.FailureFail), "Ready=False/HookFailed LifecycleSucceeded=False/HookFailed Stalled=True/HookFailed",
		},
		"a syncFailed gate has failed, and the sync has gone on": {run(core.PhaseSyncFailed, core.HookFailed, core.FailureFail), "LifecycleSucceeded=False/HookFailed"},
		"a hook was added, and the executor has not answered": {
			func(input *Input, _ *core.ReleaseStatus) { input.Release.Lifecycle.PostSync = blocking("smoke") }, "Ready=False/WaitingForHook LifecycleSucceeded=Unknown/Running",
		},
	} {
		t.Run(name, func(t *testing.T) {
			input := Input{Release: newRelease(), Revisions: Revisions{Content: &revision.Content{Number: 1}}}
			input.Release.Status = core.ReleaseStatus{
				Render:        &core.RenderStatus{ObservedGeneration: 1, Number: 1},
				LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1}, ObservedGeneration: 1, Stage: core.StageDone},
				Objects:       core.ObjectsStatus{Total: 1, Healthy: 1},
			}
			test.edit(&input, &input.Release.Status)
			p := newPlanner(input)
			p.setConditions()

			var got []string
			for _, condition := range p.status.Conditions {
				if condition.Status != metav1.ConditionTrue || condition.Reason != core.ReasonSucceeded {
					got = append(got, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
				}
			}
			assert.Equal(t, test.want, strings.Join(got, " "))
			assert.GreaterOrEqual(t, len(p.status.Conditions), 4)
		})
	}
}

func TestALongMessageKeepsItsAdvice(t *testing.T) {
	message := withAdvice(strings.Repeat("x", 2*text.MaxMessage), "run this")
	assert.Len(t, message, text.MaxMessage)
	assert.True(t, strings.HasSuffix(message, "...; run this"))
}
