package web

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

func findFleetAction(r *request, id string) (action, error) {
	obj, err := r.getFleet()
	if err != nil {
		return action{}, err
	}
	var actions []action
	for _, approval := range fleetApprovals(obj) {
		actions = append(actions, approval.Actions...)
	}
	for i := range obj.Status.Stages {
		actions = append(actions, stageActions(obj, &obj.Status.Stages[i])...)
	}
	return actionWithID(actions, id)
}

// fleetCommand is one of the plugin's commands for a Fleet.
type fleetCommand func(client *cli.Client, ctx context.Context, name string, options cli.FleetRequestOptions) error

// fleetAction returns the action that sends a request, without the texts of its confirmation.
func fleetAction(obj *core.Fleet, label string, spec core.FleetRequestSpec, send fleetCommand) action {
	verb, flags := strings.ToLower(string(spec.Action)), []string{"--stage", spec.Stage, "--candidate", fmt.Sprint(spec.Candidate)}
	switch {
	case spec.MemberChanges != "":
		flags = []string{"--members", "--changes", spec.MemberChanges}
	case spec.Action == core.FleetActionRollback:
		flags = append(flags, "--to", fmt.Sprint(spec.To))
	}
	return action{
		ID: actionID(verb, obj.UID, spec), Path: fleetPath(obj.Namespace, obj.Name), Label: label,
		Command: fleet.Command(obj, verb, append(flags, "--reason", "TEXT")...), Reason: reasonRequired, IsDangerous: true,
		needs: []permission{permissionOn(obj, "create", "fleets/"+fleet.Subresources[spec.Action])},
		checkUser: func(user authenticationv1.UserInfo) error {
			request := core.FleetRequestStatus{FleetRequestSpec: spec, User: user.Username}
			return cmp.Or(fleet.CheckApprover(obj, request, user.Groups), fleet.CheckRequest(obj, request))
		},
		run: func(ctx context.Context, client *cli.Client, reason string) error {
			return send(client, ctx, obj.Name, cli.FleetRequestOptions{
				Stage: spec.Stage, Candidate: spec.Candidate, To: spec.To, MemberChanges: spec.MemberChanges, Reason: reason, Wait: cli.Wait{Timeout: actionTimeout},
			})
		},
	}
}

// stageActions returns the promotion and the rollback of a stage, as far as its state allows them.
func stageActions(obj *core.Fleet, stage *core.FleetStageStatus) (actions []action) {
	isPossible := func(spec core.FleetRequestSpec) bool {
		return fleet.CheckRequest(obj, core.FleetRequestStatus{FleetRequestSpec: spec}) == nil
	}
	number := cli.CandidateToPromote(obj, stage)
	if spec := (core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: stage.Name, Candidate: number}); isPossible(spec) {
		a := fleetAction(obj, "Promote", spec, (*cli.Client).PromoteInFleet)
		a.Question = fmt.Sprintf("Promote candidate %d in stage %s?", number, stage.Name)
		a.Effect = fmt.Sprintf("This %s. %s", cli.DescribePromotion(obj, stage, number), cli.DescribePromotionOutcome(obj, spec))
		// The same request ends a soak or skips failed members, depending on the state of the stage.
		a.ID = actionID("promote", a.ID, a.Effect)
		actions = append(actions, a)
	}
	if previous := fleet.Previous(&obj.Status, stage); previous != nil {
		if spec := (core.FleetRequestSpec{Action: core.FleetActionRollback, Stage: stage.Name, Candidate: stage.Candidate, To: previous.Number}); isPossible(spec) {
			a := fleetAction(obj, "Roll back", spec, (*cli.Client).RollBackFleet)
			a.Question = fmt.Sprintf("Roll stage %s back to %s?", stage.Name, fleet.Describe(previous))
			a.Effect = "The members of this stage return to that candidate, and run their hooks. The other stages do not change. A rollback does not undo a database migration."
			actions = append(actions, a)
		}
	}
	return actions
}

// fleetApprovals returns the decisions that a Fleet is waiting for.
func fleetApprovals(obj *core.Fleet) (approvals []approval) {
	path := fleetPath(obj.Namespace, obj.Name)
	base := approval{Kind: "Fleet", Namespace: obj.Namespace, Name: obj.Name, Link: path}
	for _, stage := range obj.Status.Stages {
		candidate := fleet.AwaitingApproval(obj, stage.Name)
		if candidate == nil {
			continue
		}
		a := base
		delivery := cli.DescribeDelivery(obj, stage.Name, fleet.Candidate(&obj.Status, stage.Candidate), candidate)
		a.Key, a.Title, a.Details = actionID("approval", path, stage.Name), strings.TrimSuffix(delivery[0], "."), delivery[1:]
		a.Facts = []string{fmt.Sprintf("The stage needs a decision from %s.", fleet.DescribeApprovers(fleet.ApprovalOf(obj, stage.Name)))}
		if record := fleet.Record(candidate, stage.Name); record != nil && len(record.ApprovedBy) > 0 {
			a.Facts = append(a.Facts, "Approved by "+strings.Join(record.ApprovedBy, ", ")+".")
		}
		a.Actions = stageDecisions(obj, stage.Name, candidate)
		members := cli.MembersOf(obj, stage.Name)
		if a.HasDiff = len(members) > 0; a.HasDiff {
			a.DiffTitle = "Changes on Cluster " + members[0].Cluster
			a.MoreLink = fleetDiffLink(obj, members[0].Cluster, candidate.Number)
			a.readDetails = func(r *request, a *approval) { r.readMemberDiff(obj, members[0], candidate.Number, a) }
		}
		approvals = append(approvals, a)
	}
	if obj.Status.MemberChanges != "" {
		a, approve := base, memberChangesApproval(obj)
		a.Key, a.Title, a.Details, a.Actions = actionID("approval", path), "Changes of members", approve.Details, []action{approve}
		approvals = append(approvals, a)
	}
	return approvals
}

func stageDecisions(obj *core.Fleet, stage string, candidate *core.FleetCandidate) []action {
	decision := func(kind core.FleetAction) action {
		spec := core.FleetRequestSpec{Action: kind, Stage: stage, Candidate: candidate.Number}
		a := fleetAction(obj, string(kind), spec, func(client *cli.Client, ctx context.Context, name string, options cli.FleetRequestOptions) error {
			return client.DecideForFleet(ctx, name, kind, options)
		})
		a.Question = fmt.Sprintf("%s %s for stage %s?", kind, fleet.Describe(candidate), stage)
		return a
	}
	approve, reject := decision(core.FleetActionApprove), decision(core.FleetActionReject)
	approve.Effect, approve.Reason, approve.IsDangerous = "The approval counts only for this candidate and this stage.", reasonOptional, false
	reject.Effect = "The stage does not get this candidate. A newer candidate asks for its own approval."
	return []action{approve, reject}
}

func memberChangesApproval(obj *core.Fleet) action {
	spec := core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: obj.Status.MemberChanges}
	a := fleetAction(obj, "Approve", spec, (*cli.Client).ApproveFleetMembers)
	a.Question, a.Effect = fmt.Sprintf("Approve the changes of members of %s?", obj.Name), "The approval covers only what is listed here."
	for _, member := range obj.Status.Members {
		switch {
		case member.Approval != core.FleetApprovalRequired:
		case member.MoveTo != "":
			a.Details = append(a.Details, fmt.Sprintf("Release %s will move from stage %s to stage %s", member.Release, member.Stage, member.MoveTo))
		default:
			a.Details = append(a.Details, fmt.Sprintf("Release %s on Cluster %s will be deleted", member.Release, member.Cluster))
		}
	}
	return a
}
