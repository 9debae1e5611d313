package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestObjectsThatAreDeletedDuringASync(t *testing.T) {
	db, web := configMap("db", "v1"), inWave(1, core.WaitForHealthy, "web", "v1")
	job := objectOf("Job", "migrate", "v1", 0)
	job.APIVersion = "batch/v1"
	withTTL := job
	withTTL.SelfDeleting = true
	// deleteWhileWaiting deletes the only object of wave 0 while wave 1 is waiting for it.
	deleteWhileWaiting := func(first manifest.Object, health Health, after time.Duration) func(*testWorld) {
		return func(w *testWorld) {
			w.health[first.Digest] = health
			w.push(first, web)
			w.reconcile()
			delete(w.objects, first.Name)
			w.health[first.Digest] = progressing
			w.wait(after)
		}
	}
	// deleteAfterFailure deletes the only object of wave 0 after a wave that does not wait for it has failed.
	deleteAfterFailure := func(first manifest.Object) func(*testWorld) {
		return func(w *testWorld) {
			w.failures["Apply web"] = Failure{Message: "rejected"}
			w.push(first, inWave(1, "", "web", "v1"))
			w.reconcile()
			delete(w.objects, first.Name)
			w.wait(5 * time.Second)
		}
	}
	waiting := conditions{"Applied": "False/WaitingForWave"}
	runScenarios(t, map[string]scenario{
		"an object that a wave waits for is applied again": {then: deleteWhileWaiting(db, progressing, 2*time.Second), wantSteps: steps{"Apply db"}, wantConditions: waiting},
		"but not more often than every other second":       {then: deleteWhileWaiting(db, progressing, time.Second), wantRequeue: time.Second, wantConditions: waiting},
		"a failed Job is run again by the retry":           {then: deleteWhileWaiting(job, degraded, 5*time.Second), wantSteps: steps{"Apply migrate"}},
		"a failed Job with a TTL is run again":             {then: deleteWhileWaiting(withTTL, degraded, 5*time.Second), wantSteps: steps{"Apply migrate"}},
		"a Job that keeps failing and being deleted uses up the retries": {
			then: func(w *testWorld) {
				w.release.Spec.SyncPolicy.RetryBackoff.Limit = new(int32(1))
				deleteWhileWaiting(job, degraded, time.Minute)(w)
				w.health[job.Digest] = degraded
				w.reconcile()
				delete(w.objects, job.Name)
				w.wait(time.Minute)
			},
			wantConditions: conditions{"Stalled": "True/ApplyFailed"},
		},
		"a Job that had succeeded is not run again, and does not block the wave": {
			then: func(w *testWorld) {
				w.health[db.Digest] = progressing
				w.push(job, db, web)
				w.reconcile()
				delete(w.objects, job.Name)
				w.wait(time.Minute)
				w.reconcile()
				require.NotContains(w.t, w.steps, "Apply migrate")
				w.update("db", func(db *fakeObject) { db.Health = Health{} })
			},
			wantSteps: steps{"Apply web", "CheckDrift migrate", "StoreComparison"},
		},
		"an object that cannot be watched is not applied again": {
			then: func(w *testWorld) {
				deleteWhileWaiting(db, progressing, time.Minute)(w)
				w.breakWatch("db", Failure{Message: "timeout"})
			},
			wantRequeue: retryInterval,
		},
		"an object that nothing waits for is applied again, and the backoff still grows": {
			then: deleteAfterFailure(db), wantSteps: steps{"Apply db", "Apply web"}, wantRequeue: 10 * time.Second,
		},
		"a Job that nothing waits for is not run again": {then: deleteAfterFailure(job), wantSteps: steps{"Apply web"}, wantRequeue: 10 * time.Second},
		"a retry creates a deleted namespace again": {
			then: func(w *testWorld) {
				w.release.Spec.TargetNamespace, w.release.Spec.SyncPolicy.CreateNamespace = "shop", &core.NamespaceMetadata{}
				w.failures["Apply db"] = Failure{Message: "no namespace", NotFound: true, NamespaceNotFound: true}
				w.push(db)
				w.reconcile()
				clear(w.failures)
				w.wait(5 * time.Second)
			},
			wantSteps: steps{"CreateNamespace", "Apply db"}, wantConditions: conditions{"Ready": "True/"},
		},
	})
}
