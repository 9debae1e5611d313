package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestWhichObjectsASyncSends(t *testing.T) {
	web, newDB := configMap("web", "v1"), configMap("db", "v2")
	installed := objects{configMap("db", "v1"), web}
	pushAfter := func(change func(*testWorld)) func(*testWorld) {
		return func(w *testWorld) { change(w); w.push(newDB, web) }
	}
	request := func(w *testWorld) { w.requestSync(&core.SyncRequestSpec{}) }
	onlyDB, both := steps{"StoreNextSync", "DryRun db", "Apply db"}, steps{"StoreNextSync", "DryRun db web", "Apply db web"}
	runScenarios(t, map[string]scenario{
		"an automatic sync skips an intact object": {
			installed: installed, then: pushAfter(func(*testWorld) {}), wantSteps: onlyDB, wantConditions: conditions{"InSync": "True/"},
		},
		"a requested sync sends every object": {installed: installed, then: pushAfter(request), wantSteps: both},
		"a requested sync with changedOnly skips an intact object": {
			installed: installed, wantSteps: onlyDB,
			then: pushAfter(func(w *testWorld) { w.release.Spec.SyncPolicy.Options.ChangedOnly = true; request(w) }),
		},
		"an edited object is sent": {installed: installed, then: pushAfter(func(w *testWorld) { w.edit("web") }), wantSteps: both},
		"a deleted object is sent": {installed: installed, then: pushAfter(func(w *testWorld) { delete(w.objects, "web") }), wantSteps: both},
		"an object with the fields of another tool is sent": {
			installed: installed, wantSteps: both,
			then: pushAfter(func(w *testWorld) { w.update("web", func(web *fakeObject) { web.MayInherit = true }) }),
		},
		"an object that a hook has edited is sent in its wave": {
			installed: installed, wantSteps: steps{"Apply db web"},
			then: func(w *testWorld) {
				w.release.Lifecycle.PreSync = blocking("scale-down")
				w.push(newDB, web)
				w.reconcile()
				w.edit("web")
				w.runHook(core.HookSucceeded)
			},
		},
		"an object is sent again if a failed request may have changed it": {
			installed: installed, wantSteps: onlyDB,
			then: func(w *testWorld) {
				w.failures["Apply db"] = Failure{Message: "timeout"}
				w.push(newDB, web)
				w.reconcile()
				clear(w.failures)
				w.push(installed...)
			},
		},
	})
}

func TestReservingNewObjectsAcrossShards(t *testing.T) {
	web := configMap("web", "v1")
	addDB := func(w *testWorld) {
		w.editInput = func(input *Input) { input.HasOtherShards = true }
		w.push(configMap("db", "v1"), web)
	}
	runScenarios(t, map[string]scenario{
		"the reservation is stored before the other shards are checked": {
			installed: objects{web}, then: addDB, wantSteps: steps{"StoreNextSync", "DryRun db", "store", "Reserve", "store", "Apply db", "store"},
			check: func(t *testing.T, status *core.ReleaseStatus) { assert.False(t, status.LastAttempted.Reserving) },
		},
		"a sync without new objects reserves nothing": {
			installed: objects{web}, then: func(w *testWorld) { addDB(w); w.push(configMap("web", "v2")) },
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"},
		},
		"an object that another shard has reserved stops the sync before anything is applied": {
			installed: objects{web},
			then: func(w *testWorld) {
				addDB(w)
				w.outcomes[Reserve] = Outcome{Failures: []Failure{{Message: "db belongs to Release other/app"}}}
			},
			wantSteps: steps{"StoreNextSync", "DryRun db", "Reserve"}, wantRequeue: 5 * time.Second,
			wantConditions: conditions{core.ConditionReady: "False/DryRunFailed: db belongs to Release other/app"},
			check:          func(t *testing.T, status *core.ReleaseStatus) { assert.False(t, status.LastAttempted.Reserving) },
		},
	})
}
