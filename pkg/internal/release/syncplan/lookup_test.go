package syncplan

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestDriftOfAnObjectThatTheChartLookedUp(t *testing.T) {
	installed := objects{configMap("db", "v1"), configMap("web", "v1")}
	lookUp := func(w *testWorld) { w.revisions[1].Reads.Lookups = []revision.Lookup{{Ref: installed[0].Ref}} }
	runScenarios(t, map[string]scenario{
		"a change is reported, and only the other objects are repaired": {
			installed:      installed,
			then:           func(w *testWorld) { lookUp(w); w.edit("db"); w.edit("web") },
			wantSteps:      steps{"CheckDrift db web", "Repair web", "StoreComparison"},
			wantConditions: conditions{core.ConditionInSync: "False/Drifted: ConfigMap shop/db was changed at /data; the chart reads ConfigMap shop/db with lookup"},
		},
		"a deleted object is restored": {
			installed:      installed,
			then:           func(w *testWorld) { lookUp(w); delete(w.objects, "db") },
			wantSteps:      steps{"CheckDrift db", "Repair db"},
			wantConditions: conditions{core.ConditionInSync: "True/"},
		},
	})
}
