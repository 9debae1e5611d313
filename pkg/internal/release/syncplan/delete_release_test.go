package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func TestDeletingARelease(t *testing.T) {
	installed := objects{configMap("db", "v1"), inWave(1, "", "web", "v1")}
	deleted := func(edit func(*testWorld), reconciles int) func(*testWorld) {
		return func(w *testWorld) {
			w.deleteRelease()
			edit(w)
			for range reconciles {
				w.reconcile()
			}
		}
	}
	nothing := func(*testWorld) {}
	withPostDelete := func(w *testWorld) {
		w.release.Lifecycle.PostDelete = blocking("notify")
		w.editInput = func(input *Input) { input.PostDeleteNeeds = installed[:1] }
	}
	runScenarios(t, map[string]scenario{
		"the last wave is deleted first": {
			installed: installed, then: deleted(nothing, 0), wantSteps: steps{"CheckOtherReleases db web", "store", "Delete web", "store"},
			wantConditions: conditions{"Ready": "False/Deleting: waiting for objects to be deleted", "Healthy": "Unknown/Deleting", "InSync": "Unknown/Deleting"},
		},
		"the finalizer is removed when no object is left": {installed: installed, then: deleted(nothing, 2), wantSteps: steps{"RemoveFinalizer"}},
		"keepWorkloads deletes no object": {
			installed: installed, then: deleted(func(w *testWorld) { w.release.Spec.DeletionPolicy.KeepWorkloads = true }, 0), wantSteps: steps{"RemoveFinalizer"},
		},
		"a running hook of the last sync finishes first": {
			then:           func(w *testWorld) { syncToPreSyncGate(w, core.HookRunning); w.deleteRelease() },
			wantConditions: conditions{"Ready": `False/WaitingForHook: the deletion is waiting because preSync hook "migrate" is running`},
		},
		"the approval comes before the preDelete hooks": {
			installed: installed,
			then: deleted(func(w *testWorld) {
				w.release.Spec.DeletionPolicy.Confirm, w.release.Lifecycle.PreDelete = true, blocking("backup")
			}, 0),
			wantSteps: steps{"CheckOtherReleases db web"}, wantConditions: conditions{"Ready": "False/WaitingForApproval"},
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.HookPhase) },
		},
		"a failed preDelete gate keeps the objects": {
			installed: installed,
			then: deleted(func(w *testWorld) {
				w.release.Lifecycle.PreDelete = blocking("backup")
				w.reconcile()
				w.runHook(core.HookFailed)
			}, 0),
			wantConditions: conditions{"Stalled": `True/HookFailed: preDelete hook "backup" failed`},
		},
		"an object that a postDelete hook needs stays until that hook has run": {
			installed: installed, then: deleted(withPostDelete, 1), wantConditions: conditions{"Ready": "False/WaitingForHook: waiting for the postDelete hooks"},
		},
		"that object is deleted after the hook": {
			installed: installed,
			then:      func(w *testWorld) { deleted(withPostDelete, 2)(w); w.runHook(core.HookSucceeded) }, wantSteps: steps{"CheckOtherReleases db", "Delete db"},
		},
		"the finalizer stays until each run has its HookRun": {
			installed: installed,
			then: deleted(func(w *testWorld) {
				w.release.Status.Lifecycle.PreSync = []core.LifecycleHookStatus{{Name: "migrate", Sync: 1, State: core.HookSucceeded, RecordFailure: "it has no record"}}
			}, 2),
			wantConditions: conditions{"Ready": "False/WaitingForHook: the deletion is waiting because"},
		},
		"the Release's own Namespace is deleted last, and not waited for": {
			installed: objects{namespace("team"), configMap("web", "v1")},
			then: deleted(func(w *testWorld) {
				w.release.Spec.SyncPolicy.Prune.IncludeNamespaces = true
				w.update("team", func(team *fakeObject) { team.Finalizers = []string{"kubernetes"} })
			}, 2),
			wantSteps: steps{"RemoveFinalizer"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, "team", status.Deletion.Deleted.Objects[1].Name)
			},
		},
		"a restored Release is not deleted": {
			installed: installed,
			then: deleted(func(w *testWorld) {
				w.release.Spec.Suspend, w.release.Annotations = true, map[string]string{core.AnnotationRestored: "yes"}
			}, 0),
			wantConditions: conditions{"Ready": "False/Suspended: the Release was restored from a snapshot"},
		},
		"the deletion waits for a Release that has not rendered the commit": {
			installed: installed,
			then: deleted(func(w *testWorld) {
				w.outcomes[CheckOtherReleases] = Outcome{Others: &OtherReleases{Behind: []string{"team/other"}, Since: epoch}}
			}, 0),
			wantSteps: steps{"CheckOtherReleases db web"}, wantRequeue: minPollInterval,
		},
		"a dropped PVC that may have moved to another Release is not deleted": {
			installed: objects{dataPVC(), configMap("web", "v1")},
			then: func(w *testWorld) {
				w.outcomes[CheckOtherReleases] = Outcome{Others: &OtherReleases{Unknown: []string{"team/other"}}}
				w.push(configMap("web", "v1"))
				w.reconcile()
				w.deleteRelease()
			},
			wantSteps: steps{"CheckOtherReleases data web"}, wantRequeue: handoverInterval,
			wantConditions: conditions{"Ready": "False/Deleting: PersistentVolumeClaim shop/data may have moved to Release team/other"},
		},
		"a Release that never had a cluster is deleted at once": {then: deleted((*testWorld).loseCluster, 0), wantSteps: steps{"RemoveFinalizer"}},
	})
}

func TestWhenADeletionGivesUp(t *testing.T) {
	preDelete := func(onFailure core.FailureAction, state core.HookState) func(*testWorld) {
		return func(w *testWorld) {
			w.release.Lifecycle.PreDelete = []core.LifecycleHookSpec{{Name: "backup", OnFailure: onFailure}}
			if w.reconcile(); state != "" {
				w.runHook(state)
			}
			w.loseCluster()
		}
	}
	for name, test := range map[string]struct {
		trouble    func(*testWorld)
		wantGiveUp bool
	}{
		"the Cluster is unreachable":         {(*testWorld).loseCluster, true},
		"the Release's revision was deleted": {func(w *testWorld) { delete(w.revisions, 1) }, true},
		"a watch gets no answer":             {func(w *testWorld) { w.breakWatch("web", Failure{Message: "timeout", Unreachable: true}) }, true},
		"a watch fails for another reason":   {func(w *testWorld) { w.breakWatch("web", Failure{Message: "conversion failed"}) }, false},
		"the identity may not delete":        {func(w *testWorld) { w.failures["Delete web"] = Failure{Message: "forbidden", Unreachable: true} }, true},
		"a policy rejects the deletion":      {func(w *testWorld) { w.failures["Delete web"] = Failure{Message: "denied"} }, false},
		"a Namespace cannot be listed": {func(w *testWorld) {
			w.outcomes[CheckOtherReleases] = Outcome{Others: &OtherReleases{Failure: &Failure{Message: "timeout", Unreachable: true}}}
		}, true},
		"blockOnClusterUnreachable is set": {func(w *testWorld) { w.loseCluster(); w.release.Spec.DeletionPolicy.BlockOnClusterUnreachable = true }, false},
		"a preDelete gate has not started": {preDelete(core.FailureFail, ""), false},
		"a preDelete gate is running":      {preDelete(core.FailureFail, core.HookRunning), false},
		"a preDelete gate has failed":      {preDelete(core.FailureFail, core.HookFailed), false},
		"a preDelete gate has succeeded":   {preDelete(core.FailureFail, core.HookSucceeded), true},
		"a policy has a postDelete hook": {func(w *testWorld) {
			w.setPolicy("audit", extensions.ReleasePolicySpec{Lifecycle: core.ReleaseLifecycle{PostDelete: []core.LifecycleHookSpec{{Name: "report"}}}})
			w.loseCluster()
		}, false},
		"another preDelete hook is running": {preDelete(core.FailureContinue, core.HookRunning), true},
	} {
		t.Run(name, func(t *testing.T) {
			w := &testWorld{newFakeWorld(configMap("web", "v1")), t}
			w.reconcile()
			w.deleteRelease()
			test.trouble(w)
			w.reconcile()
			w.wait(time.Hour)
			w.reconcile()
			require.False(t, w.isGone, "the deletion has given up too early")

			w.wait(time.Second)
			decision := w.reconcile()
			assert.Equal(t, test.wantGiveUp, w.isGone)
			assert.Equal(t, test.wantGiveUp, decision.Step.Cause != "", "the Event needs a cause")
		})
	}
}
