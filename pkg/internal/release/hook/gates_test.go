package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func asGate(spec *core.LifecycleHookSpec) { spec.Gate, spec.OnFailure = true, core.FailureFail }

func approvalHook(name string, count int32, options ...option) core.LifecycleHookSpec {
	spec := podHook(name, append(options, asGate)...)
	spec.Type, spec.PodTemplate, spec.Approval = core.HookApproval, nil, &core.ApprovalSpec{Groups: []string{"dba"}, Count: &count}
	return spec
}

var (
	gatesOpen = moveTo(core.StageGates, core.PhasePreSync)
	gatesPass = func(e *fakeEnvironment) {
		require.Equal(e.t, core.ResultPassed, protocol.GatesResult(e.release))
		moveTo(core.StagePreSync, core.PhasePreSync)(e)
	}
	gatesAreBlocked = func(e *fakeEnvironment) { require.Equal(e.t, core.ResultBlocked, protocol.GatesResult(e.release)) }
)

// underPolicy gives the sync the policy "prod".
func underPolicy(lifecycle core.ReleaseLifecycle, runAs *core.RunAs) step {
	return func(e *fakeEnvironment) {
		status := &e.release.Status
		generation := int64(1)
		if len(status.PolicySnapshots) > 0 {
			generation += status.PolicySnapshots[0].Generation
		}
		status.Policies, status.PolicySnapshots = []string{"prod"}, []core.PolicySnapshot{{Name: "prod", Generation: generation, Lifecycle: lifecycle, RunAs: runAs}}
	}
}

func policyGates(hooks ...core.LifecycleHookSpec) step {
	return underPolicy(core.ReleaseLifecycle{PreSync: hooks}, nil)
}

func decides(user string, action core.Action) step {
	return together(request(action, "dba", 1), func(e *fakeEnvironment) {
		requests := e.release.Status.Requests
		requests[len(requests)-1].User = user
	})
}

func TestGatesRunFirst(t *testing.T) {
	const ifError = `its "if" expression has an error: no such key: missing`
	brokenIf := onlyIf(`release.labels.missing == "true"`)
	lowChartHook := chart(chartObject("Job", "migrate", helmHook+`, helm.sh/hook-weight: "-100"`))
	runScenarios(t, map[string]scenario{
		"no weight lets another hook come before a gate": {
			preSync: specs{podHook("backup", asGate, weight(5)), podHook("notify", weight(-5))}, given: steps{lowChartHook, gatesOpen},
			then:        steps{fails("backup"), gatesAreBlocked},
			wantChanges: []string{"start backup"}, wantRuns: []string{"backup#1 Failed"},
			wantPending: []string{"job/migrate", "notify"}, wantResult: core.ResultBlocked,
		},
		"the other hooks wait until the syncer has left the stage Gates": {
			preSync: specs{podHook("backup", asGate), podHook("notify")}, given: steps{gatesOpen}, then: steps{succeeds("backup")},
			wantChanges: []string{"start backup"}, wantRuns: []string{"backup#1 Succeeded"}, wantPending: []string{"notify"}, wantResult: core.ResultRunning,
		},
		"the gates of a policy come first, and then the Release's gates by weight": {
			preSync:     specs{podHook("a", asGate, weight(-1)), podHook("b", asGate, weight(-2)), podHook("c", weight(-3))},
			given:       steps{gatesOpen, policyGates(podHook("scan", asGate, weight(9)))},
			then:        steps{succeeds("policy/prod/scan"), succeeds("b"), succeeds("a"), gatesPass, succeeds("c")},
			wantChanges: []string{"start policy/prod/scan", "start b", "start a", "start c"},
			wantRuns:    []string{"c#1 Succeeded", "b#1 Succeeded", "a#1 Succeeded", "policy/prod/scan#1 Succeeded"}, wantResult: core.ResultPassed,
		},
		"a broken condition fails the gate": {
			preSync: specs{podHook("backup", asGate, brokenIf)}, given: steps{gatesOpen}, then: steps{gatesAreBlocked},
			wantRuns: []string{"backup#1 Failed"}, wantMessage: ifError, wantResult: core.ResultBlocked,
		},
		"the gate runs once its condition can be evaluated": {
			preSync: specs{podHook("backup", asGate, brokenIf)}, given: steps{gatesOpen}, then: steps{addLabel("missing")},
			wantChanges: []string{"start backup"}, wantRuns: []string{"backup#2 Running"}, wantResult: core.ResultRunning,
		},
		"a broken condition fails any hook of a policy": {
			given:    steps{postSyncOpens, underPolicy(core.ReleaseLifecycle{PostSync: specs{podHook("scan", blocking, brokenIf)}}, nil)},
			wantRuns: []string{"policy/prod/scan#1 Failed"}, wantMessage: ifError, wantResult: core.ResultBlocked,
		},
		"a gate that is added during the phase runs, and holds the waves back": {
			preSync: specs{podHook("migrate")}, then: steps{setPreSync(podHook("migrate"), podHook("backup", asGate)), succeeds("migrate")},
			wantChanges: []string{"start migrate", "start backup"}, wantRuns: []string{"backup#1 Running", "migrate#1 Succeeded"}, wantResult: core.ResultRunning,
		},
		"a gate that is added after its phase waits for the next sync": {
			given: steps{syncFinishes}, then: steps{setPreSync(podHook("backup", asGate))},
		},
		"under a policy, so does any other hook": {
			given: steps{syncFinishes, policyGates()}, then: steps{setPreSync(podHook("migrate"))},
		},
		"a fixed policy runs its gate again": {
			given:       steps{gatesOpen, policyGates(podHook("scan", asGate))},
			then:        steps{fails("policy/prod/scan"), policyGates(podHook("scan", asGate, image("fixed")))},
			wantChanges: []string{"start policy/prod/scan", "start policy/prod/scan"}, wantRuns: []string{"policy/prod/scan#2 Running"}, wantResult: core.ResultRunning,
		},
		"a chart's hook cannot take the name of a policy's gate": {
			given:       steps{chart(chartObject("Policy", "prod/scan", helmHook)), gatesOpen, policyGates(podHook("scan", asGate))},
			wantChanges: []string{"start policy/prod/scan"}, wantRuns: []string{"policy/prod/scan#1 Running"},
			wantPending: []string{"chart/policy/prod/scan"}, wantResult: core.ResultRunning,
		},
	})
}

func TestApprovals(t *testing.T) {
	one, two := specs{approvalHook("dba", 1)}, specs{approvalHook("dba", 2)}
	const needsOne = "needs an approval from group dba"
	runScenarios(t, map[string]scenario{
		"an approval waits, and creates nothing": {
			preSync: one, wantRuns: []string{"dba#1 Running"}, wantMessage: needsOne, wantResult: core.ResultRunning,
		},
		"one user does not count twice": {
			preSync: two, then: steps{together(decides("ada", core.ActionApprove), decides("ada", core.ActionApprove)), decides("ada", core.ActionApprove)},
			wantRuns: []string{"dba#1 Running"}, wantMessage: "approved by ada, and needs 1 more from group dba", wantResult: core.ResultRunning,
		},
		"two users pass it": {
			preSync: two, then: steps{together(decides("ada", core.ActionApprove), decides("bob", core.ActionApprove))},
			wantRuns: []string{"dba#1 Succeeded"}, wantMessage: "approved by ada, bob", wantResult: core.ResultPassed,
		},
		"one rejection fails it": {
			preSync: one, then: steps{together(decides("ada", core.ActionApprove), decides("bob", core.ActionReject))},
			wantRuns: []string{"dba#1 Failed"}, wantMessage: "rejected by bob", wantResult: core.ResultBlocked,
		},
		"a retry asks again, and an approval of the earlier attempt does not count": {
			preSync: one, then: steps{decides("bob", core.ActionReject), retry("dba", 1), decides("ada", core.ActionApprove)},
			wantRuns: []string{"dba#2 Running"}, wantMessage: needsOne, wantResult: core.ResultRunning,
		},
		"an edit of the approvers discards the approvals so far": {
			preSync: two, then: steps{decides("ada", core.ActionApprove), setPreSync(one...)},
			wantRuns: []string{"dba#2 Running"}, wantMessage: needsOne, wantResult: core.ResultRunning,
		},
		"a newer render ends the wait, also for a decision that is already stored": {
			preSync: one, then: steps{together(decides("ada", core.ActionApprove), newRenderArrives)}, wantPending: []string{"dba"}, wantResult: core.ResultRunning,
		},
		"the next sync needs its own approval": {
			preSync: one, then: steps{decides("ada", core.ActionApprove), nextSyncBegins},
			wantRuns: []string{"dba#1 Running"}, wantMessage: needsOne, wantResult: core.ResultRunning,
		},
		"a timeout fails it": {
			preSync: specs{approvalHook("dba", 1, oneMinuteTimeout)}, then: steps{elapse(2 * time.Minute)},
			wantRuns: []string{"dba#1 TimedOut"}, wantMessage: "the hook was not approved within its timeout of 1m0s", wantResult: core.ResultBlocked,
		},
	})
}

func TestAWorkloadInTheTargetClusterCannotStandInForOneThatRunsElsewhere(t *testing.T) {
	env, account := newEnvironment(t), core.RunAs{Namespace: "platform", ServiceAccountName: "gates"}
	together(gatesOpen, underPolicy(core.ReleaseLifecycle{PreSync: specs{podHook("scan", asGate)}}, &account))(env)
	env.reconcile()
	genuine := env.workloadOf("policy/prod/scan")
	require.Equal(t, account, genuine.RunAs)
	require.Equal(t, "platform", genuine.Namespace)

	forged := *genuine
	forged.RunAs, forged.Result = core.RunAs{}, core.HookSucceeded
	env.workloads = append(env.workloads, &forged)
	env.reconcile()
	assert.Equal(t, core.HookRunning, env.runOf("policy/prod/scan").State)
}
