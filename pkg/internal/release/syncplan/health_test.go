package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestHealthThatNoWatchReportsHasATimer(t *testing.T) {
	// The object "db" is applied, and then looks healthy only because it has no status.
	withoutStatus := func(elapsed time.Duration, rendered objects) func(*testWorld) {
		return func(w *testWorld) {
			w.editSpec(func(spec *core.ReleaseSpec) { spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Second} })
			w.health["db-v1"] = progressing
			w.push(rendered...)
			w.reconcile()
			w.update("db", func(db *fakeObject) { db.Health, db.StatusDue = Health{}, epoch.Add(10*time.Second) })
			w.reconcile()
			w.wait(elapsed)
		}
	}
	alone := objects{configMap("db", "v1")}
	beforeWave := objects{configMap("db", "v1"), inWave(1, core.WaitForHealthy, "web", "v1")}
	runScenarios(t, map[string]scenario{
		"the grace period outlasts a shorter deadline": {
			then: withoutStatus(4*time.Second, alone), wantRequeue: 6 * time.Second,
			wantConditions: conditions{core.ConditionHealthy: "False/Progressing"},
			check:          func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.LastHealthy) },
		},
		"the object is healthy after the grace period": {
			then: withoutStatus(10*time.Second, alone), wantConditions: conditions{core.ConditionReady: "True/"},
		},
		"a wave waits for the grace period": {
			then: withoutStatus(4*time.Second, beforeWave), wantRequeue: 6 * time.Second,
			wantConditions: conditions{core.ConditionApplied: "False/WaitingForWave"},
		},
		"a health check that could not read something is repeated": {
			installed: alone,
			then: func(w *testWorld) {
				w.update("db", func(db *fakeObject) { db.Health, db.RetryHealth = progressing, true })
				w.reconcile()
			},
			wantRequeue: retryInterval,
		},
	})
}
