package fleetplan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// degradedTimeout is how long a member may take to recover from Degraded. Without it, a container that restarts once, or an object
// that is about to be repaired, would roll a stage back.
const degradedTimeout = time.Minute

// member is one Cluster of the Fleet, or one orphaned Release.
type member struct {
	// FleetMember is the member's next entry in the status, and stored is its last one.
	core.FleetMember
	stored core.FleetMember

	cluster *core.Cluster
	// release is nil if there is none, or if isTaken is true because the name belongs to a Release that is not the Fleet's.
	release *core.Release
	isTaken bool

	// desired is set if the member should be given its stage's candidate.
	desired *core.Release
	// matches is true if the Release is known to be as its stage's candidate describes it.
	matches bool
}

// findMembers assigns each selected Cluster to a stage, and finds the orphans. It returns a problem if the Fleet must not act.
func (p *planner) findMembers() *readiness {
	selector, err := fleet.NewSelector(p.fleet)
	if err != nil {
		return &readiness{core.ReasonUnassignedCluster, err.Error(), true}
	}
	stored, releases := map[string]core.FleetMember{}, map[string]*core.Release{}
	for _, entry := range p.status.Members {
		stored[entry.Release] = entry
	}
	for _, release := range p.Releases {
		releases[release.Name] = release
	}
	for _, cluster := range p.Clusters {
		if !selector.Selects(cluster) {
			continue
		}
		name := fleet.MemberName(p.fleet.Name, cluster.Name)
		m := &member{FleetMember: core.FleetMember{Cluster: cluster.Name, Release: name}, stored: stored[name], cluster: cluster, release: releases[name]}
		if m.release != nil && (!fleet.MayAdopt(p.fleet, m.release) || m.release.Spec.ClusterRef.Name != cluster.Name) {
			m.release, m.isTaken = nil, true
		}
		m.Candidate = fleet.CandidateOf(p.fleet, m.release)
		p.members = append(p.members, m)
		delete(releases, name)
	}
	if len(p.members) > fleet.MaxClusters {
		return &readiness{core.ReasonTooManyClusters, fmt.Sprintf(
			"spec.clusterSelector selects %d Clusters, but the limit is %d; split the Fleet", len(p.members), fleet.MaxClusters), true}
	}
	for name, release := range releases {
		if fleet.Owns(p.fleet, release) {
			p.orphans = append(p.orphans, &member{FleetMember: p.entryOf(release), stored: stored[name], release: release})
		}
	}
	byCluster := func(a, b *member) int { return cmp.Compare(a.Cluster, b.Cluster) }
	slices.SortFunc(p.members, byCluster)
	slices.SortFunc(p.orphans, byCluster)
	for _, m := range p.members {
		p.assign(m, selector.StageOf(m.cluster))
	}
	return nil
}

func (p *planner) entryOf(release *core.Release) core.FleetMember {
	return core.FleetMember{
		Cluster: release.Spec.ClusterRef.Name, Release: release.Name, Stage: release.Labels[core.LabelFleetStage], Candidate: fleet.CandidateOf(p.fleet, release),
	}
}

// assign puts a member in the stage that selects it. A move to an earlier stage waits for an approval. Otherwise anyone who may
// label a Cluster could send untested candidates to production.
func (p *planner) assign(m *member, index int) {
	if index < 0 {
		m.State, m.Message = core.FleetMemberUnassigned, "no stage selects the Cluster; change its labels, or add a last stage with \"clusterSelector: {}\""
		return
	}
	if m.release != nil {
		if current := fleet.StageIndex(p.fleet, m.release.Labels[core.LabelFleetStage]); current > index {
			m.MoveTo, m.UID, m.Approval = p.stages[index].Name, m.release.UID, core.FleetApprovalGranted
			if m.stored.Approval != core.FleetApprovalGranted || m.stored.UID != m.UID || m.stored.MoveTo != m.MoveTo {
				m.Approval, index = core.FleetApprovalRequired, current
			}
		}
	}
	m.Stage = p.stages[index].Name
	p.stages[index].members = append(p.stages[index].members, m)
}

// assessment is the state of a member before timeouts are applied.
type assessment struct {
	state           core.FleetMemberState
	reason, message string
	// timeout is how long the state may last. 0 means no limit.
	timeout time.Duration
}

func (p *planner) blocked(reason, message string) assessment {
	return assessment{core.FleetMemberBlocked, reason, message, fleet.MemberTimeout(p.fleet)}
}

// assess sets the state of each member of a stage, with regard to the stage's candidate.
func (p *planner) assess(s *stage) {
	stored := fleet.StageStatus(&p.Fleet.Status, s.Name)
	s.Members, s.Passed, s.Failed = int32(len(s.members)), 0, 0
	for _, m := range s.members {
		m.desired, m.matches, m.Since = nil, false, nil
		found := p.assessMember(s, m)
		m.State, m.Reason, m.Message = found.state, found.reason, found.message
		if found.timeout > 0 && s.Candidate != 0 && !p.fleet.Spec.Suspend {
			isSameWait := stored != nil && stored.Candidate == s.Candidate && m.stored.Stage == s.Name && m.stored.Candidate == m.Candidate && m.stored.State != core.FleetMemberOrphaned
			if m.Since = p.nextSecond(); isSameWait && m.stored.Since != nil {
				m.Since = m.stored.Since
			}
			if p.hasPassed(m.Since.Add(found.timeout)) {
				m.State, m.Message = core.FleetMemberFailed, fmt.Sprintf("timed out after %s: %s", found.timeout, found.message)
			}
		}
		switch m.State {
		case core.FleetMemberPassed:
			s.Passed++
		case core.FleetMemberFailed:
			s.Failed++
		}
	}
}

func (p *planner) assessMember(s *stage, m *member) assessment {
	switch {
	case m.isTaken:
		return p.blocked(core.ReasonConflict, fmt.Sprintf("Release %s is not a member of this Fleet; delete it, or hand it over with the label %s=%s", m.Release, core.LabelFleet, p.fleet.Name))
	case m.release != nil && m.release.DeletionTimestamp != nil:
		return p.blocked(core.ReasonDeleting, "the Release is being deleted, and is created again afterwards")
	case s.Candidate == 0:
		return assessment{state: core.FleetMemberPending}
	case m.Candidate > max(s.Candidate, s.RolledBackThrough):
		return assessment{state: core.FleetMemberAhead, message: fmt.Sprintf("the member keeps candidate %d, which is newer than its stage's", m.Candidate)}
	}
	candidate := fleet.Candidate(p.status, s.Candidate)
	desired, err := p.Desired(candidate, m.cluster)
	if err != nil {
		return p.blocked(core.ReasonInvalidMember, err.Error())
	}
	if m.release != nil {
		if hook := fleet.ConflictingHook(m.release, desired); hook != "" {
			return p.blocked(core.ReasonConflict, fmt.Sprintf("the template would overwrite the hook %s, which someone has added to the Release; rename or remove one of them", hook))
		}
		m.matches = m.Candidate == s.Candidate && fleet.Matches(m.release, desired)
	}
	obstacle, isBlocked := p.obstacle(m)
	if m.Candidate != s.Candidate {
		if changed := p.changedChart(candidate); changed != "" {
			return p.blocked(core.ReasonChartChanged, changed)
		}
		// A blocked member is not updated, because it would deploy the candidate at a time that the Fleet has not chosen. But it
		// must not keep a candidate that was rolled back, or the old one that a restore has given it.
		if !isBlocked || m.Candidate > s.Candidate || m.release != nil && protocol.Restored(m.release) {
			m.desired = desired
		}
	}
	switch rejection := p.Rejections[m.Release]; {
	case isBlocked:
		return obstacle
	case !m.matches && rejection.Candidate == s.Candidate:
		return p.blocked(core.ReasonInvalidMember, rejection.Message)
	case m.Candidate != s.Candidate:
		return assessment{state: core.FleetMemberPending}
	case !m.matches:
		return assessment{core.FleetMemberProgressing, "", "the Release differs from the template", fleet.MemberTimeout(p.fleet)}
	}
	return p.assessRelease(s, m)
}

// obstacle reports whether a member cannot deploy a candidate now.
func (p *planner) obstacle(m *member) (assessment, bool) {
	switch ready := meta.FindStatusCondition(m.cluster.Status.Conditions, core.ConditionReady); {
	case m.release != nil && protocol.Restored(m.release):
		return assessment{state: core.FleetMemberBlocked, reason: core.ReasonSuspended,
			message: "the Release was restored from a snapshot; when it has the right candidate, run: " + protocol.Command(m.release, "resume")}, true
	case m.release != nil && m.release.Spec.Suspend:
		return p.blocked(core.ReasonSuspended, "the Release is suspended; run: "+protocol.Command(m.release, "resume")), true
	case m.release != nil && m.release.Pin != nil:
		return p.blocked(core.ReasonPinned, "the Release is pinned; run: "+protocol.Command(m.release, "unpin")), true
	case ready != nil && ready.Status == metav1.ConditionFalse:
		return p.blocked(core.ReasonUnreachable, "the Cluster is not Ready: "+ready.Message), true
	}
	return assessment{}, false
}

// assessRelease reads the status of a Release that has its stage's candidate. The API server raises the generation of a member for
// each new candidate, so a condition of the current generation is about that candidate.
func (p *planner) assessRelease(s *stage, m *member) assessment {
	release, timeout := m.release, fleet.MemberTimeout(p.fleet)
	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	if ready == nil || ready.ObservedGeneration != release.Generation {
		return assessment{state: core.FleetMemberProgressing, timeout: timeout}
	}
	if stalled := meta.FindStatusCondition(release.Status.Conditions, core.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return assessment{state: core.FleetMemberFailed, reason: stalled.Reason, message: stalled.Message}
	}
	if ready.Status == metav1.ConditionTrue {
		return p.assessReady(s, m)
	}
	waiting := assessment{core.FleetMemberProgressing, "", ready.Message, timeout}
	switch ready.Reason {
	case core.ReasonWaitingForApproval, core.ReasonOutsideWindow, core.ReasonWaitingForDependency:
		waiting.reason, waiting.timeout = ready.Reason, 0
	case core.ReasonDegraded:
		waiting.reason, waiting.timeout = ready.Reason, min(timeout, degradedTimeout)
	case core.ReasonProgressing, core.ReasonWaitingForHook, core.ReasonWaitingForWave:
		if len(protocol.Unfinished(release)) > 0 {
			waiting.timeout = 0
		}
	default:
		return p.blocked(ready.Reason, ready.Message)
	}
	return waiting
}

// assessReady rules out the ways in which a Release can be Ready without having run its own spec in full.
func (p *planner) assessReady(s *stage, m *member) assessment {
	release := m.release
	sync, render := protocol.CurrentSync(release), release.Status.Render
	switch {
	case render == nil || render.Origin == "" || render.RenderRef != sync.RenderRef || protocol.PendingSyncRequest(release) != nil:
		return assessment{core.FleetMemberProgressing, "", "a requested sync has not finished", fleet.MemberTimeout(p.fleet)}
	case sync.Kind != core.SyncRollback || fleet.PhaseIn(fleet.Candidate(p.status, s.Candidate), s.Name) == core.FleetPhasePassed:
	case sync.RollbackCause == "":
		return p.blocked(core.ReasonPinned, fmt.Sprintf("sync %d was started by a pin, so it may not have run the candidate's hooks; run: %s", sync.Number, protocol.Command(release, "sync")))
	case p.hasOtherHooksThanBefore(s, m):
		// With the same hooks, the render has passed them before. That is the case if the commit that failed has been reverted.
		return p.blocked(core.ReasonRolledBack, fmt.Sprintf("sync %d was an automatic rollback, so it has not run the candidate's hooks; run: %s", sync.Number, protocol.Command(release, "sync")))
	}
	if failed := protocol.Summarize(release).Failed; len(failed) > 0 {
		return assessment{state: core.FleetMemberPassed, message: "only a hook with \"onFailure: Fail\" fails the member: " + protocol.DescribeRuns(failed...)}
	}
	return assessment{state: core.FleetMemberPassed}
}

// hasOtherHooksThanBefore reports whether the hooks of the stage's candidate differ from those of the last candidate that passed.
func (p *planner) hasOtherHooksThanBefore(s *stage, m *member) bool {
	hooksOf := func(candidate *core.FleetCandidate) core.ReleaseLifecycle {
		if candidate != nil {
			if desired, err := p.Desired(candidate, m.cluster); err == nil {
				return desired.Lifecycle
			}
		}
		return core.ReleaseLifecycle{}
	}
	return !equality.Semantic.DeepEqual(hooksOf(fleet.Candidate(p.status, s.Candidate)), hooksOf(fleet.Previous(p.status, s.FleetStageStatus)))
}

// readySince returns the time at which a member became Ready, or the zero time if it is not Ready.
func (m *member) readySince() time.Time {
	if m.release != nil {
		if ready := meta.FindStatusCondition(m.release.Status.Conditions, core.ConditionReady); ready != nil && ready.Status == metav1.ConditionTrue {
			return ready.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
