package syncplan

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// A scenario is a case of a table test. Its Release is installed, then something happens, and then the Release is reconciled once.
type scenario struct {
	// installed are the objects of the first sync. Without them, the scenario starts with a new Release.
	installed []manifest.Object
	// then makes something happen. It may reconcile too.
	then func(*testWorld)

	// wantSteps are the steps of the last reconcile, without the writes of the status unless it names one.
	wantSteps []string
	// wantConditions are the beginnings of what describeCondition returns, by type. An empty text means that the condition is absent.
	wantConditions conditions
	// wantRequeue is the delay after which the Release is reconciled again. 0 means never.
	wantRequeue time.Duration
	// check makes further assertions about the status.
	check func(*testing.T, *core.ReleaseStatus)
}

type (
	objects    = []manifest.Object
	steps      = []string
	conditions = map[string]string
)

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			w := &testWorld{newFakeWorld(scenario.installed...), t}
			if scenario.installed != nil {
				w.reconcile()
				require.Contains(t, describeCondition(w.release, core.ConditionReady), "True/")
			}
			scenario.then(w)
			decision := w.reconcile()

			got := w.steps
			if !slices.Contains(scenario.wantSteps, "store") && !slices.Contains(scenario.wantSteps, "confirm") {
				got = filter(got, func(step string) bool { return step != "store" && step != "confirm" })
			}
			assert.Equal(t, scenario.wantSteps, got)
			for conditionType, want := range scenario.wantConditions {
				got := describeCondition(w.release, conditionType)
				if want != "" {
					got = got[:min(len(want), len(got))]
				}
				assert.Equal(t, want, got, describeCondition(w.release, conditionType))
			}
			assert.Equal(t, scenario.wantRequeue, cmp.Or(decision.RequeueAt, w.now).Sub(w.now), "requeue")
			if scenario.check != nil {
				scenario.check(t, &w.release.Status)
			}
		})
	}
}

// testWorld adds to a fakeWorld what users, the executor and Kubernetes do.
type testWorld struct {
	*fakeWorld
	t *testing.T
}

// reconcile runs the real loop once. It also checks that Plan leaves its Input as it was.
func (w *testWorld) reconcile() Decision {
	release, checks := w.release.DeepCopy(), w.driftChecks
	releaseBefore, checksBefore := release.DeepCopy(), maps.Clone(checks)
	decision, err := w.drive(release, w.fakeWorld)
	require.NoError(w.t, err)
	require.Equal(w.t, releaseBefore, release)
	require.Equal(w.t, checksBefore, checks)
	return decision
}

func (w *testWorld) wait(duration time.Duration) {
	w.now = w.now.Add(duration)
}

// push changes what the source renders to.
func (w *testWorld) push(objects ...manifest.Object) {
	w.source = renderOf(objects...)
}

func (w *testWorld) editSpec(edit func(*core.ReleaseSpec)) {
	edit(&w.release.Spec)
	w.release.Generation++
}

func (w *testWorld) syncManually() {
	w.editSpec(func(spec *core.ReleaseSpec) { spec.SyncPolicy.Automatic = false })
}

func (w *testWorld) requestSync(spec *core.SyncRequestSpec) {
	requests := &w.release.Status.Requests
	*requests = append(*requests, core.Request{ID: int64(len(*requests) + 1), Action: core.ActionSync, User: "admin", Sync: spec})
}

func (w *testWorld) deleteRelease() {
	w.editSpec(func(*core.ReleaseSpec) { w.release.DeletionTimestamp = &metav1.Time{Time: w.now} })
}

func (w *testWorld) approve() {
	metav1.SetMetaDataAnnotation(&w.release.ObjectMeta, core.AnnotationApprovedObjects, deletion.ApprovalOf(w.release).With(w.release.Status.AwaitingApproval.Objects))
}

// runHook does what the executor does for the only hook of the open phase, which blocks if it fails.
func (w *testWorld) runHook(state core.HookState) {
	status := &w.release.Status
	phase := status.HookPhase.Phase
	run := core.LifecycleHookStatus{Name: protocol.SpecsOf(w.release, phase)[0].Name, Sync: status.HookPhase.Sync, Attempt: 1, State: state}
	if _, isOfPolicy := protocol.PolicyOf(run.Name); isOfPolicy {
		run.Source = core.HookFromPolicy
	}
	result := map[core.HookState]core.HookResult{core.HookRunning: core.ResultRunning, core.HookSucceeded: core.ResultPassed, core.HookFailed: core.ResultBlocked}[state]
	if state == core.HookFailed {
		run.FollowUpAction = core.FailureFail
	}
	*protocol.Entries(&status.Lifecycle, phase) = []core.LifecycleHookStatus{run}
	status.HookVerdict = &core.HookVerdict{Sync: run.Sync, Phase: phase, Result: result, Gates: result, Inputs: protocol.Inputs(w.release)}
}

// breakWatch makes the watch of an object fail.
func (w *testWorld) breakWatch(name string, failure Failure) {
	w.objects[name] = fakeObject{Observation: Observation{Error: &failure}}
}

func (w *testWorld) loseCluster() {
	w.editInput = func(input *Input) {
		if input.ClusterProblem = "no answer"; input.Render != nil {
			input.Render = &RenderResult{Failure: &core.RenderFailure{Reason: core.ReasonClusterNotReady, Message: "no answer"}}
		}
	}
}

func (w *testWorld) renderTo(result RenderResult) {
	w.editInput = func(input *Input) { input.Render = &result }
}
