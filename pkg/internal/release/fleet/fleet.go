// Package fleet interprets a Fleet: its stages, its candidates, its members' Releases and the requests of users. It does no I/O.
// The API server, the controller and the kubectl plugin all use it, so they read a Fleet in the same way.
package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These limits keep a Fleet and its status below etcd's limit for one object.
const (
	MaxClusters = 1000
	MaxStages   = 10
	MaxSources  = 20
	MaxSize     = 512 << 10
	// MaxMessage is the length of the messages of which a status can have many.
	MaxMessage = 300
)

// DefaultStage is the name of the only stage of a Fleet that lists none.
const DefaultStage = "all"

// Stages returns the stages of a Fleet. There is always at least one.
func Stages(fleet *core.Fleet) []core.FleetStage {
	if len(fleet.Spec.Rollout.Stages) == 0 {
		return []core.FleetStage{{Name: DefaultStage, ClusterSelector: &metav1.LabelSelector{}}}
	}
	return fleet.Spec.Rollout.Stages
}

// StageIndex returns the position of a stage in Stages, or -1.
func StageIndex(fleet *core.Fleet, name string) int {
	return slices.IndexFunc(Stages(fleet), func(stage core.FleetStage) bool { return stage.Name == name })
}

// ApprovalOf returns the approval of a stage, or nil if the stage has none or does not exist.
func ApprovalOf(fleet *core.Fleet, stage string) *core.ApprovalSpec {
	if i := StageIndex(fleet, stage); i >= 0 {
		return Stages(fleet)[i].Approval
	}
	return nil
}

// MemberTimeout returns how long a member may be blocked or unhealthy before it counts as failed.
func MemberTimeout(fleet *core.Fleet) time.Duration {
	return ptr.Deref(fleet.Spec.Rollout.MemberTimeout, metav1.Duration{Duration: 10 * time.Minute}).Duration
}

// Selector says which Clusters a Fleet selects, and for which stage.
type Selector struct {
	fleet  labels.Selector
	stages []labels.Selector
}

// NewSelector compiles the selectors of a Fleet.
func NewSelector(fleet *core.Fleet) (selector Selector, err error) {
	if selector.fleet, err = metav1.LabelSelectorAsSelector(fleet.Spec.ClusterSelector); err != nil {
		return Selector{}, fmt.Errorf("spec.clusterSelector: %w", err)
	}
	for _, stage := range Stages(fleet) {
		ofStage, err := metav1.LabelSelectorAsSelector(stage.ClusterSelector)
		if err != nil {
			return Selector{}, fmt.Errorf("the clusterSelector of stage %q: %w", stage.Name, err)
		}
		selector.stages = append(selector.stages, ofStage)
	}
	return selector, nil
}

// Selects reports whether the Fleet selects a Cluster. A Cluster that is being deleted is not selected, because its deletion
// waits for its Releases, and would never finish if the Fleet kept creating one.
func (s Selector) Selects(cluster *core.Cluster) bool {
	return cluster.DeletionTimestamp == nil && s.fleet.Matches(labels.Set(cluster.Labels))
}

// StageOf returns the index of the first stage that selects a Cluster, or -1.
func (s Selector) StageOf(cluster *core.Cluster) int {
	return slices.IndexFunc(s.stages, func(stage labels.Selector) bool { return stage.Matches(labels.Set(cluster.Labels)) })
}

// TemplateGeneration returns the generation of the Fleet that introduced its current template.
func TemplateGeneration(fleet *core.Fleet) int64 {
	if edits := fleet.Status.TemplateEdits; len(edits) > 0 {
		return edits[len(edits)-1].Generation
	}
	return fleet.Generation
}

// RevisionName returns the name of the FleetRevision for the Fleet's current template.
func RevisionName(fleet *core.Fleet) string {
	return naming.Name(fleet.Name, naming.Hash(fleet.UID, TemplateGeneration(fleet)))
}

// IsRestored reports whether a Fleet was restored from a snapshot, and has not been resumed yet.
func IsRestored(fleet *core.Fleet) bool {
	return fleet.Spec.Suspend && fleet.Annotations[core.AnnotationRestored] != ""
}

// StageStatus returns the status of a stage, or nil. The result points into the status.
func StageStatus(status *core.FleetStatus, name string) *core.FleetStageStatus {
	return find(status.Stages, func(stage *core.FleetStageStatus) bool { return stage.Name == name })
}

// IsTesting reports whether a stage's candidate is still on its way, so that a newer one waits for it.
func IsTesting(stage *core.FleetStageStatus) bool {
	return stage.Phase == core.FleetPhaseProgressing || stage.Phase == core.FleetPhaseSoaking
}

// IsInStage reports whether a member gets the candidates of a stage. A member that is leaving the Fleet only names its last stage.
func IsInStage(member core.FleetMember) bool {
	return member.Stage != "" && member.State != core.FleetMemberOrphaned && member.State != core.FleetMemberRemoving
}

// Candidate returns the candidate with a number, or nil if it is not stored. The result points into the status.
func Candidate(status *core.FleetStatus, number int64) *core.FleetCandidate {
	return find(status.Candidates, func(candidate *core.FleetCandidate) bool { return candidate.Number == number })
}

// Latest returns the newest candidate, or nil if there is none yet.
func Latest(status *core.FleetStatus) *core.FleetCandidate {
	if len(status.Candidates) == 0 {
		return nil
	}
	return &status.Candidates[len(status.Candidates)-1]
}

// Record returns what has happened to a candidate in a stage. It returns nil if the candidate is nil or has not reached the stage.
func Record(candidate *core.FleetCandidate, stage string) *core.FleetCandidateStage {
	if candidate == nil {
		return nil
	}
	return find(candidate.Stages, func(record *core.FleetCandidateStage) bool { return record.Name == stage })
}

// PhaseIn returns the phase of a candidate in a stage, or "" if Record returns nil.
func PhaseIn(candidate *core.FleetCandidate, stage string) core.FleetPhase {
	return ptr.Deref(Record(candidate, stage), core.FleetCandidateStage{}).Phase
}

func find[T any](items []T, matches func(*T) bool) *T {
	for i := range items {
		if matches(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

// HasPassedBefore reports whether a candidate has passed every stage before the given one.
func HasPassedBefore(status *core.FleetStatus, candidate *core.FleetCandidate, stage string) bool {
	for _, earlier := range status.Stages {
		if earlier.Name == stage {
			return true
		}
		if PhaseIn(candidate, earlier.Name) != core.FleetPhasePassed {
			return false
		}
	}
	return false
}

// Offered returns the newest candidate that has passed every stage before the given one, or nil.
func Offered(status *core.FleetStatus, stage string) *core.FleetCandidate {
	return newest(status, func(candidate *core.FleetCandidate) bool { return HasPassedBefore(status, candidate, stage) })
}

// Previous returns the candidate that a rollback of the stage returns to by default, or nil if there is none.
func Previous(status *core.FleetStatus, stage *core.FleetStageStatus) *core.FleetCandidate {
	return newest(status, func(candidate *core.FleetCandidate) bool {
		return candidate.Number < stage.Candidate && PhaseIn(candidate, stage.Name) == core.FleetPhasePassed
	})
}

// AwaitingApproval returns the candidate that accepts an approval for the stage now, or nil.
func AwaitingApproval(fleet *core.Fleet, stage string) *core.FleetCandidate {
	return newest(&fleet.Status, func(candidate *core.FleetCandidate) bool {
		return PhaseIn(candidate, stage) == core.FleetPhaseWaitingForApproval && MissingApprovals(fleet, candidate, stage) > 0
	})
}

// MissingApprovals returns how many more users must approve a candidate for a stage.
func MissingApprovals(fleet *core.Fleet, candidate *core.FleetCandidate, stage string) int {
	approval := ApprovalOf(fleet, stage)
	if approval == nil {
		return 0
	}
	return max(int(ptr.Deref(approval.Count, 1))-len(ptr.Deref(Record(candidate, stage), core.FleetCandidateStage{}).ApprovedBy), 0)
}

func newest(status *core.FleetStatus, matches func(*core.FleetCandidate) bool) *core.FleetCandidate {
	for i := range slices.Backward(status.Candidates) {
		if matches(&status.Candidates[i]) {
			return &status.Candidates[i]
		}
	}
	return nil
}

// ActiveStage returns the first stage that the newest candidate has not passed, or nil if it has passed all of them.
func ActiveStage(status *core.FleetStatus) *core.FleetStageStatus {
	return find(status.Stages, func(stage *core.FleetStageStatus) bool {
		return PhaseIn(Latest(status), stage.Name) != core.FleetPhasePassed
	})
}

// Describe returns a text such as "candidate 4 (commit 4f2a9c1)".
func Describe(candidate *core.FleetCandidate) string {
	if len(candidate.Sources) == 0 {
		return fmt.Sprint("candidate ", candidate.Number)
	}
	return fmt.Sprintf("candidate %d (%s)", candidate.Number, text.DescribeRevision(candidate.Sources[0].Revision))
}

// Command returns a "kubectl convoy fleet" command, for a message that tells the user what to do next.
func Command(fleet *core.Fleet, verb string, args ...string) string {
	return strings.Join(slices.Concat([]string{"kubectl convoy fleet", verb, fleet.Name}, args, []string{"-n", fleet.Namespace}), " ")
}
