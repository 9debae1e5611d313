package hook

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	helmHook     = "helm.sh/hook: pre-install"
	argoHook     = "argocd.argoproj.io/hook: PreSync"
	nameConflict = " already exists and was not created for this run; retry the hook to run it under a new name"
)

func parseObject(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), obj))
	return obj
}

func chartObject(kind, name, annotations string) string {
	apiVersion := "v1"
	if kind == "Job" {
		apiVersion = "batch/v1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}}", apiVersion, kind, name, annotations)
}

// chart sets the render of sync 1.
func chart(manifests ...string) step {
	return func(e *fakeEnvironment) {
		var objects []*unstructured.Unstructured
		for _, text := range manifests {
			objects = append(objects, parseObject(e.t, text))
		}
		namespaced := func(kind schema.GroupVersionKind) (bool, error) { return kind.Kind != "Namespace", nil }
		options, tests := manifest.Options{Namespace: "shop", Namespaced: namespaced}, manifest.CopyTests(objects)
		render, err := manifest.Prepare(objects, options)
		require.NoError(e.t, err)
		require.NoError(e.t, render.SetTests(tests, options))
		e.render = *render
		e.beginSync(1)
	}
}

// nameIsInUse adds an object to the cluster that has the same kind and name as the workload of the first preSync hook.
func nameIsInUse(existing Workload) step {
	return func(e *fakeEnvironment) {
		scope := NewScope(e.release, &core.Cluster{}, e.content(1))
		existing.Ref = scope.workloadRef(&scope.Hooks(core.PhasePreSync)[0], 1)
		e.add(existing)
	}
}

func TestCreatingAndStartingAWorkload(t *testing.T) {
	hooks := specs{podHook("migrate", blocking)}
	storeFails := func(e *fakeEnvironment) { e.storeErr = assert.AnError }
	storeRecovers := func(e *fakeEnvironment) { e.storeErr = nil }
	clusterIsMissing := func(e *fakeEnvironment) { e.unavailable = "no such Cluster" }
	usesSecret := func(spec *core.LifecycleHookSpec) {
		spec.PodTemplate.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "pull"}}
	}
	deleteFirst := func(spec *core.LifecycleHookSpec) { spec.DeleteBeforeCreation = true }
	runScenarios(t, map[string]scenario{
		"a rejected workload fails the run": {
			preSync:     hooks,
			given:       steps{isRejected(Create)},
			then:        steps{apiRecovers},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "cannot create Pod shop/presync-migrate-HASH: forbidden",
			wantResult:  core.ResultBlocked,
		},
		"a temporary error is reported, and does not fail the run": {
			preSync:     hooks,
			given:       steps{failsTemporarily(Create)},
			wantRuns:    []string{"migrate#1 Running"},
			wantMessage: "cannot create Pod shop/presync-migrate-HASH: connection refused",
			wantResult:  core.ResultRunning,
		},
		"the same attempt continues after a temporary error": {
			preSync:     hooks,
			given:       steps{failsTemporarily(Create)},
			then:        steps{together(apiRecovers, failsTemporarily(Start)), apiRecovers},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a workload that may not be started fails the run, and is deleted": {
			preSync:     hooks,
			given:       steps{isRejected(Start)},
			wantChanges: []string{"delete migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "cannot start Pod shop/presync-migrate-HASH: forbidden",
			wantResult:  core.ResultBlocked,
		},
		"a workload does not start if its UID cannot be stored": {
			preSync: hooks,
			given:   steps{storeFails},
		},
		"a held workload is adopted by the next reconcile": {
			preSync:     hooks,
			given:       steps{storeFails},
			then:        steps{storeRecovers},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a held workload is replaced if the template has changed": {
			preSync:     hooks,
			given:       steps{storeFails},
			then:        steps{together(storeRecovers, setPreSync(podHook("migrate", image("app:2")))), elapse(retryInterval)},
			wantChanges: []string{"delete migrate", "start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a held workload is deleted if its hook was removed": {
			preSync:     hooks,
			given:       steps{storeFails},
			then:        steps{together(storeRecovers, setPreSync())},
			wantChanges: []string{"delete migrate"},
		},
		"a run waits while the Cluster is unavailable": {
			preSync:     hooks,
			given:       steps{clusterIsMissing},
			wantRuns:    []string{"migrate#1 Running"},
			wantMessage: "no such Cluster",
			wantResult:  core.ResultRunning,
		},
		"the dependencies of a preSync hook are created first": {
			preSync:     specs{podHook("migrate", usesSecret)},
			given:       steps{chart(chartObject("Secret", "pull", ""), chartObject("Secret", "unused", ""))},
			wantChanges: []string{"create dependency Secret shop/pull", "start migrate"},
			wantRuns:    []string{"migrate#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"deleteBeforeCreation deletes the earlier workloads of only that hook": {
			preSync:     specs{podHook("migrate", deleteFirst), podHook("other")},
			then:        steps{succeeds("migrate"), succeeds("other"), nextSyncBegins},
			wantChanges: []string{"start migrate", "start other", "delete migrate", "start other", "start migrate"},
			wantRuns:    []string{"migrate#1 Running", "other#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"deleteBeforeCreation fails the run if the deletion is rejected": {
			preSync:     specs{podHook("migrate", blocking, deleteFirst)},
			then:        steps{succeeds("migrate"), isRejected(Delete), nextSyncBegins},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "cannot delete the earlier Pod shop/presync-migrate-HASH: forbidden",
			wantResult:  core.ResultBlocked,
		},
	})
}

func TestHooksFromAChart(t *testing.T) {
	job := func(name, annotations string) string { return chartObject("Job", name, annotations) }
	account := chartObject("ServiceAccount", "runner", argoHook+", argocd.argoproj.io/hook-delete-policy: HookSucceeded")
	revisionIsMissing := func(e *fakeEnvironment) { e.unavailable = "no such ReleaseRevision" }
	runScenarios(t, map[string]scenario{
		"Helm hooks of equal weight run one at a time, by name": {
			given:       steps{chart(job("b", helmHook), job("a", helmHook))},
			wantChanges: []string{"start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantPending: []string{"job/b"},
			wantResult:  core.ResultRunning,
		},
		"Argo CD hooks of equal weight run together": {
			given:       steps{chart(job("b", argoHook), job("a", argoHook))},
			wantChanges: []string{"start job/a", "start job/b"},
			wantRuns:    []string{"job/a#1 Running", "job/b#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a chart's hook is always a gate": {
			given:       steps{chart(job("a", helmHook))},
			then:        steps{fails("job/a")},
			wantChanges: []string{"start job/a"},
			wantRuns:    []string{"job/a#1 Failed"},
			wantResult:  core.ResultBlocked,
		},
		"an upgrade hook does not run in an install": {
			given: steps{chart(job("a", "helm.sh/hook: pre-upgrade"))},
		},
		"a Job waits for a ServiceAccount of equal weight": {
			given:       steps{chart(job("a", argoHook), account), failsTemporarily(Create)},
			wantRuns:    []string{"serviceaccount/runner#1 Running"},
			wantMessage: "cannot create ServiceAccount shop/runner: connection refused",
			wantPending: []string{"job/a"},
			wantResult:  core.ResultRunning,
		},
		"a ServiceAccount is not cleaned up while its phase is running": {
			given:       steps{chart(job("a", argoHook), account)},
			wantChanges: []string{"create serviceaccount/runner", "start job/a"},
			wantRuns:    []string{"job/a#1 Running", "serviceaccount/runner#1 Succeeded"},
			wantResult:  core.ResultRunning,
		},
		"a ServiceAccount is cleaned up before its phase passes": {
			given:       steps{chart(job("a", argoHook), account)},
			then:        steps{succeeds("job/a")},
			wantChanges: []string{"create serviceaccount/runner", "start job/a", "delete serviceaccount/runner"},
			wantRuns:    []string{"job/a#1 Succeeded", "serviceaccount/runner#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"an Argo CD PostSync hook waits for health, and a Helm hook does not": {
			given:       steps{chart(job("argo", "argocd.argoproj.io/hook: PostSync"), job("helm", "helm.sh/hook: post-install"))},
			then:        steps{postSyncOpens},
			wantChanges: []string{"start job/helm"},
			wantRuns:    []string{"job/helm#1 Running"},
			wantPending: []string{"job/argo"},
			wantResult:  core.ResultRunning,
		},
		"the phase does not pass while the chart's hooks cannot be read": {
			given:      steps{chart(job("a", helmHook)), revisionIsMissing},
			wantResult: core.ResultRunning,
		},
	})
}

func TestTheNameOfAWorkloadIsInUse(t *testing.T) {
	jobChart, secretChart := chart(chartObject("Job", "a", helmHook)), chart(chartObject("Secret", "a", helmHook))
	otherRelease := types.NamespacedName{Namespace: "shop", Name: "other"}
	appliedByOther := Workload{OwnerUID: "other-uid", ReleaseUID: "other-uid", Release: otherRelease}
	hookOfOther := Workload{ReleaseUID: "other-uid", Release: otherRelease, Hook: core.HookReference{Phase: core.PhasePreSync, Name: "other-hook"}}
	heldHookOfOther, abandoned := hookOfOther, appliedByOther
	heldHookOfOther.Held, abandoned.Abandoned = true, true
	kept := Workload{Result: core.HookSucceeded, Annotations: deletion.Annotations{Keep: true}}
	runScenarios(t, map[string]scenario{
		"a lifecycle hook never adopts a workload that has started": {
			preSync:     specs{jobHook("migrate", blocking)},
			given:       steps{nameIsInUse(Workload{})},
			wantRuns:    []string{"migrate#1 Failed"},
			wantMessage: "Job shop/presync-migrate-HASH" + nameConflict,
			wantResult:  core.ResultBlocked,
		},
		"a retry of a lifecycle hook uses a new name": {
			preSync:     specs{jobHook("migrate", blocking)},
			given:       steps{nameIsInUse(Workload{})},
			then:        steps{retry("migrate", 1)},
			wantChanges: []string{"start migrate"},
			wantRuns:    []string{"migrate#2 Running"},
			wantResult:  core.ResultRunning,
		},
		"a chart's hook replaces an earlier object": {
			given:       steps{jobChart, nameIsInUse(Workload{Result: core.HookFailed})},
			then:        steps{elapse(retryInterval)},
			wantChanges: []string{"delete a", "start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a chart's hook waits for an earlier object that is terminating": {
			given:       steps{jobChart, nameIsInUse(Workload{Deleting: true})},
			wantRuns:    []string{"job/a#1 Running"},
			wantMessage: "waiting for the earlier Job shop/a to be deleted",
			wantResult:  core.ResultRunning,
		},
		"a protected Job is kept, and the hook runs under another name": {
			given:       steps{jobChart, nameIsInUse(kept)},
			wantChanges: []string{"start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a protected Secret is updated in place": {
			given:       steps{secretChart, nameIsInUse(kept)},
			wantChanges: []string{"update a"},
			wantRuns:    []string{"secret/a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a rejected update fails the run": {
			given:       steps{secretChart, nameIsInUse(kept), isRejected(Update)},
			wantRuns:    []string{"secret/a#1 Failed"},
			wantMessage: "cannot update Secret shop/a: forbidden",
			wantResult:  core.ResultBlocked,
		},
		"an object of another Release is not changed": {
			given:       steps{secretChart, nameIsInUse(appliedByOther)},
			wantRuns:    []string{"secret/a#1 Failed"},
			wantMessage: "Secret shop/a belongs to another Release, shop/other; give the hook a different name",
			wantResult:  core.ResultBlocked,
		},
		"an object that another Release has abandoned is replaced": {
			given:       steps{secretChart, nameIsInUse(abandoned)},
			then:        steps{elapse(retryInterval)},
			wantChanges: []string{"delete a", "create secret/a"},
			wantRuns:    []string{"secret/a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a Namespace of another Release is shared": {
			given:       steps{chart(chartObject("Namespace", "a", helmHook)), nameIsInUse(appliedByOther)},
			wantChanges: []string{"update a"},
			wantRuns:    []string{"namespace/a#1 Succeeded"},
			wantResult:  core.ResultPassed,
		},
		"a running hook of another Release is not interrupted": {
			given:       steps{jobChart, nameIsInUse(hookOfOther)},
			then:        steps{elapse(time.Hour)},
			wantRuns:    []string{"job/a#1 Running"},
			wantMessage: "waiting for Job shop/a, a hook of another Release, to finish",
			wantResult:  core.ResultRunning,
		},
		"a hook that another Release never started is replaced after a while": {
			given:       steps{jobChart, nameIsInUse(heldHookOfOther)},
			then:        steps{elapse(time.Minute), elapse(retryInterval)},
			wantChanges: []string{"delete other-hook", "start job/a"},
			wantRuns:    []string{"job/a#1 Running"},
			wantResult:  core.ResultRunning,
		},
		"a PVC that is not a hook is not given a delete policy": {
			given:    steps{chart(chartObject("PersistentVolumeClaim", "data", helmHook+", helm.sh/hook-delete-policy: hook-succeeded")), nameIsInUse(Workload{})},
			wantRuns: []string{"persistentvolumeclaim/data#1 Failed"},
			wantMessage: "PersistentVolumeClaim shop/data already exists and is not a hook, " +
				"and the hook's delete policy would delete its data; remove the policy, or rename the hook",
			wantResult: core.ResultBlocked,
		},
	})
}
