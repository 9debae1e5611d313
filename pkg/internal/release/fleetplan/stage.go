package fleetplan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// healthCheckDelay is how long a soak lasts at least after a restart. Until the syncer has checked the members again, their Ready
// conditions are from before the restart, and say nothing about the time in which convoy was not running.
const healthCheckDelay = time.Minute

// stage is one stage of the Fleet. Its status points into the next status.
type stage struct {
	*core.FleetStageStatus
	spec    core.FleetStage
	members []*member
}

func (p *planner) planStage(s *stage) {
	p.assess(s)
	if !p.fleet.Spec.Suspend && !p.isWaitingForIndex(s) {
		p.advance(s)
		if p.startNext(s) {
			p.assess(s)
			p.advance(s)
		}
		p.updateMembers(s)
	}
	s.NextCandidate = ptr.Deref(p.next(s), core.FleetCandidate{}).Number
}

// scaled returns a number, or a percentage of the stage's members.
func (s *stage) scaled(value *intstr.IntOrString, fallback int) int {
	if value == nil {
		return fallback
	}
	// Validation accepts only numbers and percentages.
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, len(s.members), false)
	return scaled
}

// progress counts the members whose result matters for the stage's candidate.
type progress struct {
	passed, unfinished int
	// failures describes each failed member.
	failures []string
}

// countProgress also updates FailedClusters. A failure counts until the candidate passes on that Cluster. Otherwise suspending,
// editing or deleting the member, or relabeling its Cluster, would lift the halt.
func (s *stage) countProgress() (counted progress) {
	failed, skipped, causes := sets.New(s.FailedClusters...), sets.New(s.SkippedClusters...), map[string]string{}
	for _, m := range s.members {
		switch {
		case m.State == core.FleetMemberPassed:
			failed.Delete(m.Cluster)
			counted.passed++
		case skipped.Has(m.Cluster) || m.State == core.FleetMemberAhead:
		case m.State == core.FleetMemberFailed:
			failed.Insert(m.Cluster)
			causes[m.Cluster] = m.Message
		case !failed.Has(m.Cluster):
			counted.unfinished++
		}
	}
	s.FailedClusters = sets.List(failed)
	for _, cluster := range s.FailedClusters {
		counted.failures = append(counted.failures, text.TruncateTo(text.WithDetail(cluster, causes[cluster]), fleet.MaxMessage))
	}
	return counted
}

// advance sets the phase of a stage from the states of its members.
func (p *planner) advance(s *stage) {
	candidate := fleet.Candidate(p.status, s.Candidate)
	record := fleet.Record(candidate, s.Name)
	if record == nil {
		return
	}
	if record.Phase == core.FleetPhasePassed {
		if s.RolledBackThrough <= s.Candidate {
			s.Phase, s.RolledBackThrough = core.FleetPhasePassed, 0
		}
		// Someone may run the hooks while a later stage waits for its approval.
		if len(record.UntestedHooks) > 0 {
			p.recordUntestedHooks(s, candidate, record)
		}
		return
	}
	counted, soakingSince := s.countProgress(), s.SoakingSince
	s.SoakingSince, s.SoakEndsAt = nil, nil
	if counted.unfinished == 0 {
		p.recordUntestedHooks(s, candidate, record)
	}
	setPhase := func(phase core.FleetPhase, message string) {
		if record.Phase != phase {
			// The cache may be older than the read that has halted the candidate, and the next member would get the candidate at once.
			p.isIrreversible = p.isIrreversible || record.Phase == core.FleetPhaseHalted
			record.Message = text.TruncateTo(message, fleet.MaxMessage)
		}
		s.Phase, record.Phase = phase, phase
	}
	switch failed := len(counted.failures); {
	case p.changedChart(candidate) != "":
		setPhase(core.FleetPhaseHalted, p.changedChart(candidate))
	case failed > s.scaled(s.spec.MaxFailures, 0) || failed > 0 && counted.passed+counted.unfinished == 0:
		cause := "it has failed on " + text.List(counted.failures)
		setPhase(core.FleetPhaseHalted, cause)
		if previous := fleet.Previous(p.status, s.FleetStageStatus); previous != nil && p.fleet.Spec.Rollout.OnFailure == core.FleetFailureRollback {
			p.isIrreversible = true
			fleet.RollBack(p.status, s.FleetStageStatus, previous.Number, "rolled back because "+cause, p.now)
			p.assess(s)
		}
	case counted.unfinished > 0:
		setPhase(core.FleetPhaseProgressing, "")
	case counted.passed == 0:
		setPhase(core.FleetPhaseEmpty, "")
	case p.isSoaking(s, soakingSince):
		setPhase(core.FleetPhaseSoaking, "")
	default:
		p.isIrreversible = true
		fleet.Pass(p.status, s.FleetStageStatus, "", p.now)
		p.assess(s)
	}
}

// isSoaking sets the times of the soak, and reports whether it is still going on. since is nil if it begins now.
func (p *planner) isSoaking(s *stage, since *metav1.Time) bool {
	soak := ptr.Deref(s.spec.Soak, metav1.Duration{}).Duration
	if soak == 0 {
		return false
	}
	if since == nil {
		since = p.nextSecond()
	}
	// A member may have been unhealthy while the controller was not running, or between two reconciles.
	for _, m := range s.members {
		if m.State == core.FleetMemberPassed && m.readySince().After(since.Time) {
			since = &metav1.Time{Time: m.readySince()}
		}
	}
	end := since.Add(soak)
	if earliest := p.WatchingSince.Add(min(soak, healthCheckDelay)); earliest.After(end) {
		end = earliest
	}
	s.SoakingSince, s.SoakEndsAt = since, new(metav1.NewTime(end).Rfc3339Copy())
	return !p.hasPassed(end)
}

// next returns the candidate that the stage takes next, or nil. That is the newest one that has passed the earlier stages, except
// that a candidate that has been approved or promoted is not replaced.
func (p *planner) next(s *stage) *core.FleetCandidate {
	floor := max(s.Candidate, s.RolledBackThrough)
	for i := range p.status.Candidates {
		candidate := &p.status.Candidates[i]
		if candidate.Number > floor && fleet.PhaseIn(candidate, s.Name) == core.FleetPhaseWaitingForApproval &&
			fleet.MissingApprovals(p.fleet, candidate, s.Name) == 0 && fleet.HasPassedBefore(p.status, candidate, s.Name) && p.changedChart(candidate) == "" {
			return candidate
		}
	}
	if offered := fleet.Offered(p.status, s.Name); offered != nil && offered.Number > floor {
		return offered
	}
	return nil
}

// startNext starts the next candidate if it may, and reports whether it did. A candidate that is being tested is not replaced,
// because in a busy repository no candidate would ever pass. The exception is a next candidate that a user has promoted or approved.
func (p *planner) startNext(s *stage) bool {
	next := p.next(s)
	for i := range p.status.Candidates {
		if other := &p.status.Candidates[i]; other != next && fleet.PhaseIn(other, s.Name) == core.FleetPhaseWaitingForApproval {
			fleet.Finish(fleet.Record(other, s.Name), core.FleetPhaseSuperseded, "", p.now)
		}
	}
	if next == nil || fleet.PhaseIn(next, s.Name) == core.FleetPhaseRejected || p.changedChart(next) != "" {
		return false
	}
	if fleet.PhaseIn(next, s.Name) != core.FleetPhaseWaitingForApproval {
		if fleet.IsTesting(s.FleetStageStatus) {
			return false
		}
		next.Stages = slices.DeleteFunc(next.Stages, func(record core.FleetCandidateStage) bool { return record.Name == s.Name })
		next.Stages = append(next.Stages, core.FleetCandidateStage{Name: s.Name, Phase: core.FleetPhaseWaitingForApproval})
	}
	if fleet.MissingApprovals(p.fleet, next, s.Name) > 0 {
		return false
	}
	switch replaced := fleet.Record(fleet.Candidate(p.status, s.Candidate), s.Name); s.Phase {
	case core.FleetPhaseHalted:
		fleet.Finish(replaced, core.FleetPhaseHalted, replaced.Message, p.now)
	case core.FleetPhaseEmpty, core.FleetPhaseProgressing, core.FleetPhaseSoaking:
		fleet.Finish(replaced, core.FleetPhaseSuperseded, "", p.now)
	}
	record := fleet.Record(next, s.Name)
	record.Phase, record.StartedAt = core.FleetPhaseProgressing, new(p.now)
	*s.FleetStageStatus = core.FleetStageStatus{Name: s.Name, Phase: core.FleetPhaseProgressing, Candidate: next.Number}
	return true
}

// updateMembers gives the stage's candidate to as many members as maxParallel allows, and repairs the others.
func (p *planner) updateMembers(s *stage) {
	free := max(s.scaled(s.spec.MaxParallel, len(s.members)), 1)
	var notReady, ready []*member
	for _, m := range s.members {
		// A blocked member may be in the middle of its sync. A rollback does not wait for that.
		mayBeSyncing := m.State == core.FleetMemberBlocked && s.Phase != core.FleetPhaseRolledBack && !slices.Contains(s.SkippedClusters, m.Cluster)
		if m.Candidate == s.Candidate && (m.State == core.FleetMemberProgressing || mayBeSyncing) {
			free--
		}
		if m.readySince().IsZero() {
			notReady = append(notReady, m)
		} else {
			ready = append(ready, m)
		}
	}
	mayRetry := s.retriableClusters()
	// The members that are not Ready go first, because an update cannot take much from them, and may be their fix.
	for _, m := range slices.Concat(notReady, ready) {
		switch {
		case m.desired == nil:
			p.repair(m)
		case s.Phase == core.FleetPhaseHalted && m.release == nil && !mayRetry.Has(m.Cluster):
			p.writeCandidate(m, fleet.Previous(p.status, s.FleetStageStatus))
		case m.Candidate > s.Candidate && m.State != core.FleetMemberPending && m.Reason != core.ReasonInvalidMember:
			// The member deploys nothing while it is blocked, so it needs no slot to be rolled back.
			p.write(m, m.desired)
		case (s.Phase != core.FleetPhaseHalted || mayRetry.Has(m.Cluster)) && free > 0:
			if p.write(m, m.desired) {
				free--
			}
		default:
			p.repair(m)
		}
	}
}

// retriableClusters returns the failed Clusters if none of them has the candidate, for example because they were unreachable.
// They get the candidate although the stage is halted, because only their passing can lift the halt.
func (s *stage) retriableClusters() sets.Set[string] {
	failed, without := sets.New(s.FailedClusters...), sets.New[string]()
	for _, m := range s.members {
		if failed.Has(m.Cluster) && m.Candidate < s.Candidate {
			without.Insert(m.Cluster)
		}
	}
	if without.Len() < failed.Len() {
		return nil
	}
	return failed
}

// repair undoes what others have changed in a member, and updates the label of its stage. It does not change the candidate.
func (p *planner) repair(m *member) {
	if m.Candidate == 0 || m.release.DeletionTimestamp != nil {
		return
	}
	if !m.matches && p.writeCandidate(m, fleet.Candidate(p.status, m.Candidate)) {
		return
	}
	if m.release.Labels[core.LabelFleetStage] != m.Stage && p.mayWrite(m, m.Candidate) {
		moved := m.release.DeepCopy()
		moved.Labels[core.LabelFleetStage], moved.Status = m.Stage, core.ReleaseStatus{}
		p.decision.Write = append(p.decision.Write, moved)
	}
}

// writeCandidate writes a candidate that may not be the stage's, unless the member already matches it. It reports whether it did.
func (p *planner) writeCandidate(m *member, candidate *core.FleetCandidate) bool {
	if candidate == nil || m.release == nil && p.changedChart(candidate) != "" {
		return false
	}
	desired, err := p.Desired(candidate, m.cluster)
	if err != nil || m.release != nil && (fleet.Matches(m.release, desired) || fleet.ConflictingHook(m.release, desired) != "") {
		return false
	}
	return p.write(m, desired)
}

func (p *planner) write(m *member, desired *core.Release) bool {
	if !p.mayWrite(m, fleet.CandidateOf(p.fleet, desired)) {
		return false
	}
	p.decision.Write = append(p.decision.Write, fleet.Merge(m.release, desired, m.Stage))
	return true
}

func (p *planner) mayWrite(m *member, candidate int64) bool {
	rejection := p.Rejections[m.Release]
	return rejection.Candidate != candidate || p.hasPassed(rejection.RetryAt)
}

func describeMembers(members []*member, state core.FleetMemberState) string {
	var all []string
	for _, m := range members {
		if m.State == state {
			all = append(all, fmt.Sprintf("%s: %s", m.Cluster, text.TruncateTo(m.Message, fleet.MaxMessage/2)))
		}
	}
	return text.List(all)
}
