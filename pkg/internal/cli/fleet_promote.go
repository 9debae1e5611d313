package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// PromoteInFleet ends a soak, skips the failed members of a stage, or offers a rejected or rolled-back candidate again.
func (c *Client) PromoteInFleet(ctx context.Context, name string, options FleetRequestOptions) error {
	obj, stage, err := c.getStartedStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	if options.Candidate == 0 {
		if err := checkPromotionHasTarget(obj, stage); err != nil {
			return err
		}
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: stage.Name, Candidate: cmp.Or(options.Candidate, CandidateToPromote(obj, stage)), Reason: options.Reason}
	if err := checkFleetRequest(obj, spec); err != nil {
		return err
	}
	subject := describeCandidate(obj, spec.Candidate)
	c.printLine("This %s.", DescribePromotion(obj, stage, spec.Candidate))
	if outcome := DescribePromotionOutcome(obj, spec); outcome != "" {
		c.printLine("%s", outcome)
	}
	if options.DryRun {
		c.tryFleetRequest(ctx, obj, spec)
		c.printLine("fleet/%s: %s is not promoted (dry run)", name, subject)
		return nil
	}
	if _, _, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout); err != nil {
		return err
	}
	c.printLine("fleet/%s: %s is promoted in stage %s", name, subject, stage.Name)
	return nil
}

// CandidateToPromote returns the candidate that the stage's message is about.
func CandidateToPromote(obj *core.Fleet, stage *core.FleetStageStatus) int64 {
	offered, current := fleet.Offered(&obj.Status, stage.Name), fleet.PhaseIn(fleet.Candidate(&obj.Status, stage.Candidate), stage.Name)
	switch {
	case offered == nil || offered.Number <= stage.Candidate || current == core.FleetPhaseProgressing || current == core.FleetPhaseSoaking:
	case current == "" || current == core.FleetPhasePassed || fleet.PhaseIn(offered, stage.Name) == core.FleetPhaseRejected:
		return offered.Number
	}
	return stage.Candidate
}

// checkPromotionHasTarget explains the case in which a user names the stage that a candidate should reach, and not the stage that
// holds the candidate back.
func checkPromotionHasTarget(obj *core.Fleet, stage *core.FleetStageStatus) error {
	number, active := CandidateToPromote(obj, stage), fleet.ActiveStage(&obj.Status)
	if fleet.PhaseIn(fleet.Candidate(&obj.Status, number), stage.Name) != core.FleetPhasePassed || active == nil || fleet.StageIndex(obj, active.Name) >= fleet.StageIndex(obj, stage.Name) {
		return nil
	}
	return fmt.Errorf("there is nothing to promote in stage %q of fleet/%s: candidate %d has passed it, and %s has not passed stage %q; --stage names the stage that holds a candidate back",
		stage.Name, obj.Name, number, fleet.Describe(fleet.Latest(&obj.Status)), active.Name)
}

// DescribePromotionOutcome returns a sentence if a promotion makes the candidate pass the stage at once. Skipping the only failed
// member sounds harmless, but can send a candidate that has never worked to production.
func DescribePromotionOutcome(obj *core.Fleet, spec core.FleetRequestSpec) string {
	after := obj.DeepCopy()
	fleet.HandleRequests(after)
	after.Status.Requests = []core.FleetRequestStatus{{FleetRequestSpec: spec, ID: after.Status.LastHandledRequest + 1}}
	fleet.HandleRequests(after)
	if fleet.PhaseIn(fleet.Candidate(&after.Status, spec.Candidate), spec.Stage) != core.FleetPhasePassed {
		return ""
	}
	stage := fleet.StageStatus(&obj.Status, spec.Stage)
	outcome := fmt.Sprintf("Candidate %d passes stage %s at once, with %d of %d members Ready on it.", spec.Candidate, stage.Name, stage.Passed, stage.Members)
	switch later := fleet.Stages(obj)[fleet.StageIndex(obj, stage.Name)+1:]; {
	case len(later) == 0:
		return outcome
	case later[0].Approval != nil:
		return fmt.Sprintf("%s It then waits for an approval for stage %s.", outcome, later[0].Name)
	default:
		return fmt.Sprintf("%s It then goes to stage %s, which needs no approval.", outcome, later[0].Name)
	}
}

// DescribePromotion says what the promotion of a candidate does, as a phrase that follows "This".
func DescribePromotion(obj *core.Fleet, stage *core.FleetStageStatus, number int64) string {
	switch {
	case number != stage.Candidate && fleet.IsTesting(stage):
		return fmt.Sprintf("replaces %s with %s", describeCandidate(obj, stage.Candidate), describeCandidate(obj, number))
	case number != stage.Candidate:
		return "offers " + describeCandidate(obj, number) + " to the stage again"
	case stage.Phase == core.FleetPhaseSoaking:
		return "ends the soak"
	case stage.Phase == core.FleetPhaseEmpty:
		return "passes the stage, although no member has tested the candidate"
	}
	skipped := slices.Clone(stage.FailedClusters)
	for _, member := range MembersOf(obj, stage.Name) {
		if member.State == core.FleetMemberFailed || member.State == core.FleetMemberBlocked {
			skipped = append(skipped, member.Cluster)
		}
	}
	slices.Sort(skipped)
	return "skips the Clusters that have failed or are blocked: " + strings.Join(slices.Compact(skipped), ", ")
}
