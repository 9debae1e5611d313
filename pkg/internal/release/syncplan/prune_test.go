package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestWhatIsPruned(t *testing.T) {
	web := configMap("web", "v1")
	installed, withPVC := objects{configMap("old", "v1"), web}, objects{dataPVC(), web}
	// drop syncs a render that has only web, and stops before the prune. The scenario's last reconcile then prunes.
	drop := func(then func(*testWorld)) func(*testWorld) {
		return func(w *testWorld) {
			w.release.Spec.SyncPolicy.Prune.Orphaned = false
			w.push(web)
			w.reconcile()
			w.release.Spec.SyncPolicy.Prune.Orphaned = true
			then(w)
		}
	}
	annotate := func(annotations deletion.Annotations) func(*testWorld) {
		return drop(func(w *testWorld) { w.update("old", func(old *fakeObject) { old.Annotations = annotations }) })
	}
	others := func(others OtherReleases) func(*testWorld) {
		return drop(func(w *testWorld) { w.outcomes[CheckOtherReleases] = Outcome{Others: &others} })
	}
	runScenarios(t, map[string]scenario{
		"an orphan is listed in the status and deleted after the last wave": {
			installed: installed, then: func(w *testWorld) { w.push(web) },
			wantSteps:      steps{"StoreNextSync", "DryRun", "store", "Apply", "CheckOtherReleases old", "store", "Delete old", "store"},
			wantConditions: conditions{"Applied": "False/Progressing: waiting for objects to be deleted"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.EqualValues(t, 1, status.LastAttempted.Deleted.Count)
			},
		},
		"the sync waits for an orphan with a finalizer": {
			installed: installed,
			then: func(w *testWorld) {
				w.update("old", func(old *fakeObject) { old.Finalizers = []string{"example.com/backup"} })
				w.push(web)
				w.reconcile()
			},
			wantConditions: conditions{"Applied": "False/Progressing: waiting for objects to be deleted: ConfigMap shop/old, which has the finalizers example.com/backup"},
		},
		"an empty render prunes nothing": {
			installed: installed, then: func(w *testWorld) { w.push() }, wantSteps: steps{"StoreNextSync", "DryRun"},
			wantConditions: conditions{"InSync": "False/OutOfSync: objects that are no longer rendered have not been pruned: 2"},
		},
		"a kept object stays, and does not count as an orphan": {
			installed: installed, then: annotate(deletion.Annotations{Keep: true}), wantConditions: conditions{"InSync": "True/"},
		},
		"an object with Prune=false stays, and counts as an orphan": {
			installed: installed, then: annotate(deletion.Annotations{Prune: deletion.Denied}), wantConditions: conditions{"InSync": "False/OutOfSync"},
		},
		"an object with Prune=confirm waits for an approval": {
			installed: installed, then: annotate(deletion.Annotations{Prune: deletion.NeedsApproval}), wantSteps: steps{"CheckOtherReleases old"},
			wantConditions: conditions{"InSync": "False/WaitingForApproval: waiting for approval to delete ConfigMap shop/old; " +
				"to approve, run: kubectl convoy release approve app -n team"},
		},
		"an approved object is deleted": {
			installed: installed,
			then:      drop(func(w *testWorld) { w.release.Spec.SyncPolicy.Options.ConfirmPrune = true; w.reconcile(); w.approve() }),
			wantSteps: steps{"CheckOtherReleases old", "Delete old"},
			check:     func(t *testing.T, status *core.ReleaseStatus) { assert.Nil(t, status.AwaitingApproval) },
		},
		"PruneLast waits until the rendered objects are healthy": {
			installed: installed,
			then: func(w *testWorld) {
				w.update("web", func(web *fakeObject) { web.Health = progressing })
				annotate(deletion.Annotations{PruneLast: true})(w)
			},
			wantSteps: steps{"CheckOtherReleases old"},
		},
		"an object that another Release renders is left for that Release": {
			installed: installed, then: others(OtherReleases{NewOwners: map[manifest.ID]types.NamespacedName{installed[0].ID(): {Namespace: "team", Name: "other"}}}),
			wantSteps: steps{"CheckOtherReleases old"}, wantRequeue: handoverInterval,
			wantConditions: conditions{"InSync": "False/OutOfSync: objects that are no longer rendered have not been pruned: 1; " +
				"ConfigMap shop/old is waiting for Release team/other to take it over"},
		},
		"the prune waits for a Release that has not rendered the commit": {
			installed: installed, then: others(OtherReleases{Behind: []string{"team/other"}, Since: epoch.Add(-4 * time.Second)}),
			wantSteps: steps{"CheckOtherReleases old"}, wantRequeue: time.Second,
		},
		"a PVC stays while another Release cannot render the commit": {
			installed: withPVC, then: others(OtherReleases{Unknown: []string{"team/other"}}), wantSteps: steps{"CheckOtherReleases data"}, wantRequeue: handoverInterval,
		},
		"an object without data is deleted all the same": {
			installed: installed, then: others(OtherReleases{Unknown: []string{"team/other"}}), wantSteps: steps{"CheckOtherReleases old", "Delete old"},
		},
		"a failed check of other Releases deletes nothing": {
			installed: installed, then: others(OtherReleases{Failure: &Failure{Message: "cannot list"}}), wantSteps: steps{"CheckOtherReleases old"},
			wantConditions: conditions{"InSync": "False/PruneFailed: cannot list"}, wantRequeue: retryInterval,
		},
		"an orphan that cannot be watched fails the prune": {
			installed: installed, then: func(w *testWorld) { w.breakWatch("old", Failure{Message: "forbidden"}); w.push(web) },
			wantSteps: steps{"StoreNextSync", "DryRun", "Apply"}, wantConditions: conditions{"Applied": "False/PruneFailed: forbidden"}, wantRequeue: 5 * time.Second,
		},
		"a deletion whose response was lost is recorded by the next reconcile": {
			installed: installed,
			then: drop(func(w *testWorld) {
				w.failures["Delete old"] = Failure{Message: "timeout"}
				w.reconcile()
				delete(w.objects, "old")
			}),
			wantSteps: steps{"CheckDeletions old", "store", "store"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Empty(t, status.PendingDeletions)
				assert.EqualValues(t, 1, status.LastAttempted.Deleted.Count)
			},
		},
		"an object that a repair created again during two blocked syncs is still pruned": {
			installed: installed,
			then: func(w *testWorld) {
				w.release.Lifecycle.PreSync = blocking("migrate")
				w.push(web)
				w.reconcile()
				delete(w.objects, "old")
				w.push(configMap("web", "v2"))
				w.reconcile()
				require.Contains(w.t, w.steps, "Repair old")
				w.runHook(core.HookSucceeded)
			},
			wantSteps: steps{"Apply web", "CheckOtherReleases old", "Delete old"},
		},
		"a Sync hook is deleted after it has succeeded, if it asks for that": {
			then: func(w *testWorld) {
				seed := seedHook()
				seed.PerSync.DeleteOnSuccess = true
				w.push(seed)
			},
			wantSteps: steps{"StoreNextSync", "DryRun", "Apply seed", "Delete seed"},
		},
	})
}

func TestWhatThePruneDeletesFirst(t *testing.T) {
	placed := func(apiVersion, kind, namespace, name string, wave int32, tier manifest.Tier) manifest.Placed {
		return manifest.Placed{Ref: manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, Wave: wave, Tier: tier}
	}
	var (
		shop       = placed("v1", "Namespace", "", "shop", 9, 10)
		own        = placed("v1", "Namespace", "", "team", 0, 10)
		crd        = placed("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets.example.com", 0, 10)
		widget     = placed("example.com/v1", "Widget", "shop", "widget", 0, 50)
		kept       = placed("v1", "Secret", "shop", "kept", 0, 20)
		data       = placed("v1", "PersistentVolumeClaim", "shop", "data", 5, 20)
		deployment = placed("apps/v1", "Deployment", "shop", "web", 0, 40)
	)
	type list = []manifest.Placed
	for name, test := range map[string]struct {
		rendered, orphans list
		wantStep          string
		wantPruned        int
	}{
		"a custom resource is deleted before its operator":                {orphans: list{deployment, widget, crd}, wantStep: "Delete widget", wantPruned: 3},
		"a PVC is deleted after the workloads, whatever its wave is":      {orphans: list{data, deployment, shop}, wantStep: "Delete web", wantPruned: 3},
		"an empty Namespace is deleted":                                   {orphans: list{shop}, wantStep: "Delete shop", wantPruned: 1},
		"a Namespace and a CRD stay while they contain a rendered object": {rendered: list{widget}, orphans: list{shop, crd}},
		"a Namespace stays while it contains a protected object":          {orphans: list{shop, kept}},
		"the Release's own Namespace stays":                               {orphans: list{own}},
	} {
		t.Run(name, func(t *testing.T) {
			input := Input{Release: newRelease(), Live: map[manifest.Ref]Observation{}, Progress: Progress{others: &OtherReleases{}}}
			input.Content = &revision.Content{Inherited: test.orphans}
			input.Release.Spec.SyncPolicy.Prune = core.PrunePolicy{Orphaned: true, IncludeCRDs: true, IncludeNamespaces: true, AllowEmpty: true}
			for _, object := range test.rendered {
				input.Content.Render.Objects = append(input.Content.Render.Objects, manifest.Object{Placed: object})
			}
			for _, object := range input.Content.Inventory(true) {
				live := Observation{Found: true, UID: types.UID(object.Name)}
				if object == kept {
					live.Prune = deletion.Denied
				}
				if object == widget {
					live.Resource = crd.Name
				}
				input.Live[object.Ref] = live
			}
			step, _ := newPlanner(input).prune()
			assert.Equal(t, test.wantStep, describeStep(step))
			assert.Len(t, WouldPrune(input, nil), test.wantPruned)
		})
	}
}
