package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestRollbackTarget(t *testing.T) {
	done := func(render string) core.SyncStatus {
		return core.SyncStatus{SyncSummary: core.SyncSummary{RenderRef: render}, Stage: core.StageDone}
	}
	blocked, partial := done("blocked"), done("partial")
	blocked.Stage, partial.Overrides = core.StagePreSync, &core.SyncOverrides{Resources: []core.ResourceSelector{{}}}
	healthy, crashing := done("healthy"), done("crashing")
	healthy.BecameHealthy, crashing.BecameHealthy = new(true), new(false)
	automaticRollback := done("b")
	automaticRollback.RollbackCause = "sync 3 was not healthy in time"
	for name, test := range map[string]struct {
		syncs    []core.SyncStatus
		to, want int64
	}{
		"defaults to the previous sync":                        {[]core.SyncStatus{done("a"), done("b"), done("c")}, 0, 2},
		"skips a sync with the current render":                 {[]core.SyncStatus{done("a"), done("b"), done("b")}, 0, 1},
		"skips a sync that never became healthy":               {[]core.SyncStatus{healthy, crashing, done("c")}, 0, 1},
		"fails if no earlier sync became healthy":              {[]core.SyncStatus{crashing, done("c")}, 0, 0},
		"accepts an unhealthy sync by number":                  {[]core.SyncStatus{healthy, crashing, done("c")}, 2, 2},
		"skips a sync that did not finish":                     {[]core.SyncStatus{done("a"), blocked, done("c")}, 0, 1},
		"skips a sync of selected objects":                     {[]core.SyncStatus{done("a"), partial, done("c")}, 0, 1},
		"skips a sync that was rolled back":                    {[]core.SyncStatus{done("a"), done("b"), done("c"), automaticRollback}, 0, 1},
		"uses the deployed sync if the current one is blocked": {[]core.SyncStatus{done("a"), done("b"), blocked}, 0, 2},
		"accepts any sync by number":                           {[]core.SyncStatus{done("a"), blocked, done("c")}, 2, 2},
		"fails if there is only one sync":                      {[]core.SyncStatus{done("a")}, 0, 0},
		"fails if there is no sync":                            {nil, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range test.syncs {
				test.syncs[i].Number = int64(i + 1)
			}
			got, err := RollbackTarget(test.syncs, test.to)
			assert.Equal(t, test.want, got.Number)
			assert.Equal(t, test.want == 0, err != nil)
		})
	}
}
