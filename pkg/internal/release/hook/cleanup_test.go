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

func TestCleanupWaitsForTheHookRun(t *testing.T) {
	for name, test := range map[string]struct {
		outcome Outcome
		// keptAtFirst and keptLater say whether the Job still exists right after it has finished, and after logsRetryPeriod.
		keptAtFirst, keptLater bool
	}{
		"the HookRun is written":         {},
		"the HookRun cannot be written":  {Outcome{Error: "timeout"}, true, true},
		"the logs cannot be read":        {Outcome{LogsError: "timeout"}, true, false},
		"the namespace is being deleted": {Outcome{Error: "forbidden", Permanent: true}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t, cleanUpOnSuccess)
			job := env.startJob()
			job.Result, env.recordOutcome = core.HookSucceeded, test.outcome

			run := env.reconcile()
			assert.Equal(t, core.HookSucceeded, run.State)
			assert.Equal(t, core.ResultPassed, env.release.Status.HookVerdict.Result, "the sync does not wait for the HookRun")
			assert.Equal(t, test.keptAtFirst, env.find(job.UID) != nil)
			assert.Equal(t, test.keptAtFirst, run.RecordFailure != "", run.RecordFailure)

			env.now = env.now.Add(logsRetryPeriod)
			env.reconcile()
			assert.Equal(t, test.keptLater, env.find(job.UID) != nil)

			env.recordOutcome = Outcome{}
			assert.Empty(t, env.reconcile().RecordFailure)
			assert.Equal(t, deletion.Record(nil, deletion.NewEntry(job.Ref, job.UID, core.CauseHookCleanedUp)), env.release.Status.HookDeletions.Deleted)
		})
	}
}

func TestNextRunWaitsForTheHookRunOfThePreviousRun(t *testing.T) {
	env := newEnvironment(t)
	env.startJob().Result, env.recordOutcome = core.HookSucceeded, Outcome{Error: "timeout"}
	env.reconcile()
	env.beginSync(2)
	env.reconcile()
	require.Len(t, env.workloads, 1)

	env.recordOutcome = Outcome{}
	assert.EqualValues(t, 2, env.reconcile().Sync)
	assert.Len(t, env.workloads, 2)
}

func TestKeepHookWorkloadsKeepsTheNewest(t *testing.T) {
	for name, test := range map[string]struct {
		keep        *int32
		firstIsKept bool
		want        []int
	}{
		"without a limit, all Jobs are kept":     {want: []int{0, 1, 2, 3}},
		"a limit of 2 keeps the two newest Jobs": {keep: ptr.To[int32](2), want: []int{2, 3}},
		"a limit of 0 keeps no Job":              {keep: ptr.To[int32](0)},
		"a limit of 0 keeps a protected Job":     {keep: ptr.To[int32](0), firstIsKept: true, want: []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			env.release.Spec.RetentionPolicy.KeepHookWorkloads = test.keep
			var jobs []*Workload
			for i := range 4 {
				env.beginSync(int64(i + 1))
				jobs = append(jobs, env.startJob())
				jobs[i].Result, jobs[i].Annotations.Keep = core.HookSucceeded, i == 0 && test.firstIsKept
				env.reconcile()
			}
			var left []int
			for i, job := range jobs {
				if env.find(job.UID) != nil {
					left = append(left, i)
				}
			}
			assert.Equal(t, test.want, left)
		})
	}
}
