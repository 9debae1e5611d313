package framework

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

func TestAWaitingReleaseKeepsTheWorkerThatItWasGiven(t *testing.T) {
	var requeued []string
	p := newWorkerPools(1, func(key types.NamespacedName) { requeued = append(requeued, key.Name) })
	acquire := func(target types.UID, name string) func() {
		return p.acquire(target, types.NamespacedName{Name: name}, fair.Normal)
	}
	finishA := acquire("hung", "a")
	require.Nil(t, acquire("hung", "b"))
	acquire("other", "c")()
	assert.Empty(t, requeued, "each target has its own workers")

	finishA()
	assert.Equal(t, []string{"b"}, requeued)
	require.Nil(t, acquire("hung", "d"), "a newcomer must not take the worker")
	// b has been deleted, so its Cluster is no longer known.
	acquire("", "b")()
	assert.Equal(t, []string{"b", "d"}, requeued)
	acquire("hung", "d")()
	assert.Empty(t, p.byTarget)
	assert.Empty(t, p.granted)
}

func TestPriorityOf(t *testing.T) {
	sync := func(stage core.SyncStage, summary core.SyncSummary) core.ReleaseStatus {
		summary.Number = 1
		return core.ReleaseStatus{LastAttempted: &core.SyncStatus{SyncSummary: summary, Stage: stage}}
	}
	finished := func(healthReason string) core.ReleaseStatus {
		status := sync(core.StageDone, core.SyncSummary{})
		status.Conditions = []metav1.Condition{{Type: core.ConditionHealthy, Reason: healthReason}}
		return status
	}
	for name, test := range map[string]struct {
		status core.ReleaseStatus
		want   fair.Priority
	}{
		"a new Release":                 {core.ReleaseStatus{}, fair.Normal},
		"a sync that has begun":         {sync(core.StagePreSync, core.SyncSummary{}), fair.Begun},
		"objects are starting":          {finished(core.ReasonProgressing), fair.Begun},
		"objects are healthy":           {finished(core.ReasonSucceeded), fair.Normal},
		"objects are degraded":          {finished(core.ReasonDegraded), fair.Normal},
		"a deletion that has begun":     {core.ReleaseStatus{Deletion: &core.DeletionStatus{}}, fair.Begun},
		"a request to sync":             {core.ReleaseStatus{Requests: []core.Request{{ID: 1, Action: core.ActionSync}}}, fair.Urgent},
		"a requested sync":              {sync(core.StageApply, core.SyncSummary{RequestedBy: "admin"}), fair.Urgent},
		"a requested sync that is over": {sync(core.StageDone, core.SyncSummary{RequestedBy: "admin"}), fair.Normal},
		"a rollback":                    {sync(core.StageApply, core.SyncSummary{RollbackCause: "sync 2 failed"}), fair.Urgent},
	} {
		assert.Equal(t, test.want, priorityOf(&core.Release{Status: test.status}), name)
	}
}
