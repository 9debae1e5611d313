package records

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestOnlyAStoredResultOverwritesADifferentResult(t *testing.T) {
	now := metav1.Now()
	succeeded := core.HookRunSpec{State: core.HookSucceeded, CompletedAt: &now}
	failed := core.HookRunSpec{State: core.HookFailed, CompletedAt: &now}
	jobDeleted := core.LifecycleHookStatus{State: core.HookFailed, Message: "the Job was deleted", CompletedAt: &now}
	skipped := core.LifecycleHookStatus{State: core.HookSkipped, CompletedAt: &now, Request: &core.Request{Action: core.ActionSkip}}

	for name, test := range map[string]struct {
		record       core.HookRunSpec
		run          core.LifecycleHookStatus
		stored, want bool
	}{
		"a stale executor finds the Job cleaned up":   {record: succeeded, run: jobDeleted},
		"a stale executor is about to stop the Job":   {record: succeeded, run: core.LifecycleHookStatus{State: core.HookTimedOut}},
		"a stale executor skips a run that succeeded": {record: succeeded, run: skipped},
		"the stored result differs from the HookRun":  {record: succeeded, run: jobDeleted, stored: true, want: true},
		"the same result is written again":            {record: succeeded, run: core.LifecycleHookStatus{State: core.HookSucceeded, CompletedAt: &now}, want: true},
		"the HookRun was written before a stop":       {record: core.HookRunSpec{State: core.HookTimedOut}, run: jobDeleted, want: true},
		"a user skips a run that failed":              {record: failed, run: skipped, want: true},
	} {
		assert.Equal(t, test.want, mayUpdate(test.record, protocol.Run{LifecycleHookStatus: &test.run}, test.stored), name)
	}
}
