package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestWhenTheNextSyncBegins(t *testing.T) {
	installed, upgraded := objects{configMap("web", "v1")}, configMap("web", "v2")
	upgrade := steps{"StoreNextSync", "DryRun web", "Apply web"}
	notStored := Outcome{NotStored: &core.RenderFailure{Reason: core.ReasonRevisionNotStored, Message: "full"}, RetryAt: epoch.Add(time.Minute)}
	wantState := func(want nextSyncState, heldBy string) func(*testing.T, *core.ReleaseStatus) {
		return func(t *testing.T, status *core.ReleaseStatus) {
			// The spec of this Release holds nothing back, so the state comes from the status alone.
			release := newRelease()
			release.Generation, release.Status = status.ObservedGeneration, *status
			assert.Equal(t, want, stateOfNextSync(release))
			assert.Equal(t, heldBy, ptr.Deref(status.Render.HeldBy, core.SyncHold{}).Reason)
		}
	}
	// waitBehindHook leaves sync 2 with a running hook, and a requested sync 3 waiting for that hook.
	waitBehindHook := func(w *testWorld) {
		w.syncManually()
		w.release.Lifecycle.PreSync = blocking("migrate")
		w.requestSync(nil)
		w.reconcile()
		w.runHook(core.HookRunning)
		w.push(upgraded)
		w.requestSync(nil)
		w.reconcile()
	}
	runScenarios(t, map[string]scenario{
		"a new render begins a sync": {installed: installed, then: func(w *testWorld) { w.push(upgraded) }, wantSteps: upgrade, check: wantState(nextCurrent, "")},
		"an edit that does not change the render begins no sync": {
			installed: installed, then: func(w *testWorld) { w.editSpec(func(*core.ReleaseSpec) {}) }, wantSteps: steps{"store"}, wantConditions: conditions{"Ready": "True/"},
		},
		"a request syncs the same render again": {
			installed: installed, then: func(w *testWorld) { w.requestSync(nil) }, wantSteps: upgrade,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, "admin", status.LastAttempted.RequestedBy)
			},
		},
		"without automatic syncing, a render is stored and held": {
			installed: installed, then: func(w *testWorld) { w.syncManually(); w.push(upgraded) },
			wantSteps: steps{"StoreNextSync", "StoreComparison"}, check: wantState(nextHeld, core.ReasonWaitingForSync),
			wantConditions: conditions{"Ready": "False/WaitingForSync: version 1.0.0 is rendered, but spec.syncPolicy.automatic is false; " +
				"to sync it, run: kubectl convoy release sync app -n team"},
		},
		"the first check that holds the sync back is stored": {
			installed: installed, then: func(w *testWorld) { w.syncManually(); w.release.Spec.Suspend = true; w.push(upgraded) },
			wantSteps: steps{"StoreNextSync", "StoreComparison"}, check: wantState(nextHeld, core.ReasonSuspended),
		},
		"the current sync goes on while a check that the spec does not show holds the next sync back": {
			then: func(w *testWorld) {
				syncToPreSyncGate(w, core.HookRunning)
				w.setWindow(false)
				w.push(upgraded)
				w.reconcile()
				require.False(w.t, protocol.Superseded(w.release), "the executor would withdraw the hooks")
				w.runHook(core.HookSucceeded)
			},
			wantSteps:      steps{"Apply web", "StoreComparison"},
			wantConditions: conditions{"Ready": "False/OutsideWindow: a Deny window"}, check: wantState(nextHeld, "OutsideWindow"),
		},
		"a held sync begins when its check passes": {
			installed: installed,
			then: func(w *testWorld) {
				w.setWindow(false)
				w.push(upgraded)
				w.reconcile()
				w.setWindow(true)
			},
			wantSteps: steps{"RefreshNextSync", "DryRun web", "Apply web", "StoreComparison"}, check: wantState(nextCurrent, ""),
		},
		"a due sync waits for a running hook": {
			installed: installed, then: waitBehindHook, check: wantState(nextDue, ""),
			wantConditions: conditions{"Ready": `False/WaitingForHook: sync 3 is waiting because preSync hook "migrate" is running`},
		},
		"a due sync waits for a running Sync hook": {
			installed: objects{seedHook()},
			then:      func(w *testWorld) { w.update("seed", func(job *fakeObject) { job.Running = true }); w.push(upgraded) },
			wantSteps: steps{"StoreNextSync"}, check: wantState(nextDue, ""),
		},
		"a later commit does not replace a requested sync": {
			installed: installed,
			then:      func(w *testWorld) { waitBehindHook(w); w.push(configMap("other", "v1")); w.runHook(core.HookSucceeded) },
			wantSteps: steps{"RefreshNextSync", "DryRun web"},
		},
		"a due sync whose revision was deleted is rendered again": {
			installed: installed,
			then:      func(w *testWorld) { waitBehindHook(w); w.runHook(core.HookSucceeded); delete(w.revisions, 3) },
			wantSteps: steps{"RefreshNextSync", "Apply web"}, check: wantState(nextRendering, ""),
		},
		"a due sync whose revision cannot be updated is reported": {
			installed: installed,
			then: func(w *testWorld) {
				waitBehindHook(w)
				w.runHook(core.HookFailed)
				w.outcomes[RefreshNextSync] = notStored
			},
			wantSteps: steps{"RefreshNextSync"}, wantRequeue: time.Minute, check: wantState(nextFailed, ""),
		},
		"the status does not name a render that could not be stored": {
			installed: installed, then: func(w *testWorld) { w.push(upgraded); w.outcomes[StoreNextSync] = notStored },
			wantSteps: steps{"StoreNextSync"}, wantRequeue: time.Minute, wantConditions: conditions{"Stalled": "True/RevisionNotStored: full"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, "render(web-v1)", status.Render.RenderRef)
			},
		},
		"a backoff that ends during the step is not forgotten": {
			installed: installed, then: func(w *testWorld) { w.push(upgraded); w.outcomes[StoreNextSync] = notStored; w.wait(time.Hour) },
			wantSteps: steps{"StoreNextSync"}, wantRequeue: time.Millisecond,
		},
		"a failed render deletes nothing, and is tried again": {
			installed: installed,
			then: func(w *testWorld) {
				w.renderTo(RenderResult{Failure: &core.RenderFailure{Reason: core.ReasonRenderFailed, Message: "bad"}, RetryAt: epoch.Add(time.Second)})
			},
			wantConditions: conditions{"Stalled": "True/RenderFailed: bad", "Healthy": "True/", "InSync": "Unknown/RenderFailed"}, wantRequeue: time.Second,
		},
		"an edit is not reported while its render may still be quick": {
			installed: installed,
			then: func(w *testWorld) {
				w.editSpec(func(*core.ReleaseSpec) {})
				w.renderTo(RenderResult{PendingSince: epoch})
			}, wantRequeue: renderGrace,
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.EqualValues(t, 1, status.ObservedGeneration) },
		},
		"a slow render is reported": {
			installed: installed,
			then: func(w *testWorld) {
				w.editSpec(func(*core.ReleaseSpec) {})
				w.renderTo(RenderResult{PendingSince: epoch.Add(-renderGrace)})
			},
			wantConditions: conditions{"Ready": "False/Progressing: fetching and rendering"},
		},
	})
}

func TestAStatusWithoutHeldByIsHeldByItsSpec(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*core.Release)
		wantDue bool
	}{
		"automatic": {func(*core.Release) {}, true},
		"suspended": {func(release *core.Release) { release.Spec.Suspend = true }, false},
		"manual":    {func(release *core.Release) { release.Spec.SyncPolicy.Automatic = false }, false},
		"requested": {func(release *core.Release) {
			release.Spec.SyncPolicy.Automatic, release.Status.Render.RequestedBy = false, "admin"
		}, true},
	} {
		release := newRelease()
		release.Status.Render = &core.RenderStatus{ObservedGeneration: 1, Number: 1}
		test.edit(release)
		assert.Equal(t, test.wantDue, protocol.NextSyncDue(release), name)
	}
}

func TestRequestsWithOptions(t *testing.T) {
	installed := objects{configMap("db", "v1"), configMap("web", "v1")}
	request := func(spec core.SyncRequestSpec) func(*testWorld) {
		return func(w *testWorld) {
			w.syncManually()
			w.reconcile()
			w.push(configMap("db", "v2"), configMap("web", "v2"))
			w.requestSync(&spec)
		}
	}
	only := func(name string) core.SyncOverrides {
		return core.SyncOverrides{Resources: []core.ResourceSelector{{Kind: "ConfigMap", Name: name}}}
	}
	runScenarios(t, map[string]scenario{
		"a dry run is answered, and begins no sync": {
			installed: installed, then: request(core.SyncRequestSpec{DryRun: true}), wantSteps: steps{"DryRunRequest"}, wantRequeue: time.Millisecond,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, &core.DryRunStatus{Request: 1, RenderRef: "render(db-v2,web-v2)"}, status.DryRun)
				assert.EqualValues(t, 1, status.LastHandledSyncRequest)
			},
		},
		"a dry run whose render fails does not change the conditions": {
			installed: installed,
			then: func(w *testWorld) {
				request(core.SyncRequestSpec{DryRun: true})(w)
				w.renderTo(RenderResult{Failure: &core.RenderFailure{Message: "bad"}})
			},
			wantConditions: conditions{"Ready": "True/"}, wantRequeue: time.Millisecond,
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.Equal(t, "bad", status.DryRun.Failure) },
		},
		"selected resources are synced without hooks, and do not count as a successful sync": {
			installed: installed,
			then: func(w *testWorld) {
				request(core.SyncRequestSpec{SyncOverrides: only("web")})(w)
				w.release.Lifecycle.PreSync = blocking("migrate")
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, []int64{2, 1, 1}, []int64{status.LastAttempted.Number, status.LastSuccessful.Number, status.LastHealthy.Number})
			},
		},
		"a resource that does not exist fails the request": {
			installed: installed, then: request(core.SyncRequestSpec{SyncOverrides: only("typo")}), wantRequeue: time.Millisecond,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, `the Release has no ConfigMap named "typo" in the API group ""`, status.SyncRequestFailure.Message)
			},
		},
		"another revision is synced": {
			installed: installed, then: request(core.SyncRequestSpec{Revision: "next"}), wantSteps: steps{"StoreNextSync", "DryRun db web", "Apply db web"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Empty(t, status.Render.Origin, "the spec has to be rendered again")
			},
		},
		"another revision is not synced if the Release has become automatic": {
			installed:   installed,
			then:        func(w *testWorld) { w.requestSync(&core.SyncRequestSpec{Revision: "next"}) },
			wantRequeue: time.Millisecond,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Contains(t, status.SyncRequestFailure.Message, "automatically")
			},
		},
	})
}

func TestFindingAPinnedRender(t *testing.T) {
	past := func(number int64, ref string, appliedAt *metav1.Time) revision.Past {
		return revision.Past{Number: number, Sync: &core.SyncStatus{SyncSummary: core.SyncSummary{RenderRef: ref, AppliedAt: appliedAt}}}
	}
	applied := &metav1.Time{Time: epoch}
	current := &revision.Content{Number: 5, History: []revision.Past{past(1, "a", applied), past(2, "a", applied), past(3, "b", applied), past(4, "a", nil)}}
	release := newRelease()
	release.Pin = &core.Pin{RenderRef: "a"}
	release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 5, RenderRef: "a"}}
	release.Status.Render = &core.RenderStatus{ObservedGeneration: 1, Number: 6, RenderRef: "c"}

	assert.Equal(t, []int64{5, 2, 1, 4, 6}, RevisionsThatMayContainPin(release, current))
	for number, want := range map[int64]bool{2: true, 4: false, 5: false, 6: false} {
		assert.Equal(t, want, PinResult(&revision.Content{Number: number}, current).IsRollback, "a pin to sync %d", number)
	}
	for ref, want := range map[string]bool{"a": true, "c": false} {
		release.Status.Render.RenderRef = ref
		_, known := KnownPinResult(release)
		assert.Equal(t, want, known, ref)
	}
}
