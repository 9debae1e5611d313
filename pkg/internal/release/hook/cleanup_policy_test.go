package hook

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestCleanupOfFinishedWorkloads(t *testing.T) {
	never, onSuccess, onCompletion := cleanup(core.CleanupNever), cleanup(core.CleanupOnSuccess), cleanup(core.CleanupOnCompletion)
	isKept := func(e *fakeEnvironment) { e.workloadOf("a").Annotations.Keep = true }
	hasTTL := func(e *fakeEnvironment) {
		e.release.Lifecycle.PreSync[0].JobTemplate.Spec.TTLSecondsAfterFinished = ptr.To[int32](0)
	}
	mountsPVC := func(e *fakeEnvironment) { e.workloadOf("a").PVCs = []string{"data"} }
	pvcIsDeleted := func(e *fakeEnvironment) {
		e.terminatingPVCs = sets.New(types.NamespacedName{Namespace: "shop", Name: "data"})
	}
	runScenarios(t, map[string]scenario{
		"Never keeps the workload after a success and after a failure": {
			preSync:     specs{podHook("a", never), podHook("b", never)},
			then:        steps{succeeds("a"), fails("b")},
			wantChanges: []string{"start a", "start b"},
			wantRuns:    []string{"a#1 Succeeded", "b#1 Failed"},
			wantResult:  core.ResultPassed,
		},
		"OnSuccess deletes only the workload that succeeded": {
			preSync:     specs{jobHook("a", onSuccess), podHook("b", onSuccess)},
			then:        steps{succeeds("a"), fails("b")},
			wantChanges: []string{"start a", "start b", "delete a"},
			wantRuns:    []string{"a#1 Succeeded", "b#1 Failed"},
			wantResult:  core.ResultPassed,
		},
		"OnCompletion deletes both workloads": {
			preSync:     specs{podHook("a", onCompletion), jobHook("b", onCompletion)},
			then:        steps{succeeds("a"), fails("b")},
			wantChanges: []string{"start a", "start b", "delete a", "delete b"},
			wantRuns:    []string{"a#1 Succeeded", "b#1 Failed"},
			wantResult:  core.ResultPassed,
		},
		"the phase does not pass while a cleanup is being retried": {
			preSync:     specs{podHook("a", onSuccess)},
			then:        steps{failsTemporarily(Delete), succeeds("a")},
			wantChanges: []string{"start a"},
			wantRuns:    []string{"a#1 Succeeded"},
			wantResult:  core.ResultRunning,
		},
		"the phase passes when the retried cleanup succeeds": {
			preSync:     specs{podHook("a", onSuccess)},
			then:        steps{failsTemporarily(Delete), succeeds("a"), apiRecovers},
			wantChanges: []string{"start a", "delete a"},
			wantRuns:    []string{"a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a rejected cleanup is not retried, and does not delay the phase": {
			preSync:     specs{podHook("a", onSuccess)},
			then:        steps{isRejected(Delete), succeeds("a"), apiRecovers},
			wantChanges: []string{"start a"},
			wantRuns:    []string{"a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a protected workload is not cleaned up": {
			preSync:     specs{podHook("a", onSuccess)},
			then:        steps{isKept, succeeds("a")},
			wantChanges: []string{"start a"},
			wantRuns:    []string{"a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"the TTL of a Job is not set while the Job runs": {
			preSync:     specs{jobHook("a")},
			given:       steps{hasTTL},
			then:        steps{containerStarts("a")},
			wantChanges: []string{"start a"},
			wantRuns:    []string{"a#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"the TTL of a Job is set after its result is stored": {
			preSync:     specs{jobHook("a")},
			given:       steps{hasTTL},
			then:        steps{succeeds("a")},
			wantChanges: []string{"start a", "setTTL a"},
			wantRuns:    []string{"a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a finished workload is deleted when a PVC that it mounts is terminating": {
			preSync:     specs{podHook("a", never), podHook("b", never)},
			then:        steps{mountsPVC, succeeds("a"), succeeds("b"), pvcIsDeleted},
			wantChanges: []string{"start a", "start b", "delete a"},
			wantRuns:    []string{"a#1 Succeeded", "b#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a running workload is not deleted when a PVC that it mounts is terminating": {
			preSync:     specs{podHook("a")},
			then:        steps{mountsPVC, containerStarts("a"), pvcIsDeleted},
			wantChanges: []string{"start a"},
			wantRuns:    []string{"a#1 Running"},
			wantResult:  core.ResultRunning,
		},
	})
}
