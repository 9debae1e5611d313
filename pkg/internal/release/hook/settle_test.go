package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
)

func cleanUpOnSuccess(spec *core.LifecycleHookSpec) { spec.Cleanup = core.CleanupOnSuccess }

func TestCleanupWaitsForTheRecord(t *testing.T) {
	for name, test := range map[string]struct {
		outcome Outcome
		// keptAtFirst and keptLater say whether the Job is there when it has ended, and after logsPatience.
		keptAtFirst, keptLater bool
	}{
		"the record is stored":           {},
		"the HookRun cannot be written":  {Outcome{Problem: "timeout"}, true, true},
		"the logs cannot be read":        {Outcome{LogsProblem: "timeout"}, true, false},
		"the namespace is being deleted": {Outcome{Problem: "forbidden", Refused: true}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cleanUpOnSuccess)
			job := w.startJob()
			job.Result, w.recordOutcome = core.HookSucceeded, test.outcome

			run := w.reconcile()
			assert.Equal(t, core.HookSucceeded, run.State)
			assert.Equal(t, core.ResultPassed, w.release.Status.HookVerdict.Result, "the sync does not wait for the record")
			assert.Equal(t, test.keptAtFirst, w.find(job.UID) != nil)
			assert.Equal(t, test.keptAtFirst, run.RecordFailure != "", run.RecordFailure)

			w.now = w.now.Add(logsPatience)
			w.reconcile()
			assert.Equal(t, test.keptLater, w.find(job.UID) != nil)

			w.recordOutcome = Outcome{}
			assert.Empty(t, w.reconcile().RecordFailure)
			assert.Equal(t, deletion.Record(nil, deletion.Of(job.Ref, job.UID, core.CauseHookCleanedUp)), w.release.Status.HookDeletions.Deleted)
		})
	}
}

func TestTheNextRunWaitsForTheRecordOfTheLast(t *testing.T) {
	w := newWorld(t)
	w.startJob().Result, w.recordOutcome = core.HookSucceeded, Outcome{Problem: "timeout"}
	w.reconcile()
	w.beginSync(2)
	w.reconcile()
	require.Len(t, w.workloads, 1)

	w.recordOutcome = Outcome{}
	assert.EqualValues(t, 2, w.reconcile().Sync)
	assert.Len(t, w.workloads, 2)
}

func TestKeepHookWorkloadsKeepsTheNewest(t *testing.T) {
	for name, test := range map[string]struct {
		keep        *int32
		firstIsKept bool
		want        []int
	}{
		"unset":                {want: []int{0, 1, 2, 3}},
		"two":                  {keep: ptr.To[int32](2), want: []int{2, 3}},
		"none":                 {keep: ptr.To[int32](0)},
		"none, but a kept Job": {keep: ptr.To[int32](0), firstIsKept: true, want: []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.release.Spec.RetentionPolicy.KeepHookWorkloads = test.keep
			var jobs []*Workload
			for i := range 4 {
				w.beginSync(int64(i + 1))
				jobs = append(jobs, w.startJob())
				jobs[i].Result, jobs[i].Annotations.Keep = core.HookSucceeded, i == 0 && test.firstIsKept
				w.reconcile()
			}
			var left []int
			for i, job := range jobs {
				if w.find(job.UID) != nil {
					left = append(left, i)
				}
			}
			assert.Equal(t, test.want, left)
		})
	}
}
