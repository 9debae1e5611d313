package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// IsApproval reports whether the run waits for people, and has no workload.
func (r Run) IsApproval() bool {
	return r.Kind == string(core.HookApproval) && r.APIVersion == ""
}

// IsDecision reports whether an action approves or rejects a hook.
func IsDecision(action core.Action) bool {
	return action == core.ActionApprove || action == core.ActionReject
}

// OpenApprovals returns the runs that accept a decision now.
func OpenApprovals(release *core.Release) []Run {
	return slices.DeleteFunc(CurrentRuns(release), func(run Run) bool {
		return !run.IsApproval() || run.Finished() || run.Stopping != "" || !IsDeletionPhase(run.Phase) && Superseded(release)
	})
}

// SyncAwaitsApproval reports whether the current sync, and not the deletion, is waiting for a decision.
func SyncAwaitsApproval(release *core.Release) bool {
	return release.DeletionTimestamp == nil && len(OpenApprovals(release)) > 0
}

// CheckDecision returns an error if the state of the Release does not allow a decision, or if the decision would not count.
func CheckDecision(release *core.Release, decision core.Request) error {
	run, found := FindRun(release, decision.Run.HookReference)
	switch current := CurrentSync(release).Number; {
	case decision.Run.Sync != current:
		return fmt.Errorf("the decision is about sync %d, but the current sync is %d", decision.Run.Sync, current)
	case !found || !run.IsApproval():
		return fmt.Errorf("%s is not waiting for a decision in sync %d", Describe(decision.Run.HookReference), current)
	case run.Attempt != decision.Run.Attempt:
		return fmt.Errorf("the decision is about attempt %d, but the latest attempt is %d", decision.Run.Attempt, run.Attempt)
	case run.Finished() || run.Stopping != "":
		return fmt.Errorf("the decision comes too late: %s", DescribeRuns(run))
	case !IsDeletionPhase(run.Phase) && Superseded(release):
		return fmt.Errorf("sync %d has been superseded by a newer render or by the Release's deletion", current)
	case run.Timeout != nil && decision.RequestedAt.After(run.StartedAt.Add(run.Timeout.Duration+time.Second)):
		return fmt.Errorf("%s has timed out", Describe(run.Hook()))
	case decision.Action == core.ActionReject:
		return nil
	}
	isSameApproval := func(earlier core.Request) bool {
		isEarlier := decision.ID == 0 || earlier.ID < decision.ID
		return isEarlier && earlier.Action == core.ActionApprove && earlier.User == decision.User && *earlier.Run == *decision.Run
	}
	if slices.ContainsFunc(run.Decisions, isSameApproval) || slices.ContainsFunc(PendingHookActions(release), isSameApproval) {
		return fmt.Errorf("user %q has already approved %s; another user must approve too", decision.User, Describe(run.Hook()))
	}
	return nil
}

// CheckApprover returns an error if a user may not decide on a hook.
func CheckApprover(release *core.Release, decision core.Request, groups []string) error {
	hook, sync := decision.Run.HookReference, CurrentSync(release)
	spec := SpecOf(release, hook)
	if spec == nil || spec.Type != core.HookApproval {
		return fmt.Errorf("%s is no longer a hook of the type Approval", Describe(hook))
	}
	approval := ptr.Deref(spec.Approval, core.ApprovalSpec{})
	isNamed := slices.Contains(approval.Users, decision.User) || sets.New(approval.Groups...).HasAny(groups...)
	isRequester := sync.RequestedBy == decision.User || release.Pin != nil && release.Pin.PinnedBy == decision.User
	switch {
	case !isNamed && len(approval.Users)+len(approval.Groups) > 0:
		return fmt.Errorf("user %q may not decide on %s, which needs a decision from %s", decision.User, Describe(hook), DescribeApprovers(approval))
	case isRequester && decision.Action == core.ActionApprove && !IsDeletionPhase(hook.Phase):
		return fmt.Errorf("user %q has requested sync %d, so another user must approve it", decision.User, sync.Number)
	}
	return nil
}

// DescribeApprovers names the users who may decide.
func DescribeApprovers(approval core.ApprovalSpec) string {
	var names []string
	for _, group := range approval.Groups {
		names = append(names, "group "+group)
	}
	for _, user := range approval.Users {
		names = append(names, "user "+user)
	}
	return cmp.Or(strings.Join(names, " or "), "a user who may create releases/approval")
}

// RenderToCompare returns the render that releases/diff is about, and the number of its sync. That is the latest render, unless
// the current sync is waiting for an approval. An approver must see what the approval would deliver.
func RenderToCompare(release *core.Release) (number int64, renderRef string) {
	if sync := CurrentSync(release); SyncAwaitsApproval(release) {
		return sync.Number, sync.RenderRef
	}
	return release.Status.Render.Number, release.Status.Render.RenderRef
}
