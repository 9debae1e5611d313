package chaos

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

type counts = map[violationKind]int

type checkerCase struct {
	script     func(*script)
	want       counts
	wantEvents []eventKind
}

var checkerCases = map[string]checkerCase{
	"syncs that prune, return to an earlier version, and a deletion cause no violation": {
		script:     func(s *script) { s.deliver(1); s.deliver(0); s.deleteRelease(0) },
		wantEvents: []eventKind{completedSync, appliedObject, prunedObject, startedRun, deletedRelease},
	},

	"a hook runs twice in a sync": {
		script: func(s *script) { s.run(verify, 0) },
		want:   counts{duplicateRun: 1},
	},
	"a hook may run again after a retry": {
		script:     func(s *script) { s.begin(1); s.requested.retried.Insert(s.run(migrate, 1).uid); s.run(migrate, 0) },
		wantEvents: []eventKind{retriedRun, failedPreSyncHook},
	},
	"hooks run for a sync that was not requested": {
		script: func(s *script) { s.deliver(0); s.releaseInstance.requestedSyncs-- },
		want:   counts{duplicateRun: 1},
	},
	"a Job starts two Pods": {
		script: func(s *script) { s.begin(1); s.pod(s.run(migrate, 0), 0) },
		want:   counts{secondPod: 1},
	},
	"a Job may have a second Pod that stays gated": {
		script: func(s *script) {
			s.begin(1)
			s.add(change{uid: "extra", job: s.run(migrate, 0).uid, hook: migrate, suspendedOrGated: true})
		},
		wantEvents: []eventKind{extraPod},
	},
	"a sync completes without a hook": {
		script: func(s *script) { s.begin(1); s.run(migrate, 0); s.apply(); s.complete() },
		want:   counts{missingRun: 1},
	},
	"a run starts while the hook's previous run is still running": {
		script: func(s *script) { s.begin(1); s.start(migrate); s.begin(2); s.run(migrate, 0) },
		want:   counts{overlap: 1},
	},
	"a postSync hook starts before the prune": {
		script: func(s *script) {
			s.begin(1)
			s.run(migrate, 0)
			s.write(partCronJob, 1)
			s.write(partConfig, 1)
			s.run(verify, 0)
		},
		want: counts{outOfOrder: 1},
	},
	"a hook starts before a hook with a lower weight": {
		script: func(s *script) {
			s.releaseInstance.hooks = append(s.releaseInstance.hooks, &hookPlan{HookReference: warm, weight: -1, added: true, addedIn: 1})
			s.begin(1)
			s.run(migrate, 0)
		},
		want: counts{outOfOrder: 1},
	},
	"an object is applied past a failed blocking hook": {
		script: func(s *script) { s.begin(1); s.run(migrate, 1); s.write(partConfig, 1) },
		want:   counts{pastFailure: 1},
	},
	"an earlier version is applied again past a failed blocking hook": {
		script: func(s *script) { s.deliver(1); s.begin(0); s.run(migrate, 1); s.write(partConfig, 0) },
		want:   counts{pastFailure: 1},
	},
	"objects are deleted past a failed blocking hook": {
		script: func(s *script) { s.deleteRelease(1) },
		want:   counts{pastFailure: 3},
	},
	"a deleted Release leaves its objects": {
		script: func(s *script) { s.run(backup, 0); s.releaseInstance.removedFromStore = true },
		want:   counts{stuckRelease: 1},
	},

	"a rollback may write an earlier version without hooks": {
		script:     func(s *script) { s.deliver(1); s.failWave(); s.run(alert, 0); s.rollBack(1); s.deliver(2) },
		wantEvents: []eventKind{automaticRollback, syncFailedRun, prunedObject},
	},
	"a rollback does not wait for the syncFailed hook": {
		script: func(s *script) { s.failWave(); s.rollBack(0) },
		want:   counts{missingRun: 1},
	},
	"the failed version is written after its rollback": {
		script: func(s *script) { s.failWave(); s.run(alert, 0); s.rollBack(0); s.write(partConfig, brokenVersion) },
		want:   counts{outdatedWrite: 1},
	},
	"an older version is written over a newer one, and is repaired": {
		script: func(s *script) { s.deliver(1); s.write(partConfig, 0); s.write(partConfig, 1) },
		want:   counts{outdatedWrite: 1},
	},
	"a pruned object is created again": {
		script: func(s *script) { s.deliver(1); s.write(partOptional, 0) },
		want:   counts{outdatedWrite: 1},
	},
	"an object of a deleted Release is created again": {
		script: func(s *script) { s.deleteRelease(0); s.write(partConfig, 0) },
		want:   counts{outdatedWrite: 1},
	},
	"an object of the current render is deleted": {
		script: func(s *script) { s.remove(partConfig) },
		want:   counts{wrongDeletion: 1},
	},
	"an object is pruned before the gate of the render that drops it has passed": {
		script: func(s *script) { s.begin(1); s.run(migrate, 1); s.remove(partOptional) },
		want:   counts{wrongDeletion: 1},
	},

	"a write that was in flight at a freeze may arrive late": {
		script:     func(s *script) { s.deliver(1); s.continueLeader(1, func() { s.write(partConfig, 0) }) },
		wantEvents: []eventKind{lateWrite},
	},
	"a prune that was in flight at a freeze may arrive late": {
		script:     func(s *script) { s.deliver(1); s.deliver(2); s.continueLeader(2, func() { s.remove(partOptional) }) },
		wantEvents: []eventKind{lateWrite},
	},
	"a freeze does not excuse a write of a sync that was not being applied": {
		script: func(s *script) { s.deliver(1); s.continueLeader(0, func() { s.write(partConfig, 0) }) },
		want:   counts{outdatedWrite: 1},
	},
	"a freeze does not excuse the content of another sync": {
		script: func(s *script) { s.deliver(1); s.deliver(2); s.continueLeader(2, func() { s.write(partConfig, 0) }) },
		want:   counts{outdatedWrite: 1},
	},
	"a freeze does not excuse the deletion of an object that the frozen sync contains": {
		script: func(s *script) { s.continueLeader(1, func() { s.remove(partOptional) }) },
		want:   counts{wrongDeletion: 1},
	},
	"a freeze does not excuse a second write to an object": {
		script: func(s *script) {
			s.deliver(1)
			s.continueLeader(1, func() { s.write(partConfig, 0); s.write(partConfig, 1); s.write(partConfig, 0) })
		},
		want: counts{outdatedWrite: 1},
	},
	"a freeze does not excuse a write after the old leader was replaced": {
		script: func(s *script) { s.deliver(1); s.continueLeader(1, func() {}); s.write(partConfig, 0) },
		want:   counts{outdatedWrite: 1},
	},

	"a run leaves no HookRun": {
		script: func(s *script) { s.begin(1); s.runUnrecorded(migrate, 0) },
		want:   counts{missingRecord: 1},
	},
	"a HookRun never gets its result": {
		script: func(s *script) {
			s.begin(1)
			s.run(migrate, 0)
			s.reported.records[len(s.reported.records)-1].spec.CompletedAt = nil
		},
		want: counts{missingRecord: 1},
	},
	"a withdrawn run needs no HookRun": {
		script: func(s *script) {
			s.begin(1)
			job := s.start(migrate)
			job.removedFromStore = true
			s.add(job)
			s.reported.runs[job.uid] = runReport{runID: s.reported.runs[job.uid].runID, withdrawn: true}
		},
		wantEvents: []eventKind{withdrawnRun},
	},
	"one of a hook's last ten HookRuns is deleted": {
		script: func(s *script) { s.trimAfter(keptRecords - 1) },
		want:   counts{missingRecord: 1},
	},
	"an older HookRun may be deleted": {
		script: func(s *script) { s.trimAfter(keptRecords) },
	},
	"the user may delete the HookRuns of a deleted Release": {
		script: func(s *script) {
			s.deliver(0)
			s.releaseInstance.leftoversDeletedAfter = s.now()
			s.trimAfter(1)
		},
	},
	"a HookRun is deleted before the user asks for that": {
		script: func(s *script) {
			s.trimAfter(1)
			s.releaseInstance.leftoversDeletedAfter = s.now()
		},
		want: counts{missingRecord: 1},
	},
	"a success is overwritten as a failure, even if that is corrected": {
		script: func(s *script) {
			s.begin(1)
			job := s.run(migrate, 0)
			s.record(job, core.HookFailed, nil, time.Second)
			s.record(job, core.HookSucceeded, ptr.To[int32](0), time.Second)
		},
		want: counts{wrongRecord: 1},
	},
	"a failure is recorded as a success": {
		script: func(s *script) {
			s.begin(1)
			s.record(s.runUnrecorded(migrate, 1), core.HookSucceeded, nil, time.Second)
		},
		want: counts{wrongRecord: 1},
	},
	"a HookRun has the wrong exit code": {
		script: func(s *script) {
			s.begin(1)
			s.record(s.runUnrecorded(migrate, 1), core.HookFailed, ptr.To[int32](2), time.Second)
		},
		want: counts{wrongRecord: 1},
	},
	"a HookRun is missing the exit code": {
		script: func(s *script) { s.begin(1); s.record(s.runUnrecorded(migrate, 1), core.HookFailed, nil, time.Second) },
		want:   counts{wrongRecord: 1},
	},
	"a run is recorded as skipped although no skip was requested": {
		script: func(s *script) { s.begin(1); s.record(s.runUnrecorded(migrate, 1), core.HookSkipped, nil, time.Second) },
		want:   counts{wrongRecord: 1},
	},
	"a run may be stopped at its timeout": {
		script: func(s *script) {
			s.begin(1)
			s.record(s.runUnrecorded(migrate, exitKilled), core.HookTimedOut, nil, hookTimeout)
		},
		wantEvents: []eventKind{timedOutRun},
	},
	"a run is stopped before its timeout": {
		script: func(s *script) {
			s.begin(1)
			s.record(s.runUnrecorded(migrate, exitKilled), core.HookTimedOut, nil, time.Second)
		},
		want: counts{wrongRecord: 1},
	},
	"a run that succeeded in time is recorded as timed out": {
		script: func(s *script) {
			s.begin(1)
			s.record(s.runUnrecorded(migrate, 0), core.HookTimedOut, nil, hookTimeout)
		},
		want: counts{wrongRecord: 1},
	},
}

func TestChecker(t *testing.T) {
	covered := sets.New[violationKind]()
	cases := maps.Clone(checkerCases)
	maps.Copy(cases, gateCases)
	for name, test := range cases {
		covered = covered.Union(sets.KeySet(test.want))
		t.Run(name, func(t *testing.T) {
			s := newScript()
			test.script(s)
			found := check(s.history)
			for _, kind := range violationKinds {
				assert.Len(t, found.violations[kind], test.want[kind], kind)
			}
			for _, kind := range test.wantEvents {
				assert.Positive(t, found.events[kind], kind)
			}
		})
	}
	assert.ElementsMatch(t, historyViolations, covered.UnsortedList(), "each kind of violation needs a case that causes it")
}

func TestMayBeWriting(t *testing.T) {
	failedAgo := func(age time.Duration) *core.SyncFailure {
		return &core.SyncFailure{Stage: core.StageApply, Count: 1, FailedAt: &metav1.MicroTime{Time: scriptStart.Add(-age)}}
	}
	for name, test := range map[string]struct {
		sync *core.SyncStatus
		want bool
	}{
		"no sync has started":      {nil, false},
		"the preSync hooks run":    {&core.SyncStatus{Stage: core.StagePreSync}, false},
		"a wave is being applied":  {&core.SyncStatus{Stage: core.StageApply}, true},
		"objects are being pruned": {&core.SyncStatus{Stage: core.StagePrune}, true},
		"a retry is not yet due":   {&core.SyncStatus{Stage: core.StageApply, Failure: failedAgo(retryBackoff / 2)}, false},
		"a retry is due":           {&core.SyncStatus{Stage: core.StageApply, Failure: failedAgo(retryBackoff)}, true},
		"the sync is done":         {&core.SyncStatus{Stage: core.StageDone}, false},
	} {
		assert.Equal(t, test.want, mayBeWriting(&core.Release{Status: core.ReleaseStatus{LastAttempted: test.sync}}, scriptStart), name)
	}
}
