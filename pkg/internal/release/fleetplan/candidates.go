package fleetplan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// historyLength is how many candidates that have reached a stage are kept, whether or not a stage needs them.
const historyLength = 10

// addCandidate makes a candidate if the template or the revision of a source differs from the newest candidate's.
func (p *planner) addCandidate() {
	latest, generation := fleet.Latest(p.status), fleet.TemplateGeneration(p.fleet)
	if p.Sources == nil || p.fleet.Spec.Suspend || latest != nil && latest.TemplateGeneration == generation && slices.Equal(latest.Sources, p.Sources) {
		return
	}
	candidate := core.FleetCandidate{
		Number: 1, CreatedAt: p.now, TemplateGeneration: generation, FleetRevision: fleet.RevisionName(p.fleet), Sources: slices.Clone(p.Sources),
	}
	if latest != nil {
		candidate.Number = latest.Number + 1
	}
	for _, edit := range p.status.TemplateEdits {
		candidate.Authors = append(candidate.Authors, edit.User)
	}
	p.status.Candidates = append(p.status.Candidates, candidate)
}

// changedChart says which chart of a candidate has been pushed again with other content. It returns "" if none has. A chart
// repository serves only the new content, so the candidate can no longer be delivered.
func (p *planner) changedChart(candidate *core.FleetCandidate) string {
	for _, source := range candidate.Sources {
		if digest, known := p.ChartDigests[source]; known && digest != source.Digest {
			return fmt.Sprintf("version %s of chart %q in HelmRegistry %q has changed since candidate %d was made; publish the change as a new version",
				source.Revision, source.Artifact, source.Name, candidate.Number)
		}
	}
	return ""
}

// isWaitingForIndex reports whether changedChart cannot answer for a stage yet, because the first poll after a restart is pending.
func (p *planner) isWaitingForIndex(s *stage) bool {
	isUnknown := func(source core.FleetSource) bool {
		_, known := p.ChartDigests[source]
		return source.Kind == fleet.HelmRegistry && source.Digest != "" && !known
	}
	return p.Sources == nil && p.SourceErr == nil &&
		slices.ContainsFunc([]*core.FleetCandidate{fleet.Candidate(p.status, s.Candidate), p.next(s)}, func(candidate *core.FleetCandidate) bool {
			return candidate != nil && slices.ContainsFunc(candidate.Sources, isUnknown)
		})
}

// trimCandidates removes the candidates that are neither needed nor recent, and the template edits that are no longer new.
func (p *planner) trimCandidates() {
	keep := sets.New[int64]()
	keepIfAny := func(candidates ...*core.FleetCandidate) {
		for _, candidate := range candidates {
			if candidate != nil {
				keep.Insert(candidate.Number)
			}
		}
	}
	keepIfAny(fleet.Latest(p.status))
	for _, s := range p.stages {
		keep.Insert(s.Candidate, s.NextCandidate)
		keepIfAny(fleet.Previous(p.status, s.FleetStageStatus), fleet.Offered(p.status, s.Name))
	}
	var recent int
	for _, candidate := range slices.Backward(p.status.Candidates) {
		if len(candidate.Stages) > 0 && recent < historyLength {
			recent++
			keep.Insert(candidate.Number)
		}
	}
	p.status.Candidates = slices.DeleteFunc(p.status.Candidates, func(candidate core.FleetCandidate) bool { return !keep.Has(candidate.Number) })

	last := p.stages[len(p.stages)-1]
	if candidate := fleet.Candidate(p.status, last.Candidate); fleet.PhaseIn(candidate, last.Name) == core.FleetPhasePassed {
		current := fleet.TemplateGeneration(p.fleet)
		p.status.TemplateEdits = slices.DeleteFunc(p.status.TemplateEdits, func(edit core.FleetTemplateEdit) bool {
			return edit.Generation <= candidate.TemplateGeneration && edit.Generation != current
		})
	}
}
