package fleetplan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// readiness is the Ready condition. If isStalled is true, it is also the Stalled condition.
type readiness struct {
	reason, message string
	isStalled       bool
}

func (p *planner) setCondition(conditionType string, isTrue bool, reason, message string) {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: text.Truncate(message), ObservedGeneration: p.fleet.Generation, LastTransitionTime: p.now,
	})
}

func (p *planner) setReady(ready readiness) {
	p.setCondition(core.ConditionReady, ready.reason == core.ReasonSucceeded, ready.reason, ready.message)
	if ready.isStalled {
		p.setCondition(core.ConditionStalled, true, ready.reason, ready.message)
	} else {
		meta.RemoveStatusCondition(&p.status.Conditions, core.ConditionStalled)
	}
}

// reportSources leaves the condition as it is while a poll is pending, so that a restart causes no write.
func (p *planner) reportSources() {
	switch {
	case p.SourceErr != nil:
		p.setCondition(core.ConditionSourcesResolved, false, core.ReasonSourceNotReady, p.SourceErr.Error())
	case p.Sources != nil:
		p.setCondition(core.ConditionSourcesResolved, true, core.ReasonSucceeded, "")
	default:
		return
	}
	p.status.LastHandledReconcileAt = p.fleet.Annotations[core.AnnotationReconcileRequestedAt]
}

// readiness reports the most urgent state: what has gone wrong, then what waits for a person, and then what is in progress.
func (p *planner) readiness() readiness {
	latest, sources := fleet.Latest(p.status), meta.FindStatusCondition(p.status.Conditions, core.ConditionSourcesResolved)
	switch unassigned := describeMembers(p.members, core.FleetMemberUnassigned); {
	case fleet.IsRestored(p.fleet):
		return readiness{core.ReasonSuspended, "the Fleet was restored from a snapshot; check its template and its stages, and then set spec.suspend to false", false}
	case p.fleet.Spec.Suspend:
		return readiness{core.ReasonSuspended, "the Fleet is suspended; to go on, set spec.suspend to false", false}
	case unassigned != "":
		return readiness{core.ReasonUnassignedCluster, unassigned, true}
	case sources != nil && sources.Status == metav1.ConditionFalse:
		return readiness{core.ReasonSourceNotReady, sources.Message, false}
	case latest == nil || latest.TemplateGeneration != fleet.TemplateGeneration(p.fleet):
		return readiness{core.ReasonProgressing, "polling the sources", false}
	}
	for _, reason := range []string{
		core.ReasonChartChanged, core.ReasonHalted, core.ReasonRejected, core.ReasonWaitingForApproval, core.ReasonRolledBack, core.ReasonEmptyStage,
		core.ReasonProgressing, core.ReasonSoaking, core.ReasonDegraded,
	} {
		if reason == core.ReasonWaitingForApproval && p.status.MemberChanges != "" {
			return readiness{reason, fleet.DescribeMemberChanges(p.status) + "; run: " + fleet.ApproveMembersCommand(p.fleet, p.status.MemberChanges), false}
		}
		if i := slices.IndexFunc(p.stages, func(s *stage) bool { return p.reasonOf(s) == reason }); i >= 0 {
			s := p.stages[i]
			isFailure := slices.Contains([]string{core.ReasonChartChanged, core.ReasonHalted, core.ReasonRejected, core.ReasonRolledBack, core.ReasonEmptyStage}, reason)
			// A newer candidate that is still in an earlier stage may be the fix.
			return readiness{reason, fmt.Sprintf("stage %s: %s", s.Name, s.Message), isFailure && fleet.HasPassedBefore(p.status, latest, s.Name)}
		}
	}
	message := "every member is Ready on " + fleet.Describe(latest)
	if orphaned := describeMembers(p.orphans, core.FleetMemberOrphaned); orphaned != "" {
		message += ", except for the orphans: " + orphaned
	}
	return readiness{core.ReasonSucceeded, message, false}
}

// reasonOf returns the reason that a stage would give the Ready condition, or "" if the stage has nothing left to do.
func (p *planner) reasonOf(s *stage) string {
	next := fleet.Candidate(p.status, s.NextCandidate)
	switch {
	case s.Phase == core.FleetPhaseProgressing:
		return core.ReasonProgressing
	case s.Phase == core.FleetPhaseSoaking:
		return core.ReasonSoaking
	case next != nil && p.changedChart(next) != "":
		return core.ReasonChartChanged
	case fleet.PhaseIn(next, s.Name) == core.FleetPhaseRejected:
		return core.ReasonRejected
	case fleet.AwaitingApproval(p.fleet, s.Name) != nil:
		return core.ReasonWaitingForApproval
	case s.Phase == core.FleetPhaseHalted:
		return core.ReasonHalted
	case s.Phase == core.FleetPhaseRolledBack:
		return core.ReasonRolledBack
	case s.Phase == core.FleetPhaseEmpty:
		return core.ReasonEmptyStage
	case next != nil:
		return core.ReasonProgressing
	case s.Phase == core.FleetPhasePending:
		return ""
	case slices.ContainsFunc(s.members, func(m *member) bool { return m.State == core.FleetMemberFailed || m.State == core.FleetMemberBlocked }):
		return core.ReasonDegraded
	case s.Passed < s.Members:
		return core.ReasonProgressing
	}
	return ""
}

// describeStage says what a stage is waiting for, and what to do.
func (p *planner) describeStage(s *stage) string {
	candidate, next := fleet.Candidate(p.status, s.Candidate), fleet.Candidate(p.status, s.NextCandidate)
	switch p.reasonOf(s) {
	case core.ReasonChartChanged:
		return p.changedChart(next)
	case core.ReasonRejected:
		return fmt.Sprintf("%s was %s; push a fix%s", fleet.Describe(next), fleet.Record(next, s.Name).Message, p.suggestPromotion(s, next, ", or ask for an approval again with"))
	case core.ReasonWaitingForApproval:
		waiting := fleet.AwaitingApproval(p.fleet, s.Name)
		return fmt.Sprintf("%s needs %s from %s; run: %s", fleet.Describe(waiting), text.Count(fleet.MissingApprovals(p.fleet, waiting, s.Name), "more approval"),
			fleet.DescribeApprovers(s.spec.Approval), fleet.Command(p.fleet, "approve", "--stage", s.Name, "--candidate", fmt.Sprint(waiting.Number)))
	case core.ReasonHalted:
		if changed := p.changedChart(candidate); changed != "" {
			return changed
		}
		return fmt.Sprintf("%s is halted, because %s; push a fix, or make the members Ready%s", fleet.Describe(candidate), fleet.Record(candidate, s.Name).Message,
			p.suggestPromotion(s, candidate, ", or skip them with"))
	case core.ReasonRolledBack:
		return fmt.Sprintf("%s%d of %d members are back on %s; push a fix%s", p.describeRollback(s), s.Passed, s.Members, fleet.Describe(candidate),
			p.suggestPromotion(s, fleet.Offered(p.status, s.Name), ", or try again with"))
	case core.ReasonEmptyStage:
		return fmt.Sprintf("the stage has no member to test %s on; add a Cluster, or remove the stage%s", fleet.Describe(candidate), p.suggestPromotion(s, candidate, ", or skip it with"))
	case core.ReasonSoaking:
		return fmt.Sprintf("%s is soaking until %s%s", fleet.Describe(candidate), s.SoakEndsAt.UTC().Format(time.RFC3339), p.suggestPromotion(s, candidate, "; to end the soak now, run"))
	}
	if candidate == nil {
		return "no candidate has reached the stage yet"
	}
	message := fmt.Sprintf("%d of %d members are Ready on %s", s.Passed, s.Members, fleet.Describe(candidate))
	if failed := describeMembers(s.members, core.FleetMemberFailed); failed != "" {
		message += "; failed: " + failed
	}
	if blocked := describeMembers(s.members, core.FleetMemberBlocked); blocked != "" {
		message += "; blocked: " + blocked
	}
	if next != nil && fleet.IsTesting(s.FleetStageStatus) && fleet.AwaitingApproval(p.fleet, s.Name) == nil {
		message += fmt.Sprintf("; %s is next%s", fleet.Describe(next), p.suggestPromotion(s, next, "; to skip to it, run"))
	}
	return message
}

// suggestPromotion returns the advice followed by a command, or "" if the API server would reject that command. The command names
// the candidate, because someone may paste it when the stage already has another one. candidate may be nil.
func (p *planner) suggestPromotion(s *stage, candidate *core.FleetCandidate, advice string) string {
	if candidate == nil {
		return ""
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: s.Name, Candidate: candidate.Number}
	if fleet.CheckRequest(p.fleet, core.FleetRequestStatus{FleetRequestSpec: spec}) != nil {
		return ""
	}
	return advice + ": " + fleet.Command(p.fleet, "promote", "--stage", s.Name, "--candidate", fmt.Sprint(candidate.Number), "--reason", "REASON")
}

// describeRollback returns the beginning of a message that says why the stage was rolled back, or "" if that is no longer stored.
func (p *planner) describeRollback(s *stage) string {
	for _, candidate := range slices.Backward(p.status.Candidates) {
		if record := fleet.Record(&candidate, s.Name); candidate.Number > s.Candidate && record != nil && record.Phase == core.FleetPhaseRolledBack {
			return fmt.Sprintf("%s was %s; ", fleet.Describe(&candidate), record.Message)
		}
	}
	return ""
}
