package syncplan

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestWhatFollowsAFailure(t *testing.T) {
	failOnce := func(w *testWorld) {
		w.push(configMap("db", "v1"), configMap("web", "v1"))
		w.failures["Apply web"] = Failure{Message: "rejected"}
		w.reconcile()
	}
	missingNamespace := func(w *testWorld) {
		web := configMap("web", "v1")
		web.Uses = []manifest.ID{namespace("shop").ID()}
		w.push(web)
		w.failures["Apply web"] = Failure{Message: "no namespace", NotFound: true}
	}
	runScenarios(t, map[string]scenario{
		"a failed dry run applies nothing, and does not open syncFailed": {
			then: func(w *testWorld) {
				w.push(configMap("web", "v1"))
				w.failures["DryRun web"] = Failure{Message: "invalid"}
			},
			wantSteps:      steps{"StoreNextSync", "DryRun web"},
			wantConditions: conditions{"Ready": "False/DryRunFailed: invalid", "Healthy": "Unknown/NotApplied", "Stalled": ""}, wantRequeue: 5 * time.Second,
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.HookPhase) },
		},
		"a failed wave opens syncFailed, and waits for its backoff": {
			then:           func(w *testWorld) { failOnce(w); w.wait(time.Second) },
			wantConditions: conditions{"Ready": "False/ApplyFailed: rejected"}, wantRequeue: 4 * time.Second,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, core.PhaseSyncFailed, status.HookPhase.Phase)
			},
		},
		"a retry confirms the Release, resumes at the failed object, and doubles the backoff": {
			then:      func(w *testWorld) { failOnce(w); w.wait(5 * time.Second) },
			wantSteps: steps{"confirm", "Apply web", "store"}, wantRequeue: 10 * time.Second,
		},
		"a retry that succeeds closes syncFailed": {
			then:      func(w *testWorld) { failOnce(w); w.wait(5 * time.Second); clear(w.failures) },
			wantSteps: steps{"Apply web"}, wantConditions: conditions{"Ready": "True/"},
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.HookPhase) },
		},
		"a retry waits for the syncFailed hooks": {
			then: func(w *testWorld) {
				w.release.Lifecycle.SyncFailed = blocking("report")
				failOnce(w)
				w.runHook(core.HookRunning)
				w.wait(time.Minute)
			},
		},
		"a sync without retries left is stalled": {
			then: func(w *testWorld) {
				w.release.Spec.SyncPolicy.RetryBackoff.Limit = new(int32(0))
				failOnce(w)
				w.wait(time.Hour)
			},
			wantConditions: conditions{"Stalled": "True/ApplyFailed: rejected; no retries are left; to try again, run: kubectl convoy release sync app -n team"},
		},
		"a missing dependency does not fail the sync at first": {
			then:      missingNamespace,
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"}, wantConditions: conditions{"Applied": "False/Progressing: no namespace"}, wantRequeue: minPollInterval,
		},
		"a dependency that stays missing fails the sync": {
			then:      func(w *testWorld) { missingNamespace(w); w.reconcile(); w.wait(dependencyGrace + time.Second) },
			wantSteps: steps{"Apply web"}, wantConditions: conditions{"Applied": "False/ApplyFailed: no namespace"}, wantRequeue: 5 * time.Second,
		},
	})
}

func TestWhenASyncIsRolledBack(t *testing.T) {
	installed := objects{configMap("web", "v1")}
	upgrade := func(w *testWorld, policy core.RollbackPolicy) {
		w.release.Spec.FailurePolicy.Rollback = policy
		w.release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Minute}
		w.push(configMap("web", "v2"))
	}
	missDeadline := func(w *testWorld) {
		upgrade(w, core.RollbackOnReleaseFailure)
		w.health["web-v2"] = progressing
		w.reconcile()
		w.wait(61 * time.Second)
	}
	rollback := steps{"store", "StoreRollback", "DryRun web", "store", "Apply web", "store"}
	runScenarios(t, map[string]scenario{
		"an object that is still starting has until the deadline": {
			installed:      installed,
			then:           func(w *testWorld) { missDeadline(w); w.wait(-time.Second) },
			wantConditions: conditions{"Ready": "False/Progressing"}, wantRequeue: time.Second,
		},
		"a missed deadline is stored, and then rolled back": {
			installed: installed, then: missDeadline, wantSteps: rollback,
			wantConditions: conditions{"Healthy": "True/", "Stalled": "True/RolledBack: sync 3 rolled back to version 1.0.0 because sync 2 did not become healthy in time"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, core.SyncRollback, status.LastAttempted.Kind)
			},
		},
		"the render that failed is not synced again": {
			installed:      installed,
			then:           func(w *testWorld) { missDeadline(w); w.reconcile(); w.editSpec(func(*core.ReleaseSpec) {}) },
			wantConditions: conditions{"Ready": "False/RolledBack"},
		},
		"a request syncs the render that failed again": {
			installed: installed,
			then:      func(w *testWorld) { missDeadline(w); w.reconcile(); clear(w.health); w.requestSync(nil) },
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"}, wantConditions: conditions{"Ready": "True/"},
		},
		"a failed postSync gate is rolled back": {
			installed: installed,
			then: func(w *testWorld) {
				upgrade(w, core.RollbackOnReleaseFailure)
				w.release.Lifecycle.PostSync = blocking("smoke")
				w.reconcile()
				w.runHook(core.HookFailed)
			},
			wantSteps: rollback,
		},
		"OnReleaseFailure retries a failed wave": {
			installed: installed,
			then: func(w *testWorld) {
				upgrade(w, core.RollbackOnReleaseFailure)
				w.failures["Apply web"] = Failure{Message: "rejected"}
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"}, wantRequeue: 5 * time.Second,
		},
		"OnWaveFailure rolls a failed wave back, but not the failed rollback": {
			installed: installed,
			then: func(w *testWorld) {
				upgrade(w, core.RollbackOnWaveFailure)
				w.failures["Apply web"] = Failure{Message: "rejected"}
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web", "StoreRollback", "DryRun web", "Apply web"}, wantRequeue: 5 * time.Second,
		},
		"nothing is rolled back while a watch fails": {
			installed:   installed,
			then:        func(w *testWorld) { missDeadline(w); w.breakWatch("web", Failure{Message: "no answer"}) },
			wantRequeue: retryInterval,
		},
		"nothing is rolled back if the healthy revision was deleted": {
			installed: installed, then: func(w *testWorld) { missDeadline(w); delete(w.revisions, 1) }, wantSteps: steps{"StoreRollback"},
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.LastHealthy) },
		},
		"a rollback that cannot be stored is reported": {
			installed: installed,
			then: func(w *testWorld) {
				missDeadline(w)
				w.outcomes[StoreRollback] = Outcome{NotStored: &core.RenderFailure{Reason: core.ReasonRevisionNotStored}}
			},
			wantSteps: steps{"StoreRollback"}, wantConditions: conditions{"Stalled": "True/RevisionNotStored"},
		},
		"a rollback replaces a sync that was held back, and does not take over its request": {
			installed: installed,
			then: func(w *testWorld) {
				missDeadline(w)
				w.setWindow(false)
				w.push(configMap("web", "v3"))
				w.requestSync(&core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: true}})
			},
			wantSteps: steps{"StoreNextSync", "StoreRollback", "DryRun web", "Apply web"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Nil(t, status.LastAttempted.Overrides)
				assert.Empty(t, status.LastAttempted.RequestedBy)
				assert.Empty(t, status.Render.Origin, "the source has to be rendered again")
			},
		},
	})
}

func TestTheBackoffGrowsToItsLimitAndNeverOverflows(t *testing.T) {
	for failures, want := range map[int32]time.Duration{1: 5 * time.Second, 2: 10 * time.Second, 6: 160 * time.Second, 7: 5 * time.Minute, math.MaxInt32: 5 * time.Minute} {
		assert.Equal(t, want, Backoff(core.RetryBackoff{}, failures), failures)
	}
	assert.Equal(t, 5*time.Minute, Backoff(core.RetryBackoff{Factor: new(int32(math.MaxInt32))}, 3))
	assert.Equal(t, 5*time.Second, Backoff(core.RetryBackoff{Factor: new(int32(1))}, math.MaxInt32))
}
