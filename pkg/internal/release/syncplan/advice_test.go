package syncplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestTheAdviceForAFailedHookQuotesItsName(t *testing.T) {
	run := protocol.Run{Phase: core.PhasePreSync, LifecycleHookStatus: &core.LifecycleHookStatus{Name: "job/a;id"}}
	assert.Contains(t, adviceForFailedRun(&core.Release{}, run), " 'job/a;id' --phase preSync")
}

func TestTheAdviceForAFailedHookNamesWhatRunsItAgain(t *testing.T) {
	const (
		byEdit  = "edit it to run it again"
		byRetry = "edit it first; then retry it with: kubectl convoy release hook retry"
		bySync  = "start a sync with: kubectl convoy release sync"
	)
	for name, test := range map[string]struct {
		stage     core.SyncStage
		automatic bool
		policies  []string
		want      string
	}{
		"during the phase":                      {stage: core.StagePreSync, policies: []string{"prod"}, want: byEdit},
		"after the phase, with automatic syncs": {stage: core.StageDone, automatic: true, want: byEdit},
		"after the phase, with manual syncs":    {stage: core.StageDone, want: byRetry},
		"after the phase, under a policy":       {stage: core.StageDone, automatic: true, policies: []string{"prod"}, want: bySync},
	} {
		release := &core.Release{Status: core.ReleaseStatus{LastAttempted: &core.SyncStatus{Stage: test.stage}, Policies: test.policies}}
		release.Spec.SyncPolicy.Automatic = test.automatic
		run := protocol.Run{Phase: core.PhasePreSync, LifecycleHookStatus: &core.LifecycleHookStatus{Name: "migrate"}}
		assert.Contains(t, adviceForFailedRun(release, run), test.want, name)
	}
}

func TestTheAdviceForARejectedApprovalNamesACommandThatIsAccepted(t *testing.T) {
	entry := core.LifecycleHookStatus{Name: "dba", Kind: string(core.HookApproval), State: core.HookFailed, Sync: 1, Attempt: 1, TemplateDigest: "digest"}
	run := protocol.Run{Phase: core.PhasePostSync, LifecycleHookStatus: &entry}
	release := &core.Release{Status: core.ReleaseStatus{
		LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1}, Stage: core.StagePostSync},
		HookPhase:     &core.OpenPhase{Sync: 1, Phase: core.PhasePostSync},
		Lifecycle:     core.LifecycleStatus{PostSync: []core.LifecycleHookStatus{entry}},
	}}
	require.NoError(t, protocol.CheckHookAction(release, core.ActionRetry, run.Reference()))
	assert.Contains(t, adviceForFailedRun(release, run), "run: kubectl convoy release hook retry")

	release.Status.LastAttempted.Stage, release.Status.HookPhase = core.StageDone, nil
	require.Error(t, protocol.CheckHookAction(release, core.ActionRetry, run.Reference()))
	assert.Contains(t, adviceForFailedRun(release, run), "run: kubectl convoy release sync")
}
