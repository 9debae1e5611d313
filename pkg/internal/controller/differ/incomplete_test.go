package differ

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestWhenARestrictedDiffIsIncomplete(t *testing.T) {
	unchanged := findings{hasGaps: true, hasDeployedInputs: true}
	for name, test := range map[string]struct {
		found  findings
		change func(*core.Release)
		want   bool
	}{
		"a diff without gaps is complete":             {},
		"a gap may hide a change":                     {found: findings{hasGaps: true}, want: true},
		"a gap hides nothing if no input changes":     {found: unchanged},
		"unless the diff has seen drift":              {found: findings{hasGaps: true, hasDeployedInputs: true, sawDrift: true}, want: true},
		"unless the syncer has seen drift":            {unchanged, func(r *core.Release) { r.Status.Objects.Drift.Count = 1 }, true},
		"unless an edit has not been rendered":        {unchanged, func(r *core.Release) { r.Generation++ }, true},
		"unless the render has failed":                {unchanged, func(r *core.Release) { r.Status.Render.Failure = &core.RenderFailure{} }, true},
		"unless the sync is still applying":           {unchanged, func(r *core.Release) { r.Status.LastAttempted.Stage = core.StageApply }, true},
		"a render that is not synced is always a gap": {findings{}, func(r *core.Release) { r.Status.Render.RenderRef = "new" }, true},
	} {
		release := &core.Release{Status: core.ReleaseStatus{
			Render: &core.RenderStatus{RenderRef: "deployed"}, LastApplied: &core.SyncSummary{Number: 1},
			LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1}, Stage: core.StageDone},
		}}
		if test.change != nil {
			test.change(release)
		}
		deployed := &revision.Content{Number: 1}
		deployed.Render.Ref = "deployed"
		assert.Equal(t, test.want, isIncomplete(release, deployed, test.found), name)
	}
}
