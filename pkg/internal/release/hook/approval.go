package hook

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// reconcileApproval takes the next step of an unfinished run of a hook of the type Approval.
func (p *planner) reconcileApproval(run protocol.Run) {
	if run.Stopping != "" {
		p.finishOrWithdraw(run, "", "")
		return
	}
	// The decisions so far were checked against the hook as it was. So after an edit of the hook, a new run asks again.
	hook := p.enabledHook(run.Hook())
	if hook == nil || !hook.matchesTemplateDigest(run.TemplateDigest) || p.shouldWithdraw(run) {
		p.retire(run)
		return
	}
	approval := ptr.Deref(hook.spec.Approval, core.ApprovalSpec{})
	missing := int(ptr.Deref(approval.Count, 1)) - len(run.Decisions)
	switch rejection := slices.IndexFunc(run.Decisions, func(decision core.Request) bool { return decision.Action == core.ActionReject }); {
	case rejection >= 0:
		p.finish(run, core.HookFailed, "rejected by "+describeDecisions(run.Decisions[rejection]))
	case missing <= 0:
		p.finish(run, core.HookSucceeded, "approved by "+describeDecisions(run.Decisions...))
	case p.hasTimedOut(run):
		p.finish(run, core.HookTimedOut, fmt.Sprintf("the hook was not approved within its timeout of %s", run.Timeout.Duration))
	case len(run.Decisions) > 0:
		run.Message = fmt.Sprintf("approved by %s, and needs %d more from %s", describeDecisions(run.Decisions...), missing, protocol.DescribeApprovers(approval))
	case missing > 1:
		run.Message = fmt.Sprintf("needs %d approvals from %s", missing, protocol.DescribeApprovers(approval))
	default:
		run.Message = "needs an approval from " + protocol.DescribeApprovers(approval)
	}
}

func describeDecisions(decisions ...core.Request) string {
	described := make([]string, len(decisions))
	for i, decision := range decisions {
		if described[i] = decision.User; decision.Reason != "" {
			described[i] += " (" + decision.Reason + ")"
		}
	}
	return strings.Join(described, ", ")
}
