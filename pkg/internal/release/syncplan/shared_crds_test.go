package syncplan

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestSharedCRDs(t *testing.T) {
	crd := manifest.Object{Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "crd"}}}
	crd.Digest, crd.Shared = "crd-v1", true
	appliedBy := func(w *testWorld, shared SharedCRD) {
		shared.Owner = types.NamespacedName{Namespace: "team", Name: "first"}
		w.objects["crd"] = fakeObject{Observation: Observation{OwnedByOther: true, IfShared: &Observation{Found: true, UID: "crd", Shared: &shared}}}
	}
	deleteWithCRDs := func(w *testWorld) {
		w.release.Spec.SyncPolicy.Prune.IncludeCRDs = true
		w.outcomes[Delete] = Outcome{}
		w.deleteRelease()
	}
	runScenarios(t, map[string]scenario{
		"a CRD that another Release has applied is healthy, and has not drifted": {
			installed:      objects{crd},
			then:           func(w *testWorld) { appliedBy(w, SharedCRD{InUse: true, Digest: "crd-v1"}) },
			wantConditions: conditions{core.ConditionReady: "True/", core.ConditionInSync: "True/"},
		},
		"another version of the CRD is reported": {
			installed: objects{crd},
			then:      func(w *testWorld) { appliedBy(w, SharedCRD{InUse: true, Digest: "crd-v2"}) },
			wantConditions: conditions{
				core.ConditionReady: "True/", core.ConditionInSync: "False/OutOfSync: CustomResourceDefinition crd is shared with Release team/first",
			},
		},
		"a deletion keeps the CRD while its owner has it": {
			installed: objects{crd},
			then:      func(w *testWorld) { appliedBy(w, SharedCRD{InUse: true}); deleteWithCRDs(w) },
			wantSteps: steps{"RemoveFinalizer"},
		},
		"the last Release deletes the CRD": {
			installed: objects{crd},
			then:      func(w *testWorld) { appliedBy(w, SharedCRD{}); deleteWithCRDs(w) },
			wantSteps: steps{"CheckOtherReleases crd", "Delete crd"},
		},
	})
}
