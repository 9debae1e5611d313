package records

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestOnlyAStoredResultReplacesAnotherInARecord(t *testing.T) {
	now := metav1.Now()
	succeeded := core.HookRunSpec{State: core.HookSucceeded, CompletedAt: &now}
	failed := core.HookRunSpec{State: core.HookFailed, CompletedAt: &now}
	vanished := core.LifecycleHookStatus{State: core.HookFailed, Message: "its Job vanished before its result was read", CompletedAt: &now}
	skipped := core.LifecycleHookStatus{State: core.HookSkipped, CompletedAt: &now, Request: &core.Request{Action: core.ActionSkip}}

	for name, test := range map[string]struct {
		record       core.HookRunSpec
		run          core.LifecycleHookStatus
		stored, want bool
	}{
		"an outdated executor finds the Job cleaned up":   {record: succeeded, run: vanished},
		"an outdated executor is about to stop the Job":   {record: succeeded, run: core.LifecycleHookStatus{State: core.HookTimedOut}},
		"an outdated executor skips a run that succeeded": {record: succeeded, run: skipped},
		"the stored result differs from the record":       {record: succeeded, run: vanished, stored: true, want: true},
		"the same result is written again":                {record: succeeded, run: core.LifecycleHookStatus{State: core.HookSucceeded, CompletedAt: &now}, want: true},
		"the record was written before a stop":            {record: core.HookRunSpec{State: core.HookTimedOut}, run: vanished, want: true},
		"a user skips a run that failed":                  {record: failed, run: skipped, want: true},
	} {
		assert.Equal(t, test.want, mayUpdate(test.record, protocol.Run{LifecycleHookStatus: &test.run}, test.stored), name)
	}
}
