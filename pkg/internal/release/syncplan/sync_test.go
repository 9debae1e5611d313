package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestTheStagesOfASync(t *testing.T) {
	web := configMap("web", "v1")
	runScenarios(t, map[string]scenario{
		"a new Release stores its revision and its sync before it applies anything": {
			then:           func(w *testWorld) { w.push(web) },
			wantSteps:      steps{"StoreNextSync", "DryRun web", "store", "Apply web", "store"},
			wantConditions: conditions{"Ready": "True/Succeeded", "InSync": "True/Succeeded", "Stalled": "", "LifecycleSucceeded": ""},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, core.StageDone, status.LastAttempted.Stage)
				assert.Equal(t, []int64{1, 1, 1}, []int64{status.LastApplied.Number, status.LastSuccessful.Number, status.LastHealthy.Number})
			},
		},
		"a Release that is in sync takes no step and is not requeued": {installed: objects{web}, then: func(*testWorld) {}},
		"the namespace is created before the dry run": {
			then: func(w *testWorld) {
				w.push(web)
				w.release.Spec.SyncPolicy.CreateNamespace = &core.NamespaceMetadata{}
			},
			wantSteps: steps{"StoreNextSync", "CreateNamespace", "DryRun web", "Apply web"},
		},
		"a Namespace in the render takes the place of createNamespace": {
			then: func(w *testWorld) {
				w.push(namespace("team"))
				w.release.Spec.SyncPolicy.CreateNamespace = &core.NamespaceMetadata{}
			},
			wantSteps: steps{"StoreNextSync", "DryRun team", "Apply team"},
		},
		"createNamespace is applied without a new sync, and its failure is reported": {
			installed: objects{web},
			then: func(w *testWorld) {
				w.editSpec(func(spec *core.ReleaseSpec) { spec.SyncPolicy.CreateNamespace = &core.NamespaceMetadata{} })
				w.outcomes[CreateNamespace] = Outcome{Failures: []Failure{{Message: "forbidden"}}}
			},
			wantSteps: steps{"CreateNamespace"}, wantConditions: conditions{"Applied": "False/ApplyFailed: forbidden"}, wantRequeue: retryInterval,
		},
		"only the early objects are applied before a preSync hook": {
			then: func(w *testWorld) {
				early := configMap("early", "v1")
				early.Early = true
				w.push(early, web)
				w.release.Lifecycle.PreSync = blocking("migrate")
			},
			wantSteps:      steps{"StoreNextSync", "DryRun early web", "Apply early"},
			wantConditions: conditions{"Ready": "False/WaitingForHook: waiting for the preSync hooks", "LifecycleSucceeded": "Unknown/Running"},
		},
		"a preSync gate that has succeeded lets the waves start": {
			then:      func(w *testWorld) { syncToPreSyncGate(w, core.HookSucceeded) },
			wantSteps: steps{"Apply web"}, wantConditions: conditions{"Ready": "True/", "LifecycleSucceeded": "True/AllSucceeded"},
		},
		"a preSync gate that has failed blocks the waves": {
			then: func(w *testWorld) { syncToPreSyncGate(w, core.HookFailed) },
			wantConditions: conditions{
				"Applied": `False/HookFailed: preSync hook "migrate" failed`, "LifecycleSucceeded": "False/HookFailed",
				"Stalled": `True/HookFailed: preSync hook "migrate" failed; if the hook is wrong, edit it to run it again; otherwise skip it, or retry it with: ` +
					"kubectl convoy release hook retry app migrate --phase preSync -n team",
			},
		},
		"a verdict from before an edit does not pass a gate": {
			then: func(w *testWorld) {
				syncToPreSyncGate(w, core.HookSucceeded)
				w.release.Labels = map[string]string{"edited": "yes"}
			},
			wantConditions: conditions{"Applied": "False/WaitingForHook"},
		},
		"an edit does not clear the failure of a gate": {
			then: func(w *testWorld) {
				syncToPreSyncGate(w, core.HookFailed)
				w.release.Labels = map[string]string{"edited": "yes"}
			},
			wantConditions: conditions{"Applied": "False/HookFailed"},
		},
		"a suspended Release does not go on": {
			then: func(w *testWorld) {
				syncToPreSyncGate(w, core.HookSucceeded)
				w.editSpec(func(spec *core.ReleaseSpec) { spec.Suspend = true })
			},
			wantConditions: conditions{"Applied": "False/Suspended: the Release is suspended; to resume it, run: kubectl convoy release resume app -n team"},
		},
		"a finished Job gets its TTL only after its result is stored": {
			installed: objects{web},
			then: func(w *testWorld) {
				w.update("web", func(job *fakeObject) { job.DeferredTTL, job.Finished = new(int64(60)), true })
			},
			wantSteps: steps{"confirm", "RestoreJobTTL web"},
		},
		"a running Job does not get its TTL": {
			installed: objects{web},
			then:      func(w *testWorld) { w.update("web", func(job *fakeObject) { job.DeferredTTL = new(int64(60)) }) },
		},
		"a sync whose revision was deleted does not go on": {
			installed: objects{web},
			then:      func(w *testWorld) { delete(w.revisions, 1) },
			wantConditions: conditions{"Stalled": "True/RevisionLost: the ReleaseRevision of sync 1 was deleted, so the list of applied objects is lost; " +
				"to render and apply the objects again, run: kubectl convoy release sync app -n team"},
		},
	})
}

func syncToPreSyncGate(w *testWorld, state core.HookState) {
	w.push(configMap("web", "v1"))
	w.release.Lifecycle.PreSync = blocking("migrate")
	w.reconcile()
	w.runHook(state)
}

func TestWhenAWaveStarts(t *testing.T) {
	twoWaves := func(first manifest.Object, health Health, entry core.WaveEntry) func(*testWorld) {
		return func(w *testWorld) {
			w.health[first.Digest] = health
			w.push(first, inWave(1, entry, "web", "v1"))
		}
	}
	db := configMap("db", "v1")
	runScenarios(t, map[string]scenario{
		"a wave without a strategy does not wait": {
			then:      twoWaves(db, progressing, ""),
			wantSteps: steps{"StoreNextSync", "DryRun db web", "store", "Apply db", "store", "Apply web", "store"},
			check:     func(t *testing.T, status *core.ReleaseStatus) { assert.Len(t, status.LastAttempted.Waves, 2) },
		},
		"WaitForHealthy waits for the earlier waves": {
			then:           twoWaves(db, progressing, core.WaitForHealthy),
			wantSteps:      steps{"StoreNextSync", "DryRun db web", "Apply db"},
			wantConditions: conditions{"Applied": "False/WaitingForWave: wave 1 is waiting for ConfigMap shop/db (starting)"},
		},
		"WaitForHealthy fails the sync if an earlier object is degraded": {
			then:           twoWaves(db, degraded, core.WaitForHealthy),
			wantSteps:      steps{"StoreNextSync", "DryRun db web", "Apply db"},
			wantConditions: conditions{"Applied": "False/ApplyFailed: wave 1 cannot start because of ConfigMap shop/db (crashing)", "Healthy": "False/Degraded"},
			wantRequeue:    5 * time.Second,
		},
		"WaitForHealthyWithTimeout waits until its timeout": {
			then:           twoWaves(db, degraded, core.WaitForHealthyWithTimeout),
			wantSteps:      steps{"StoreNextSync", "DryRun db web", "Apply db"},
			wantConditions: conditions{"Applied": "False/WaitingForWave: wave 1 is waiting up to 1m0s"}, wantRequeue: 61 * time.Second,
		},
		"WaitForHealthyWithTimeout starts after its timeout": {
			then: func(w *testWorld) {
				twoWaves(db, degraded, core.WaitForHealthyWithTimeout)(w)
				w.reconcile()
				w.wait(61 * time.Second)
			},
			wantSteps: steps{"confirm", "Apply web", "store"},
		},
		"every wave waits for an earlier Sync hook": {
			then:           twoWaves(seedHook(), progressing, ""),
			wantSteps:      steps{"StoreNextSync", "DryRun web", "Apply seed"},
			wantConditions: conditions{"Applied": "False/WaitingForWave: wave 1 is waiting for ConfigMap shop/seed"},
		},
		"the prune waits for a Sync hook": {
			then: func(w *testWorld) {
				w.health["seed-v1"] = progressing
				w.push(seedHook())
			},
			wantSteps: steps{"StoreNextSync", "DryRun", "Apply seed"}, wantConditions: conditions{"Applied": "False/WaitingForWave: the prune is waiting"},
		},
		"the Sync hook of the previous sync is listed in the status, and then deleted": {
			installed:      objects{seedHook()},
			then:           func(w *testWorld) { w.requestSync(nil) },
			wantSteps:      steps{"StoreNextSync", "DryRun", "store", "Apply seed", "store", "Delete seed", "store"},
			wantConditions: conditions{"Applied": "False/Progressing: waiting for the old seed"}, wantRequeue: minPollInterval,
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Empty(t, status.PendingDeletions)
				assert.Equal(t, core.CauseHookReplaced, status.LastAttempted.Deleted.Objects[0].Cause)
			},
		},
		"a failure to delete the old Sync hook fails the sync": {
			installed: objects{seedHook()},
			then: func(w *testWorld) {
				w.requestSync(nil)
				w.failures["Delete seed"] = Failure{Message: "forbidden"}
			},
			wantSteps:      steps{"StoreNextSync", "DryRun", "Apply seed", "Delete seed"},
			wantConditions: conditions{"Applied": "False/ApplyFailed: forbidden; waiting for the old seed"}, wantRequeue: 5 * time.Second,
		},
	})
}
