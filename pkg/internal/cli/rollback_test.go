package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhichSyncARollbackReturnsTo(t *testing.T) {
	done := func(render string) core.SyncStatus {
		return core.SyncStatus{SyncSummary: core.SyncSummary{RenderRef: render}, Stage: core.StageDone}
	}
	blocked, partial := done("blocked"), done("partial")
	blocked.Stage, partial.Overrides = core.StagePreSync, &core.SyncOverrides{Resources: []core.ResourceSelector{{}}}
	back := done("b")
	back.RollbackCause = "sync 3 was not healthy in time"
	for name, test := range map[string]struct {
		syncs    []core.SyncStatus
		to, want int64
	}{
		"the one before":                   {[]core.SyncStatus{done("a"), done("b"), done("c")}, 0, 2},
		"not one of the same render":       {[]core.SyncStatus{done("a"), done("b"), done("b")}, 0, 1},
		"not one that never ended":         {[]core.SyncStatus{done("a"), blocked, done("c")}, 0, 1},
		"not one of chosen resources":      {[]core.SyncStatus{done("a"), partial, done("c")}, 0, 1},
		"not one that was rolled back":     {[]core.SyncStatus{done("a"), done("b"), done("c"), back}, 0, 1},
		"from a blocked sync, what is run": {[]core.SyncStatus{done("a"), done("b"), blocked}, 0, 2},
		"any that is named":                {[]core.SyncStatus{done("a"), blocked, done("c")}, 2, 2},
		"none after the first":             {[]core.SyncStatus{done("a")}, 0, 0},
		"none before the first":            {nil, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range test.syncs {
				test.syncs[i].Number = int64(i + 1)
			}
			got, err := rollbackTarget(test.syncs, test.to)
			assert.Equal(t, test.want, got.Number)
			assert.Equal(t, test.want == 0, err != nil)
		})
	}
}
