package syncplan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestGates(t *testing.T) {
	installed, upgraded := objects{configMap("web", "v1")}, configMap("web", "v2")
	early := configMap("early", "v1")
	early.Early = true
	withGate := func(w *testWorld) {
		w.release.Lifecycle.PreSync = []core.LifecycleHookSpec{{Name: "backup", Gate: true, OnFailure: core.FailureFail}}
		w.release.Spec.SyncPolicy.CreateNamespace = &core.NamespaceMetadata{}
	}
	atGate := func(w *testWorld) { withGate(w); w.push(early, upgraded); w.reconcile() }
	atApproval := func(w *testWorld) {
		atGate(w)
		w.runHook(core.HookRunning)
		w.release.Status.Lifecycle.PreSync[0].Kind = string(core.HookApproval)
	}
	runScenarios(t, map[string]scenario{
		"nothing is created or applied before the gates": {
			installed: installed, then: func(w *testWorld) { withGate(w); w.push(early, upgraded) },
			wantSteps:      steps{"StoreNextSync", "DryRun early web"},
			wantConditions: conditions{core.ConditionReady: "False/WaitingForHook"},
		},
		"a missing namespace does not fail the dry run before the gates": {
			then: func(w *testWorld) {
				withGate(w)
				w.release.Spec.TargetNamespace = "shop"
				w.push(upgraded)
				w.failures["DryRun web"] = Failure{Message: "no namespace", NamespaceNotFound: true}
			},
			wantSteps:      steps{"StoreNextSync", "DryRun web"},
			wantConditions: conditions{core.ConditionReady: "False/WaitingForHook"},
		},
		"an object that the sync will apply early is repaired while the gates run": {
			installed: objects{configMap("early", "v0")}, then: func(w *testWorld) { atGate(w); w.edit("early") },
			wantSteps: steps{"CheckDrift early", "Repair early"},
		},
		"a failed gate blocks": {
			installed: installed, then: func(w *testWorld) { atGate(w); w.runHook(core.HookFailed) },
			wantConditions: conditions{core.ConditionStalled: "True/HookFailed"},
		},
		"after the gates come the namespace, another dry run and the early objects": {
			installed: installed, then: func(w *testWorld) { atGate(w); w.runHook(core.HookSucceeded) },
			wantSteps:      steps{"CreateNamespace", "DryRun early web", "Apply early", "Apply web"},
			wantConditions: conditions{core.ConditionReady: "True/"},
		},
		"the second dry run can stop the sync": {
			installed: installed,
			then: func(w *testWorld) {
				atGate(w)
				w.runHook(core.HookSucceeded)
				w.failures["DryRun web"] = Failure{Message: "rejected"}
			},
			wantSteps: steps{"CreateNamespace", "DryRun early web"}, wantRequeue: 5 * time.Second,
			wantConditions: conditions{core.ConditionReady: "False/DryRunFailed: rejected"},
		},
		"an open approval is not a stall, and has a diff": {
			installed: installed, then: atApproval, wantSteps: steps{"StoreComparison"},
			wantConditions: conditions{core.ConditionReady: "False/WaitingForApproval", core.ConditionStalled: ""},
		},
		"a newer render that is held back ends the wait for an approval": {
			installed: installed,
			then:      func(w *testWorld) { atApproval(w); w.setWindow(false); w.push(configMap("web", "v3")) },
			wantSteps: steps{"StoreNextSync", "StoreComparison"},
			check: func(t *testing.T, status *core.ReleaseStatus) {
				release := newRelease()
				release.Status = *status
				assert.Empty(t, protocol.OpenApprovals(release))
			},
		},
		"a change of createNamespace waits for a sync": {installed: installed, then: withGate},
	})
}

func TestWindows(t *testing.T) {
	installed, upgraded := objects{configMap("web", "v1")}, configMap("web", "v2")
	closeForAnHour := func(w *testWorld) {
		w.setPolicy("freeze", extensions.ReleasePolicySpec{Windows: []core.SyncWindow{{Type: core.WindowDeny, Until: &metav1.Time{Time: w.now.Add(time.Hour)}, Reason: "sale"}}})
	}
	held := func(w *testWorld) { closeForAnHour(w); w.push(upgraded); w.reconcile() }
	override := func(override core.WindowOverride) *core.SyncRequestSpec {
		return &core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{OverrideWindow: &override}}
	}
	atHook := func(w *testWorld, isGate bool) {
		w.release.Lifecycle.PreSync = []core.LifecycleHookSpec{{Name: "hook", Gate: isGate, OnFailure: core.FailureFail}}
		w.push(upgraded)
		w.reconcile()
		closeForAnHour(w)
		w.runHook(core.HookSucceeded)
	}
	waiting := conditions{
		core.ConditionStalled: "",
		core.ConditionReady:   `False/OutsideWindow: a Deny window of ReleasePolicy "freeze" is open (sale), so the sync waits until 1970-01-12T14:46:40Z; to override`,
	}
	runScenarios(t, map[string]scenario{
		"a closed window holds the next sync, and sets a timer": {installed: installed, then: held, wantConditions: waiting, wantRequeue: time.Hour},
		"the sync begins when the window opens": {
			installed: installed, then: func(w *testWorld) { held(w); w.wait(time.Hour) }, wantSteps: steps{"RefreshNextSync", "DryRun web", "Apply web", "StoreComparison"},
		},
		"a window that closes during the gates holds the sync": {
			installed: installed, then: func(w *testWorld) { atHook(w, true) }, wantConditions: waiting, wantRequeue: time.Hour,
		},
		"a window that closes during a migration does not stop the rollout": {
			installed: installed, then: func(w *testWorld) { atHook(w, false) }, wantSteps: steps{"Apply web"},
		},
		"a repair ignores the window": {
			installed: installed, then: func(w *testWorld) { closeForAnHour(w); w.edit("web") }, wantSteps: steps{"CheckDrift web", "Repair web"},
		},
		"a return to the last healthy render ignores the window": {
			installed: installed,
			then: func(w *testWorld) {
				w.health["web-v2"] = degraded
				w.push(upgraded)
				w.reconcile()
				closeForAnHour(w)
				w.push(installed...)
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"},
		},
		"syncing the healthy render again is no return": {
			installed: installed, then: func(w *testWorld) { closeForAnHour(w); w.requestSync(nil) },
			wantSteps: steps{"StoreNextSync", "StoreComparison"}, wantConditions: waiting, wantRequeue: time.Hour,
		},
		"a closed window holds a deletion, and sets a timer": {
			installed: installed, then: func(w *testWorld) { closeForAnHour(w); w.deleteRelease() }, wantRequeue: time.Hour,
			wantConditions: conditions{core.ConditionReady: `False/OutsideWindow: a Deny window of ReleasePolicy "freeze" is open (sale), so the deletion waits until`},
		},
		"the deletion begins when the window opens": {
			installed: installed, then: func(w *testWorld) { closeForAnHour(w); w.deleteRelease(); w.reconcile(); w.wait(time.Hour) },
			wantSteps: steps{"CheckOtherReleases web", "Delete web"},
		},
		"a deletion that changes nothing ignores the window": {
			installed: installed, wantSteps: steps{"RemoveFinalizer"},
			then: func(w *testWorld) {
				closeForAnHour(w)
				w.release.Spec.DeletionPolicy.KeepWorkloads = true
				w.deleteRelease()
			},
		},
		"an override of the policy passes": {
			installed: installed, then: func(w *testWorld) {
				closeForAnHour(w)
				w.requestSync(override(core.WindowOverride{Policies: []string{"freeze"}}))
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "Apply web"},
		},
		"an override of other windows does not": {
			installed: installed, then: func(w *testWorld) {
				closeForAnHour(w)
				w.requestSync(override(core.WindowOverride{Own: true, Policies: []string{"other"}}))
			},
			wantSteps: steps{"StoreNextSync", "StoreComparison"}, wantConditions: waiting, wantRequeue: time.Hour,
		},
		"a later commit does not replace a requested sync that is waiting": {
			installed: installed,
			then: func(w *testWorld) {
				w.syncManually()
				w.requestSync(nil)
				held(w)
				w.push(configMap("later", "v1"))
				w.reconcile()
				w.wait(time.Hour)
			},
			wantSteps: steps{"RefreshNextSync", "DryRun web", "Apply web", "StoreComparison"},
		},
	})
}

func TestPolicySnapshots(t *testing.T) {
	installed := objects{configMap("web", "v1")}
	withGate := func(w *testWorld, name string) {
		w.setPolicy("prod", extensions.ReleasePolicySpec{Lifecycle: core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{{Name: name, Gate: true, OnFailure: core.FailureFail}}}})
	}
	atGate := func(w *testWorld, state core.HookState) {
		withGate(w, "old")
		w.push(configMap("web", "v2"))
		w.reconcile()
		w.runHook(state)
	}
	wantGates := func(names ...string) func(*testing.T, *core.ReleaseStatus) {
		return func(t *testing.T, status *core.ReleaseStatus) {
			var got []string
			for _, spec := range protocol.SpecsOf(&core.Release{Status: *status}, core.PhasePreSync) {
				got = append(got, spec.Name)
			}
			assert.Equal(t, names, got)
		}
	}
	unreadable := func(w *testWorld) {
		w.editInput = func(input *Input) { input.Policies = Policies{Problem: "no answer"} }
	}
	runScenarios(t, map[string]scenario{
		"a new policy is named, and adds no hook to the current sync": {
			installed: installed, then: func(w *testWorld) { withGate(w, "new") },
			check: func(t *testing.T, status *core.ReleaseStatus) {
				assert.Equal(t, []string{"prod"}, status.Policies)
				wantGates()(t, status)
			},
		},
		"a request without hooks still has the policy's gates": {
			installed: installed,
			then: func(w *testWorld) {
				withGate(w, "new")
				w.requestSync(&core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: true}})
			},
			wantSteps: steps{"StoreNextSync", "DryRun web"}, check: wantGates("policy/prod/new"),
		},
		"an edit does not reach a sync that is making progress": {
			installed: installed, then: func(w *testWorld) { atGate(w, core.HookRunning); withGate(w, "new") }, check: wantGates("policy/prod/old"),
		},
		"an edit reaches a sync that the policy blocks": {
			installed: installed, then: func(w *testWorld) { atGate(w, core.HookFailed); withGate(w, "new") }, check: wantGates("policy/prod/new"),
		},
		"a change of the Release's labels does not": {
			installed: installed,
			then: func(w *testWorld) {
				atGate(w, core.HookFailed)
				w.editInput = func(input *Input) { input.Policies.Selected = nil }
			},
			check: wantGates("policy/prod/old"),
		},
		"deleting the policy releases the sync": {
			installed: installed, then: func(w *testWorld) { atGate(w, core.HookFailed); w.deletePolicy("prod") }, wantSteps: steps{"Apply web"}, check: wantGates(),
		},
		"policies that cannot be read do not count as deleted": {
			installed: installed, then: func(w *testWorld) { atGate(w, core.HookFailed); unreadable(w) }, wantRequeue: retryInterval, check: wantGates("policy/prod/old"),
		},
		"no sync begins while the policies cannot be read": {
			installed: installed, then: func(w *testWorld) { unreadable(w); w.push(configMap("web", "v2")) },
			wantSteps: steps{"StoreNextSync", "StoreComparison"}, wantRequeue: retryInterval, wantConditions: conditions{core.ConditionReady: "False/PolicyUnavailable"},
		},
		"nor does a deletion": {
			installed: installed, then: func(w *testWorld) { unreadable(w); w.deleteRelease() },
			wantRequeue: retryInterval, wantConditions: conditions{core.ConditionReady: "False/PolicyUnavailable"},
		},
	})
}

func TestDependencies(t *testing.T) {
	installed := objects{configMap("web", "v1")}
	held := func(w *testWorld, timeout time.Duration) {
		w.dependencyWait = &dependency.Wait{Reason: core.ReasonWaitingForDependency, Message: "waiting for Release infra", Timeout: timeout}
		w.push(configMap("web", "v2"))
		w.reconcile()
	}
	deleted := func(w *testWorld) {
		w.editInput = func(input *Input) {
			input.Dependents = []core.Dependent{{Namespace: "team", Name: "shop", UID: "shop"}}
		}
		w.deleteRelease()
	}
	runScenarios(t, map[string]scenario{
		"the next sync waits without a timer": {
			installed: installed, then: func(w *testWorld) { held(w, 0) },
			wantConditions: conditions{core.ConditionReady: "False/WaitingForDependency: waiting for Release infra", core.ConditionStalled: ""},
		},
		"a repair does not wait": {
			installed: installed, then: func(w *testWorld) { held(w, 0); w.edit("web") }, wantSteps: steps{"CheckDrift web", "Repair web"},
		},
		"a timeout counts from the start of the wait": {
			installed: installed, then: func(w *testWorld) { held(w, time.Minute); w.wait(time.Second) }, wantRequeue: time.Minute,
		},
		"a timeout stalls the Release, and starts no sync": {
			installed: installed, then: func(w *testWorld) { held(w, time.Minute); w.wait(2 * time.Minute) },
			wantConditions: conditions{core.ConditionStalled: "True/DependencyTimeout: timed out after 1m0s waiting for Release infra"},
		},
		"a deletion waits for the dependents": {
			installed: installed, then: deleted,
			wantConditions: conditions{core.ConditionReady: "False/WaitingForDependents: waiting for the Releases that depend on this one to be deleted: team/shop"},
		},
		"an approval ends that wait": {
			installed: installed,
			then: func(w *testWorld) {
				deleted(w)
				w.reconcile()
				metav1.SetMetaDataAnnotation(&w.release.ObjectMeta, core.AnnotationApprovedObjects, deletion.ApprovalOf(w.release).With(nil, w.release.Status.Dependents...))
			},
			wantSteps: steps{"CheckOtherReleases web", "Delete web"},
		},
	})
}
