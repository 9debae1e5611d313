package syncplan

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAWorkloadBetweenTwoCrashes(t *testing.T) {
	installed := objects{configMap("web", "v1")}
	// The workload looks healthy when the deadline passes, and has nine seconds left to crash again.
	settling := func(w *testWorld) {
		w.release.Spec.FailurePolicy.Rollback = core.RollbackOnReleaseFailure
		w.release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Minute}
		w.push(configMap("web", "v2"))
		w.health["web-v2"] = Health{core.ObjectProgressing, "it crashes"}
		w.reconcile()
		w.update("web", func(web *fakeObject) { web.SettlesAt = epoch.Add(70 * time.Second) })
		w.wait(61 * time.Second)
	}
	runScenarios(t, map[string]scenario{
		"is neither degraded nor rolled back, because it may have recovered": {
			installed: installed, then: settling, wantRequeue: 9 * time.Second, wantConditions: conditions{"Ready": "False/Progressing"},
		},
		"is rolled back when it crashes again, with the cause": {
			installed: installed,
			then: func(w *testWorld) {
				settling(w)
				w.reconcile()
				w.update("web", func(web *fakeObject) { web.SettlesAt = time.Time{} })
			},
			wantSteps: steps{"StoreRollback", "DryRun web", "Apply web"},
			wantConditions: conditions{"Ready": "False/RolledBack: sync 3 rolled back to version 1.0.0 because sync 2 did not become healthy in time: " +
				"ConfigMap shop/web (" + pastDeadline + ": it crashes)"},
		},
	})
}
