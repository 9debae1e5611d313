package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// DecideForFleet prints the candidate that is waiting for an approval, and then approves or rejects exactly that candidate.
func (c *Client) DecideForFleet(ctx context.Context, name string, action core.FleetAction, options FleetRequestOptions) error {
	obj, err := c.getFleetWithStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	stage, err := stageToDecide(obj, options.Stage)
	if err != nil {
		return err
	}
	candidate := fleet.AwaitingApproval(obj, stage)
	spec := core.FleetRequestSpec{Action: action, Stage: stage, Candidate: cmp.Or(options.Candidate, candidate.Number), Reason: options.Reason}
	if err := checkFleetRequest(obj, spec); err != nil {
		return err
	}
	c.printDelivery(ctx, obj, stage, candidate)
	verb := "approved"
	if action == core.FleetActionReject {
		verb = "rejected"
	}
	if options.DryRun {
		c.tryFleetRequest(ctx, obj, spec)
		c.printLine("To see the changed objects, run: %s", fleet.Command(obj, "diff", "--stage", stage, "--candidate", fmt.Sprint(candidate.Number)))
		c.printLine("fleet/%s: %s is not %s (dry run)", name, fleet.Describe(candidate), verb)
		return nil
	}
	handled, _, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout)
	if err != nil {
		return err
	}
	c.printLine("fleet/%s: %s is %s for stage %s", name, fleet.Describe(candidate), verb, stage)
	if waiting := fleet.AwaitingApproval(handled, stage); waiting != nil && waiting.Number == candidate.Number && !handled.Spec.Suspend {
		c.printLine("It starts after %s.", text.Count(fleet.MissingApprovals(handled, waiting, stage), "more approval"))
	}
	return nil
}

// stageToDecide returns a stage that is waiting for an approval. If given is not empty, it returns no other stage.
func stageToDecide(obj *core.Fleet, given string) (string, error) {
	waiting := slices.DeleteFunc(stageNames(obj), func(stage string) bool {
		return given != "" && stage != given || fleet.AwaitingApproval(obj, stage) == nil
	})
	switch {
	case len(waiting) == 1:
		return waiting[0], nil
	case len(waiting) > 1:
		return "", fmt.Errorf("the stages %s are waiting for an approval; select one with --stage", strings.Join(waiting, ", "))
	case given != "":
		return "", fmt.Errorf("stage %q of fleet/%s is not waiting for an approval; to see its state, run: %s", given, obj.Name, fleet.Command(obj, "status"))
	case obj.Status.MemberChanges != "":
		return "", fmt.Errorf("no stage is waiting for an approval, but changes of members are; to review them, run: %s", fleet.Command(obj, "approve", "--members", "--dry-run"))
	}
	return "", fmt.Errorf("no stage of fleet/%s is waiting for an approval; to see its state, run: %s", obj.Name, fleet.Command(obj, "status"))
}

// ApproveFleetMembers prints the removals and moves of members that are waiting for an approval, and then approves exactly those.
func (c *Client) ApproveFleetMembers(ctx context.Context, name string, options FleetRequestOptions) error {
	obj, err := c.getFleet(ctx, name)
	if err != nil {
		return err
	}
	if obj.Status.MemberChanges == "" {
		return fmt.Errorf("no member of fleet/%s is waiting for an approval; to see its state, run: %s", name, fleet.Command(obj, "status"))
	}
	if options.MemberChanges != "" && options.MemberChanges != obj.Status.MemberChanges {
		return fmt.Errorf("the changes of members that are waiting in fleet/%s are not the changes %q; to review them, run: %s",
			name, options.MemberChanges, fleet.Command(obj, "approve", "--members", "--dry-run"))
	}
	for _, member := range obj.Status.Members {
		switch {
		case member.Approval != core.FleetApprovalRequired:
		case member.MoveTo != "":
			c.printLine("release/%s will move from stage %s to stage %s", member.Release, member.Stage, member.MoveTo)
		default:
			c.printLine("release/%s on Cluster %s will be deleted", member.Release, member.Cluster)
		}
	}
	if slices.ContainsFunc(obj.Status.Members, func(member core.FleetMember) bool {
		return member.Approval == core.FleetApprovalRequired && member.MoveTo == ""
	}) {
		c.printLine("Deleting a Release also deletes its objects, unless it has deletionPolicy.keepWorkloads.")
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: obj.Status.MemberChanges, Reason: options.Reason}
	if options.DryRun {
		c.tryFleetRequest(ctx, obj, spec)
		c.printLine("To approve exactly these changes, run: %s", fleet.ApproveMembersCommand(obj, obj.Status.MemberChanges))
		c.printLine("fleet/%s: the changes of members are not approved (dry run)", name)
		return nil
	}
	if _, _, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout); err != nil {
		return err
	}
	c.printLine("fleet/%s: the changes of members are approved", name)
	return nil
}
