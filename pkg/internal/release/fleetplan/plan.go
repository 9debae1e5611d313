// Package fleetplan decides how the rollout of a Fleet goes on. It does no I/O: Plan returns the next status and the Releases to
// write or delete, and the controller in package rollout carries that out.
//
// The status records which candidate each stage has, and each Release records which candidate it has been given. Everything else
// is derived from those two again in each reconcile, so a crash between any two writes loses nothing.
package fleetplan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// maxMessages is the number of members that have a message in the status.
	maxMessages = 50
	// minStoreInterval and storeIntervalPerMember limit how often the status is written only to report the members' progress.
	minStoreInterval       = time.Second
	storeIntervalPerMember = 25 * time.Millisecond
)

// Input is what the controller has observed. Plan does not modify it.
type Input struct {
	Now   time.Time
	Fleet *core.Fleet
	// Clusters and Releases are all of those in the Fleet's namespace. They may be out of date, but no Release may be older than
	// the controller's own last write of it. Otherwise a member that is updating would not count toward maxParallel.
	Clusters []*core.Cluster
	Releases []*core.Release
	// Fresh is true if Clusters and Releases have just been read from the API server.
	Fresh bool
	// Sources are the revisions of the current template's sources. It is nil while a poll is pending, or if SourceErr is set.
	Sources   []core.FleetSource
	SourceErr error
	// ChartDigests contains the digest that a HelmRegistry now has for a candidate's source, if that is known.
	ChartDigests map[core.FleetSource]string
	// Desired returns the result of fleet.Desired for one of the Fleet's candidates, or for one that Plan makes of the current template.
	Desired func(*core.FleetCandidate, *core.Cluster) (*core.Release, error)
	// Rejections contains the last write of each Release that has failed in a way that an immediate retry would not fix.
	Rejections map[string]Rejection
	// StoredAt is the time when the controller last wrote the status.
	StoredAt time.Time
	// WatchingSince is the time when the running controller first reconciled the Fleet.
	WatchingSince time.Time
}

// Rejection is a write of a member that did not work.
type Rejection struct {
	Candidate int64
	Message   string
	RetryAt   time.Time
}

// Decision is what the controller does next. It stores the status first if Store is true, and otherwise confirms that the Fleet
// has not changed. Only then does it write or delete anything.
type Decision struct {
	// NeedsFreshInput means that the decision could not be undone, so Plan must be called again with a Fresh input. All other fields
	// are empty then.
	NeedsFreshInput bool

	Status core.FleetStatus
	Store  bool
	// Write contains the Releases to update, and those to create, which have no resourceVersion.
	Write           []*core.Release
	Delete          []*core.Release
	RemoveFinalizer bool
	// RequeueAt is the zero time if only an event can change the decision.
	RequeueAt time.Time
}

type planner struct {
	Input
	// fleet is a shallow copy of the input's Fleet that has the next status, and status points to that.
	fleet  *core.Fleet
	status *core.FleetStatus
	// now is Now with the precision of a stored time.
	now metav1.Time

	stages []*stage
	// members are the members of the selected Clusters.
	members, orphans []*member
	decision         Decision
	isIrreversible   bool
}

// Plan is a pure function that decides what happens next to a Fleet.
func Plan(input Input) Decision {
	next := *input.Fleet
	next.Status = *input.Fleet.Status.DeepCopy()
	p := &planner{Input: input, fleet: &next, status: &next.Status, now: metav1.NewTime(input.Now.Truncate(time.Second))}
	p.status.ObservedGeneration = next.Generation
	if next.DeletionTimestamp != nil {
		p.planDeletion()
	} else {
		p.planRollout()
	}
	if p.isIrreversible && !input.Fresh {
		return Decision{NeedsFreshInput: true}
	}
	p.decision.Status = *p.status
	p.decideStore()
	return p.decision
}

func (p *planner) planRollout() {
	p.alignStages()
	fleet.HandleRequests(p.fleet)
	p.reportSources()
	if problem := p.findMembers(); problem != nil {
		p.setReady(*problem)
		return
	}
	p.addCandidate()
	for _, s := range p.stages {
		p.planStage(s)
	}
	p.planOrphans()
	p.listMembers()
	p.trimCandidates()
	// The messages come last, because the commands that they suggest are checked against the finished status.
	for _, s := range p.stages {
		s.Message = text.Truncate(p.describeStage(s))
	}
	p.setReady(p.readiness())
}

// alignStages gives the status one entry for each stage of the spec. A stage is identified by its name. What has happened in a
// removed stage is forgotten, so that it does not count for a later stage with the same name.
func (p *planner) alignStages() {
	var aligned []core.FleetStageStatus
	for _, spec := range fleet.Stages(p.fleet) {
		status := fleet.StageStatus(p.status, spec.Name)
		if status == nil || status.Candidate != 0 && fleet.Record(fleet.Candidate(p.status, status.Candidate), spec.Name) == nil {
			status = &core.FleetStageStatus{Name: spec.Name, Phase: core.FleetPhasePending}
		}
		aligned = append(aligned, *status)
	}
	p.status.Stages = aligned
	for i, spec := range fleet.Stages(p.fleet) {
		p.stages = append(p.stages, &stage{spec: spec, FleetStageStatus: &p.status.Stages[i]})
	}
	for i := range p.status.Candidates {
		records := &p.status.Candidates[i].Stages
		*records = slices.DeleteFunc(*records, func(record core.FleetCandidateStage) bool { return fleet.StageIndex(p.fleet, record.Name) < 0 })
	}
}

func (p *planner) listMembers() {
	p.status.Members = nil
	var messages int
	for _, m := range slices.Concat(p.members, p.orphans) {
		p.status.Members = append(p.status.Members, m.FleetMember)
	}
	// The members that need attention get their messages first.
	for _, needsAttention := range []bool{true, false} {
		for i := range p.status.Members {
			entry := &p.status.Members[i]
			if entry.Message == "" || needsAttention != (entry.State == core.FleetMemberFailed || entry.State == core.FleetMemberBlocked) {
				continue
			}
			if entry.Message, messages = text.TruncateTo(entry.Message, fleet.MaxMessage), messages+1; messages > maxMessages {
				entry.Message = ""
			}
		}
	}
	p.status.MemberChanges = digestOfChanges(p.status.Members)
}

// decideStore stores a change of state at once, and delays a change that only reports progress.
func (p *planner) decideStore() {
	stored := &p.Fleet.Status
	if equality.Semantic.DeepEqual(p.status, stored) {
		return
	}
	due := p.StoredAt.Add(max(minStoreInterval, time.Duration(len(p.status.Members))*storeIntervalPerMember))
	p.decision.Store = len(p.decision.Delete) > 0 || p.hasPassed(due) || !equality.Semantic.DeepEqual(withoutProgress(*p.status), withoutProgress(*stored))
}

func withoutProgress(status core.FleetStatus) core.FleetStatus {
	status.Members, status.Stages, status.Conditions = nil, slices.Clone(status.Stages), slices.Clone(status.Conditions)
	for i := range status.Stages {
		status.Stages[i].Message, status.Stages[i].Members, status.Stages[i].Passed = "", 0, 0
	}
	for i := range status.Conditions {
		status.Conditions[i].Message = ""
	}
	return status
}

// hasPassed reports whether a time has been reached. If it has not, the Fleet is reconciled again at that time.
func (p *planner) hasPassed(deadline time.Time) bool {
	if !p.Now.Before(deadline) {
		return true
	}
	if p.decision.RequeueAt.IsZero() || deadline.Before(p.decision.RequeueAt) {
		p.decision.RequeueAt = deadline
	}
	return false
}

// nextSecond returns the earliest time that can be stored and is not before Now. A timer that starts from it never ends early.
func (p *planner) nextSecond() *metav1.Time {
	return new(metav1.NewTime(p.Now.Add(time.Second - 1).Truncate(time.Second)))
}
