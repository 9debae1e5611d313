package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestDriftIsFoundAndRepaired(t *testing.T) {
	web := configMap("web", "v1")
	installed := objects{configMap("db", "v1"), web}
	blockUpgrade := func(w *testWorld, next ...manifest.Object) {
		w.release.Lifecycle.PreSync = blocking("migrate")
		w.push(next...)
		w.reconcile()
	}
	runScenarios(t, map[string]scenario{
		"only the edited object is compared, and the repair is counted before it is made": {
			installed: installed, then: func(w *testWorld) { w.edit("web") },
			wantSteps: steps{"CheckDrift web", "store", "Repair web", "store"}, wantConditions: conditions{"InSync": "True/"},
		},
		"a deleted object is created again": {
			installed: installed, then: func(w *testWorld) { delete(w.objects, "web") },
			wantSteps: steps{"CheckDrift web", "Repair web"}, wantConditions: conditions{"Ready": "True/"},
		},
		"a second repair waits for its backoff": {
			installed: installed, then: func(w *testWorld) { w.edit("web"); w.reconcile(); w.edit("web") },
			wantSteps: steps{"CheckDrift web"}, wantRequeue: 250 * time.Millisecond,
			wantConditions: conditions{"InSync": "False/Drifted: ConfigMap shop/web was changed at /data"},
		},
		"the backoff starts again after a repair that has lasted": {
			installed: installed, then: func(w *testWorld) { w.edit("web"); w.reconcile(); w.wait(2 * time.Minute); w.edit("web") },
			wantSteps: steps{"CheckDrift web", "Repair web"},
			check:     func(t *testing.T, status *core.ReleaseStatus) { assert.EqualValues(t, 1, status.Objects.Drift.Repairs) },
		},
		"a failed repair is reported, and a comparison is stored": {
			installed: installed, then: func(w *testWorld) { w.edit("web"); w.failures["Repair web"] = Failure{Message: "denied"} },
			wantSteps: steps{"CheckDrift web", "Repair web", "StoreComparison"}, wantRequeue: 250 * time.Millisecond,
			wantConditions: conditions{"InSync": "False/Drifted: ConfigMap shop/web was changed at /data: denied"},
		},
		"a failed comparison is not reported as in sync": {
			installed: installed, then: func(w *testWorld) { w.edit("web"); w.failures["CheckDrift web"] = Failure{Message: "timeout"} },
			wantSteps: steps{"CheckDrift web"}, wantRequeue: retryInterval, wantConditions: conditions{"InSync": "Unknown/Unreachable: timeout"},
		},
		"without selfHeal, drift is only reported": {
			installed: installed, then: func(w *testWorld) { w.release.Spec.SyncPolicy.SelfHeal = new(false); delete(w.objects, "web") },
			wantSteps:      steps{"CheckDrift web", "StoreComparison"},
			wantConditions: conditions{"InSync": "False/OutOfSync: objects are missing; to create them again, run: kubectl convoy release sync app -n team"},
		},
		"drift that is known is not compared again": {
			installed: installed, then: func(w *testWorld) { w.syncManually(); w.edit("web"); w.reconcile() }, wantConditions: conditions{"InSync": "False/Drifted"},
		},
		"drift after a restore is not repaired": {
			installed: installed, then: func(w *testWorld) { w.release.Status.Objects.Drift.Restored = true; w.edit("web") },
			wantSteps: steps{"CheckDrift web", "StoreComparison"}, wantConditions: conditions{"InSync": "False/Drifted: the Release was restored from a snapshot"},
		},
		"a Pod that runs once is not created again": {
			installed: objects{objectOf("Pod", "once", "v1", 0)}, then: func(w *testWorld) { delete(w.objects, "once") },
			wantSteps: steps{"CheckDrift once", "StoreComparison"},
		},
		"a restart compares nothing": {installed: installed, then: func(w *testWorld) { w.driftChecks = nil }, wantConditions: conditions{"InSync": "True/"}},
		"an edit during a restart is found": {
			installed: installed, then: func(w *testWorld) { w.driftChecks = nil; w.edit("web") }, wantSteps: steps{"CheckDrift db web", "Repair web"},
		},
		"new ignoreDifferences compare every object": {
			installed: installed, then: func(w *testWorld) { w.release.Spec.IgnoreDifferences = []core.IgnoreDifferences{{Kind: "Secret"}} },
			wantSteps: steps{"CheckDrift db web"},
		},
		"while an upgrade is blocked, the earlier sync is repaired": {
			installed: installed, then: func(w *testWorld) { blockUpgrade(w, configMap("web", "v2")); w.edit("db") }, wantSteps: steps{"CheckDrift db", "Repair db"},
		},
		"an object that the upgrade has applied early is not reverted": {
			installed: installed,
			then: func(w *testWorld) {
				early := configMap("web", "v2")
				early.Early = true
				blockUpgrade(w, early)
			},
		},
		"a dropped object that another Release has adopted is not taken back": {
			installed: installed,
			then: func(w *testWorld) {
				blockUpgrade(w, web)
				w.objects["db"] = fakeObject{Observation: Observation{OwnedByOther: true}}
			},
		},
		"an object that was deleted to change an immutable field is not created again": {
			installed: installed,
			then: func(w *testWorld) {
				w.failures["DryRun web"] = Failure{Message: "immutable", ImmutableField: true}
				w.push(configMap("web", "v2"))
				w.reconcile()
				delete(w.objects, "web")
			},
			wantRequeue: 5 * time.Second,
		},
		"nothing is repaired between two waves": {
			installed: installed,
			then: func(w *testWorld) {
				w.health["db-v2"] = progressing
				w.push(configMap("db", "v2"), inWave(1, core.WaitForHealthy, "web", "v2"))
				w.reconcile()
				w.edit("web")
			},
		},
	})
}

func TestAComparisonsIDShowsWhetherOnlyValuesHaveChanged(t *testing.T) {
	w := &testWorld{newFakeWorld(configMap("db", "v1"), configMap("web", "v1")), t}
	w.reconcile()
	w.syncManually()
	idAfterEditing := func(name string) string {
		w.edit(name)
		w.reconcile()
		return w.release.Status.Objects.Comparison
	}
	first, second, third := idAfterEditing("web"), idAfterEditing("web"), idAfterEditing("db")
	assert.True(t, DifferOnlyInValues(first, second))
	assert.False(t, DifferOnlyInValues(second, third))
	assert.False(t, DifferOnlyInValues(third, third))
}
