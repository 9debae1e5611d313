package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhenCreateReturnsWithoutWait(t *testing.T) {
	at := func(stage core.SyncStage, failure *core.SyncFailure) core.ReleaseStatus {
		return core.ReleaseStatus{LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1}, Stage: stage, Failure: failure}}
	}
	waiting := waitingFor("the target cluster to check the objects")
	for name, test := range map[string]struct {
		status core.ReleaseStatus
		want   waitState
	}{
		"it waits for the sync to begin":           {core.ReleaseStatus{Render: &core.RenderStatus{}}, waiting},
		"it waits for the dry run":                 {at(core.StageDryRun, nil), waiting},
		"it does not wait for hooks":               {at(core.StagePreSync, nil), waitState{}},
		"it does not wait for a sync that is held": {core.ReleaseStatus{Render: &core.RenderStatus{HeldBy: &core.SyncHold{}}}, waitState{}},
		"it fails with the dry run": {
			at(core.StageDryRun, &core.SyncFailure{Stage: core.StageDryRun, Message: "invalid"}), failed("sync 1 failed at stage DryRun: invalid"),
		},
	} {
		assert.Equal(t, test.want, checkFirstSync(&core.Release{Status: test.status}, false), name)
	}
}
