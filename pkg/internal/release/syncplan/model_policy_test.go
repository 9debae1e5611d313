package syncplan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// modelPolicy is the name of the policy with hooks. A second policy has the window.
const modelPolicy = "platform"

// approval is what one decision is about.
type approval struct {
	run       core.RunReference
	renderRef string
}

// platformTeam does one thing that the owners of the policies, an approver or another Release might do.
func (m *model) platformTeam() {
	switch rapid.IntRange(0, 9).Draw(m.t, "platform team") {
	case 0, 1:
		m.editPolicy()
	case 2:
		m.deletePolicy(modelPolicy)
	case 3:
		m.setWindow(m.isWindowClosed())
	case 4:
		if m.dependencyWait == nil {
			m.dependencyWait = &dependency.Wait{Reason: core.ReasonWaitingForDependency, Message: "waiting for infra"}
		} else {
			m.dependencyWait = nil
		}
	default:
		// The approver may be looking at an old version of the Release.
		if open := protocol.OpenApprovals(m.versions[m.staleIndex(len(m.versions), 0)]); len(open) > 0 {
			action := core.ActionApprove
			if m.chance("reject", 5) {
				action = core.ActionReject
			}
			m.decide(action, rapid.SampledFrom(open).Draw(m.t, "approval"), rapid.SampledFrom([]string{"user", "ada", "bob"}).Draw(m.t, "approver"))
		}
	}
}

func (m *model) editPolicy() {
	var release core.Release
	if i := slices.IndexFunc(m.policies, func(p extensions.ReleasePolicy) bool { return p.Name == modelPolicy }); i >= 0 {
		release.Lifecycle = *m.policies[i].Spec.Lifecycle.DeepCopy()
	}
	m.editHooks(&release)
	for _, hooks := range [][]core.LifecycleHookSpec{release.Lifecycle.PreSync, release.Lifecycle.PreDelete} {
		for i := range hooks {
			hooks[i].OnFailure = core.FailureFail
		}
	}
	protocol.SetPolicyDefaults(&release.Lifecycle)
	m.setPolicy(modelPolicy, extensions.ReleasePolicySpec{Lifecycle: release.Lifecycle})
}

// decide stores a decision, if the API server would allow that.
func (m *model) decide(action core.Action, run protocol.Run, user string) {
	release, decision := m.latest(), core.Request{Action: action, Run: new(run.Reference()), User: user, RequestedAt: metav1.NewTime(m.now)}
	if protocol.CheckDecision(release, decision) != nil || protocol.CheckApprover(release, decision, nil) != nil {
		return
	}
	m.request(decision)
	if about := (approval{run.Reference(), run.RenderRef}); action == core.ActionApprove {
		m.approvers[about] = append(m.approvers[about], user)
	}
}

// checkApprovals checks that an approval succeeds only when enough other users have approved this very sync and render.
func (m *model) checkApprovals(before, after *core.Release) {
	sync := protocol.CurrentSync(after)
	for _, run := range protocol.CurrentRuns(after) {
		earlier, found := protocol.FindRun(before, run.Hook())
		if !run.IsApproval() || run.State != core.HookSucceeded || found && earlier.Reference() == run.Reference() && earlier.Finished() {
			continue
		}
		m.verbs["approved"]++
		approvers := sets.New(m.approvers[approval{run.Reference(), sync.RenderRef}]...)
		if run.Phase == core.PhasePreSync {
			approvers.Delete(sync.RequestedBy)
		}
		if approvers.Len() < int(*protocol.SpecOf(after, run.Hook()).Approval.Count) {
			m.t.Fatalf("%+v succeeded for %s with the approvals of %v", run.Reference(), sync.RenderRef, approvers)
		}
	}
}

// checkGates checks the writes in which a sync begins, and in which it leaves the stage Gates.
func (m *model) checkGates(before, after *core.Release) {
	sync := protocol.CurrentSync(after)
	hasBegun := sync.Number != protocol.CurrentSync(before).Number
	if hasBegun || after.Status.Deletion != nil && before.Status.Deletion == nil {
		if !equality.Semantic.DeepEqual(after.Status.PolicySnapshots, policy.Snapshots(m.policies)) {
			m.t.Fatalf("sync %d, or the deletion, began with other policies than those that exist", sync.Number)
		}
	}
	healthy := before.Status.LastHealthy
	isReturn := sync.RollbackCause != "" || healthy != nil && healthy.RenderRef == sync.RenderRef && protocol.DeployedSync(before).RenderRef != sync.RenderRef
	if hasBegun && !isReturn && (m.isWindowClosed() || m.dependencyWait != nil) {
		m.t.Fatalf("sync %d began although a window or a dependency holds it back", sync.Number)
	}
	if !protocol.Reached(after, core.StagePrepare) || !hasBegun && protocol.Reached(before, core.StagePrepare) {
		return
	}
	if !isReturn && m.isWindowClosed() {
		m.t.Fatalf("sync %d went on from its gates although the window is closed", sync.Number)
	}
	for _, spec := range wantedHooks(after, core.PhasePreSync) {
		if spec.Gate {
			m.verbs["passed a gate"]++
			m.checkDone(after, core.PhasePreSync, spec, "what follows the gates")
		}
	}
}

// comesBefore reports whether a hook has to finish before another hook of the same phase starts.
func comesBefore(hook, other core.LifecycleHookSpec) bool {
	group := func(spec core.LifecycleHookSpec) int {
		return slices.Index([]bool{spec.Gate && isOfPolicy(spec), spec.Gate, true}, true)
	}
	return cmp.Or(cmp.Compare(group(hook), group(other)), cmp.Compare(hook.Weight, other.Weight)) < 0
}

func isOfPolicy(spec core.LifecycleHookSpec) bool {
	return strings.HasPrefix(spec.Name, "policy/")
}
