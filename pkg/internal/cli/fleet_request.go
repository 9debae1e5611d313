package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// FleetRequestOptions configures an approval, a rejection, a promotion or a rollback.
type FleetRequestOptions struct {
	Stage, Reason string
	// Candidate is the number of the candidate that the user has reviewed, or 0 for the one that the command finds.
	Candidate int64
	// MemberChanges is the status.memberChanges that the user has reviewed, or empty for the changes that the command finds.
	MemberChanges string
	// To is the target of a rollback, or 0 for the previous candidate.
	To int64
	// DryRun only prints what would be requested.
	DryRun bool
	// Wait.Timeout also limits the wait for convoy to handle the request.
	Wait Wait
}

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
		c.printLine("It starts after %s.", terminal.Count(fleet.MissingApprovals(handled, waiting, stage), "more approval"))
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

// printDelivery prints what changes for a stage if it gets a candidate.
func (c *Client) printDelivery(ctx context.Context, obj *core.Fleet, stage string, candidate *core.FleetCandidate) {
	var current *core.FleetCandidate
	if status := fleet.StageStatus(&obj.Status, stage); status != nil {
		current = fleet.Candidate(&obj.Status, status.Candidate)
	}
	for _, line := range describeDelivery(obj, stage, current, candidate) {
		c.printLine("%s", line)
	}
	if current == nil || current.FleetRevision == candidate.FleetRevision {
		return
	}
	before, beforeErr := c.getTemplate(ctx, obj, current)
	after, afterErr := c.getTemplate(ctx, obj, candidate)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		c.warn("cannot show how the template has changed: %v", err)
	} else if change, differs := diff.Objects(before, after); differs {
		fmt.Fprint(terminal.NewEscapingWriter(c.Out), change.Diff)
	}
}

// getTemplate returns a Fleet that has only the template of a candidate.
func (c *Client) getTemplate(ctx context.Context, obj *core.Fleet, candidate *core.FleetCandidate) (*unstructured.Unstructured, error) {
	revision, err := c.Convoy.FleetRevisions(c.Namespace).Get(ctx, candidate.FleetRevision, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&revision.Spec.Template)
	result := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"template": fields}}}
	result.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Fleet"))
	result.SetNamespace(obj.Namespace)
	result.SetName(obj.Name)
	return result, err
}

// describeDelivery describes a candidate for a stage. current is nil if the stage has no candidate yet.
func describeDelivery(obj *core.Fleet, stage string, current, candidate *core.FleetCandidate) []string {
	lines := []string{fmt.Sprintf("Stage %s would get %s.", stage, fleet.Describe(candidate))}
	if current != nil {
		lines[0] = fmt.Sprintf("Stage %s would go from %s to %s.", stage, fleet.Describe(current), fleet.Describe(candidate))
	}
	for _, source := range candidate.Sources {
		lines = append(lines, fmt.Sprintf("  %s %s: %s", source.Kind, strings.TrimSuffix(source.Name+"/"+source.Artifact, "/"), source.Revision))
	}
	if current == nil || current.TemplateGeneration != candidate.TemplateGeneration {
		lines = append(lines, fmt.Sprintf("  Template: generation %d, written by %s", candidate.TemplateGeneration, cmp.Or(strings.Join(candidate.Authors, ", "), "an unknown user")))
	}
	// An approver must see if an earlier stage was skipped, and has not really tested the candidate.
	for _, record := range candidate.Stages {
		if record.Phase == core.FleetPhasePassed && record.Name != stage {
			lines = append(lines, "  "+text.WithDetail("Passed stage "+record.Name, record.Message))
		}
	}
	for _, request := range obj.Status.Requests {
		if request.Action == core.FleetActionPromote && request.Candidate == candidate.Number && request.Failure == "" {
			if record := fleet.Record(candidate, request.Stage); record != nil && record.Message == "" {
				lines = append(lines, fmt.Sprintf("  Promoted in stage %s by user %q: %s", request.Stage, request.User, request.Reason))
			}
		}
	}
	return append(lines, "  Clusters: "+cmp.Or(strings.Join(clustersOf(membersOf(obj, stage)), ", "), "none"))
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
	if options.DryRun {
		c.printLine("To approve exactly these changes, run: %s", fleet.ApproveMembersCommand(obj, obj.Status.MemberChanges))
		c.printLine("fleet/%s: the changes of members are not approved (dry run)", name)
		return nil
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: obj.Status.MemberChanges, Reason: options.Reason}
	if _, _, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout); err != nil {
		return err
	}
	c.printLine("fleet/%s: the changes of members are approved", name)
	return nil
}

// PromoteInFleet ends a soak, skips the failed members of a stage, or offers a rejected or rolled-back candidate again.
func (c *Client) PromoteInFleet(ctx context.Context, name string, options FleetRequestOptions) error {
	obj, stage, err := c.getStartedStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionPromote, Stage: stage.Name, Candidate: cmp.Or(options.Candidate, candidateToPromote(obj, stage)), Reason: options.Reason}
	if err := checkFleetRequest(obj, spec); err != nil {
		return err
	}
	subject := describeCandidate(obj, spec.Candidate)
	c.printLine("This %s.", describePromotion(obj, stage, spec.Candidate))
	if options.DryRun {
		c.printLine("fleet/%s: %s is not promoted (dry run)", name, subject)
		return nil
	}
	if _, _, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout); err != nil {
		return err
	}
	c.printLine("fleet/%s: %s is promoted in stage %s", name, subject, stage.Name)
	return nil
}

// getStartedStage gets a Fleet and the status of a stage that a candidate has reached.
func (c *Client) getStartedStage(ctx context.Context, name, stageName string) (*core.Fleet, *core.FleetStageStatus, error) {
	obj, err := c.getFleetWithStage(ctx, name, stageName)
	if err != nil {
		return nil, nil, err
	}
	stage := fleet.StageStatus(&obj.Status, stageName)
	if stage == nil || stage.Candidate == 0 && stage.NextCandidate == 0 {
		return nil, nil, fmt.Errorf("no candidate has reached stage %q of fleet/%s yet; to see why, run: %s", stageName, name, fleet.Command(obj, "status"))
	}
	return obj, stage, nil
}

// candidateToPromote returns the candidate that the stage's message is about.
func candidateToPromote(obj *core.Fleet, stage *core.FleetStageStatus) int64 {
	offered, current := fleet.Offered(&obj.Status, stage.Name), fleet.PhaseIn(fleet.Candidate(&obj.Status, stage.Candidate), stage.Name)
	switch {
	case offered == nil || offered.Number <= stage.Candidate || current == core.FleetPhaseProgressing || current == core.FleetPhaseSoaking:
	case current == "" || current == core.FleetPhasePassed || fleet.PhaseIn(offered, stage.Name) == core.FleetPhaseRejected:
		return offered.Number
	}
	return stage.Candidate
}

func describePromotion(obj *core.Fleet, stage *core.FleetStageStatus, number int64) string {
	switch {
	case number != stage.Candidate:
		return "offers " + describeCandidate(obj, number) + " to the stage again"
	case stage.Phase == core.FleetPhaseSoaking:
		return "ends the soak"
	case stage.Phase == core.FleetPhaseEmpty:
		return "passes the stage, although no member has tested the candidate"
	}
	skipped := slices.Clone(stage.FailedClusters)
	for _, member := range membersOf(obj, stage.Name) {
		if member.State == core.FleetMemberFailed || member.State == core.FleetMemberBlocked {
			skipped = append(skipped, member.Cluster)
		}
	}
	slices.Sort(skipped)
	return "skips the Clusters that have failed or are blocked: " + strings.Join(slices.Compact(skipped), ", ")
}

// RollBackFleet returns one stage to an earlier candidate.
func (c *Client) RollBackFleet(ctx context.Context, name string, options FleetRequestOptions) error {
	obj, stage, err := c.getStartedStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	if stage.Candidate == 0 {
		return fmt.Errorf("there is nothing to roll back: no candidate has started in stage %q of fleet/%s", stage.Name, name)
	}
	spec := core.FleetRequestSpec{Action: core.FleetActionRollback, Stage: stage.Name, Candidate: stage.Candidate, To: options.To, Reason: options.Reason}
	if err := checkFleetRequest(obj, spec); err != nil {
		return err
	}
	if spec.To == 0 {
		spec.To = fleet.Previous(&obj.Status, stage).Number
	}
	target := fleet.Candidate(&obj.Status, spec.To)
	c.printDelivery(ctx, obj, stage.Name, target)
	for _, other := range obj.Status.Stages {
		if other.Candidate > spec.To && fleet.StageIndex(obj, other.Name) > fleet.StageIndex(obj, stage.Name) {
			c.warn("stage %s keeps %s; to roll it back too, run: %s", other.Name, describeCandidate(obj, other.Candidate), fleet.Command(obj, "rollback", "--stage", other.Name))
		}
	}
	if options.DryRun {
		c.printLine("fleet/%s: stage %s is not rolled back (dry run)", name, stage.Name)
		return nil
	}
	start := time.Now()
	handled, id, err := c.sendFleetRequest(ctx, obj, spec, options.Wait.Timeout)
	if err != nil {
		return err
	}
	if !options.Wait.Enabled {
		c.printLine("fleet/%s: stage %s is returning to %s", name, stage.Name, fleet.Describe(target))
		return nil
	}
	timeout := options.Wait.Timeout
	if timeout > 0 {
		timeout = max(timeout-time.Since(start), time.Nanosecond)
	}
	if _, err := c.waitForFleet(ctx, handled, timeout, func(obj *core.Fleet) waitState { return checkFleetRollback(obj, id, spec) }); err != nil {
		return err
	}
	c.printLine("fleet/%s: stage %s is Ready on %s", name, stage.Name, fleet.Describe(target))
	return nil
}

// checkFleetRollback waits until every member of the stage is Ready on the target of the rollback.
func checkFleetRollback(obj *core.Fleet, id int64, spec core.FleetRequestSpec) waitState {
	if state := checkFleetRequestHandled(obj, id); state.waitingFor != "" || state.failure != nil {
		return state
	}
	if stage := fleet.StageStatus(&obj.Status, spec.Stage); stage == nil || stage.Candidate != spec.To {
		return failed("stage %s no longer has candidate %d; to see its state, run: %s", spec.Stage, spec.To, fleet.Command(obj, "status"))
	}
	var unfinished []string
	for _, member := range membersOf(obj, spec.Stage) {
		if member.State == core.FleetMemberFailed && member.Candidate == spec.To {
			return failed("%s", text.WithDetail("the rollback has failed on Cluster "+member.Cluster, member.Message))
		}
		if member.State != core.FleetMemberPassed || member.Candidate != spec.To {
			unfinished = append(unfinished, text.WithDetail(member.Cluster, member.Message))
		}
	}
	if len(unfinished) > 0 {
		return waitingFor("these members to be Ready on candidate %d: %s", spec.To, text.List(unfinished))
	}
	return waitState{}
}

// checkFleetRequest makes the API server's check in advance, so that a command does not describe a request that cannot succeed.
func checkFleetRequest(obj *core.Fleet, spec core.FleetRequestSpec) error {
	if err := fleet.CheckRequest(obj, core.FleetRequestStatus{FleetRequestSpec: spec}); err != nil {
		return fmt.Errorf("fleet/%s: %w", obj.Name, err)
	}
	return nil
}

// sendFleetRequest posts a request, and waits until convoy has handled it or the Fleet is suspended. It returns the Fleet as it then is.
func (c *Client) sendFleetRequest(ctx context.Context, obj *core.Fleet, spec core.FleetRequestSpec, timeout time.Duration) (_ *core.Fleet, id int64, err error) {
	request := &core.FleetRequest{ObjectMeta: metav1.ObjectMeta{Name: obj.Name, UID: obj.UID}, Spec: spec}
	post := c.fleets().RequestApproval
	switch spec.Action {
	case core.FleetActionPromote:
		post = c.fleets().RequestPromotion
	case core.FleetActionRollback:
		post = c.fleets().RequestRollback
	}
	if request, err = post(ctx, obj.Name, request, metav1.CreateOptions{}); err != nil {
		return nil, 0, err
	}
	obj, err = c.waitForFleet(ctx, obj, timeout, func(obj *core.Fleet) waitState {
		state := checkFleetRequestHandled(obj, request.Status.ID)
		if obj.Spec.Suspend && state.failure == nil {
			c.warn("fleet/%s is suspended, so no member changes until you set spec.suspend to false", obj.Name)
			return waitState{}
		}
		return state
	})
	return obj, request.Status.ID, err
}

func checkFleetRequestHandled(obj *core.Fleet, id int64) waitState {
	if obj.Status.LastHandledRequest < id {
		return waitingFor("convoy-controller-manager to handle the request, which stays stored")
	}
	for _, request := range obj.Status.Requests {
		if request.ID == id && request.Failure != "" {
			return failed("the request had no effect: %s", request.Failure)
		}
	}
	return waitState{}
}
