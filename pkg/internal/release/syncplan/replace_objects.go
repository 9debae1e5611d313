package syncplan

import (
	"slices"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// Obstacle is a live object that has to be deleted before a new object of the same name can be created: the Sync hook of an
// earlier sync, or an object that is recreated to change an immutable field.
type Obstacle struct {
	core.ObjectDeletion
	// Terminating is true if the object is already being deleted.
	Terminating bool
}

// replacement is an Apply or Repair step whose outcome is set aside while its obstacles are deleted.
type replacement struct {
	step    Step
	outcome Outcome
	// toDelete are the obstacles that no Delete step has been made for yet.
	toDelete []core.ObjectDeletion
}

// deleteObstacles deletes the obstacles that the previous step has met, before the step's task sees the outcome.
// The task then gets the outcome with the failures of those deletions added. A later reconcile applies the objects again.
func (p *planner) deleteObstacles() Step {
	switch {
	case p.replacing.step.Verb != None:
		p.recordDeletions()
		p.replacing.outcome.Failures = slices.Concat(p.Outcome.Failures, p.replacing.outcome.Failures)
	case p.last.Verb == Apply || p.last.Verb == Repair:
		p.replacing = replacement{step: p.last, outcome: p.Outcome}
		for _, failure := range p.Outcome.Failures {
			if failure.Obstacle != nil && !failure.Obstacle.Terminating {
				p.replacing.toDelete = append(p.replacing.toDelete, failure.Obstacle.ObjectDeletion)
			}
		}
	default:
		return done
	}
	if len(p.replacing.toDelete) == 0 {
		p.last, p.Outcome, p.replacing = p.replacing.step, p.replacing.outcome, replacement{}
		return done
	}
	step := p.deleteStep(p.replacing.toDelete)
	p.replacing.toDelete = p.replacing.toDelete[len(step.Deletions):]
	return step
}
