package syncplan

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// A syncCheck returns nil to let the next sync begin. Otherwise it says why the sync waits, and what to do. A check whose
// answer changes with time must also requeue the Release.
type syncCheck func(*planner) *core.SyncHold

// syncChecks are the checks that the next sync has to pass, in order. The first one that holds the sync back is stored in
// status.render.heldBy, where protocol.NextSyncDue reads it.
//
// Add every new reason to hold a sync back to this list, and not to beginNextSync. Once the status says that the next sync is
// due, the syncer stops the current sync and the executor withdraws that sync's hooks, whether or not the next sync begins.
var syncChecks = []syncCheck{
	(*planner).checkNotSuspended,
	(*planner).checkAutomaticOrRequested,
	(*planner).checkPoliciesKnown,
	(*planner).checkWindows,
	(*planner).checkDependencies,
}

func (p *planner) firstHold() *core.SyncHold {
	for _, check := range syncChecks {
		if hold := check(p); hold != nil {
			return hold
		}
	}
	return nil
}

func newHold(reason, message string) *core.SyncHold {
	return &core.SyncHold{Reason: reason, Message: text.Truncate(message)}
}

func (p *planner) checkNotSuspended() *core.SyncHold {
	if !p.Release.Spec.Suspend {
		return nil
	}
	return newHold(core.ReasonSuspended, "the Release is suspended; "+resumeAdvice(p.Release))
}

func resumeAdvice(release *core.Release) string {
	return "to resume it, run: " + protocol.Command(release, "resume")
}

func (p *planner) checkAutomaticOrRequested() *core.SyncHold {
	render := p.status.Render
	if p.Release.Spec.SyncPolicy.Automatic || render.RequestedBy != "" {
		return nil
	}
	return newHold(core.ReasonWaitingForSync, fmt.Sprintf("%s is rendered, but spec.syncPolicy.automatic is false; to sync it, run: %s",
		text.DescribeRevision(render.Revision), protocol.Command(p.Release, "sync")))
}

func (p *planner) checkPoliciesKnown() *core.SyncHold {
	if problem := p.policyProblem(); problem != "" {
		return newHold(core.ReasonPolicyUnavailable, problem)
	}
	return nil
}

func (p *planner) checkWindows() *core.SyncHold {
	return p.checkWindowsFor(p.status.Render.RenderRef, p.status.Render.Overrides)
}

func (p *planner) checkWindowsFor(renderRef string, overrides *core.SyncOverrides) *core.SyncHold {
	closure := window.Check(policy.Windows(p.Release, p.Policies.Selected, ptr.Deref(overrides, core.SyncOverrides{}).OverrideWindow), p.Now)
	if closure == nil || p.returnsToLastHealthy(renderRef) {
		return nil
	}
	return p.holdUntilOpen(closure, "sync",
		"to override the windows, run: "+protocol.Command(p.Release, "sync", "--override-window", "--reason", "TEXT"))
}

// holdUntilOpen describes the wait of a sync or a deletion for closed windows, and sets the timer that ends it.
func (p *planner) holdUntilOpen(closure *window.Closure, waiter, advice string) *core.SyncHold {
	p.requeueAt(closure.CheckAt)
	hold, until := &core.SyncHold{Reason: core.ReasonOutsideWindow}, "and no time was found at which the windows allow it"
	if !closure.Opens.IsZero() {
		hold.Until, until = &metav1.Time{Time: closure.Opens.Truncate(time.Second)}, "until "+closure.Opens.UTC().Format(time.RFC3339)
	}
	for _, list := range closure.Lists {
		if list.Policy != "" {
			hold.Policies = append(hold.Policies, list.Policy)
		}
	}
	hold.Message = withAdvice(fmt.Sprintf("%s, so the %s waits %s", closure.Cause, waiter, until), advice)
	return hold
}

// returnsToLastHealthy reports whether a render is the last healthy one, and another render has been applied since.
func (p *planner) returnsToLastHealthy(renderRef string) bool {
	healthy := p.status.LastHealthy
	return healthy != nil && healthy.RenderRef == renderRef && protocol.DeployedSync(p.Release).RenderRef != renderRef
}

// MayBeginSync reports whether a reconcile may have a next sync to check. Only then does Plan need Input.DependencyWait.
func MayBeginSync(release *core.Release, result *RenderResult) bool {
	isStored := release.Status.Render != nil && release.Status.Render.Number > protocol.CurrentSync(release).Number
	return isStored || result != nil && result.PendingSince.IsZero() && (result.Rendered != nil || result.Failure == nil && !isSettled(release))
}

func isSettled(release *core.Release) bool {
	return stateOfNextSync(release) == nextCurrent && release.Status.Render.RenderRef == protocol.CurrentSync(release).RenderRef
}

func (p *planner) checkDependencies() *core.SyncHold {
	wait := p.DependencyWait
	if wait == nil || p.Release.Pin != nil || p.returnsToLastHealthy(p.status.Render.RenderRef) {
		return nil
	}
	hold := newHold(wait.Reason, wait.Message)
	if hold.Since = p.timestamp(); p.Stored.Render != nil && p.Stored.Render.HeldBy != nil {
		hold.Since = cmp.Or(p.Stored.Render.HeldBy.Since, hold.Since)
	}
	if deadline := endOf(hold.Since, wait.Timeout); wait.Timeout > 0 && p.Now.Before(deadline) {
		p.requeueAt(deadline)
	} else if wait.Timeout > 0 {
		hold.Reason = core.ReasonDependencyTimeout
		hold.Message = withAdvice(fmt.Sprintf("timed out after %s %s", wait.Timeout, wait.Message), "fix that Release, or change spec.syncPolicy.waveStrategy")
	}
	return hold
}
