package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// emptyStageGrace is how long a wait tolerates an empty stage. If a Fleet and its Clusters are applied together, the controller
// can see the Fleet first.
const emptyStageGrace = 5 * time.Second

// FleetStatusOptions configures FleetStatus. Stage and Revision make the wait end when a candidate has passed a stage.
type FleetStatusOptions struct {
	Wait Wait
	// Stage defaults to the last stage, and Revision to that of the newest candidate.
	Stage, Revision string
}

// FleetStatus prints the stages and the members of a Fleet. If the wait is enabled, it prints their changes until the wait is over.
func (c *Client) FleetStatus(ctx context.Context, name string, options FleetStatusOptions) error {
	initial, err := c.getFleetWithStage(ctx, name, options.Stage)
	if err != nil {
		return err
	}
	if !options.Wait.Enabled {
		return c.writeFleet(initial)
	}
	check, progress := checkFleetReadiness, timeline.NewProgress(c.Out)
	goal := &fleetGoal{stage: options.Stage, revision: options.Revision}
	hasGoal := options.Stage+options.Revision != ""
	if hasGoal {
		check = goal.check
	}
	start := time.Now()
	last, err := c.waitForFleet(ctx, initial, options.Wait.Timeout, func(obj *core.Fleet) waitState {
		state := check(obj)
		progress.Show(timeline.FleetState(obj, goal.describeSearch(obj)))
		isEmpty := slices.ContainsFunc(obj.Status.Stages, func(stage core.FleetStageStatus) bool { return stage.Phase == core.FleetPhaseEmpty })
		if state.failure != nil && isEmpty && time.Since(start) < emptyStageGrace {
			return waitingFor("Clusters for an empty stage: %v", state.failure)
		}
		return state
	})
	switch {
	case errors.Is(err, errFleetDeleted) && initial.DeletionTimestamp != nil && !hasGoal:
		c.printLine("fleet/%s deleted", name)
	case err != nil:
		return err
	case hasGoal:
		c.printLine("fleet/%s: %s has passed stage %s", name, describeCandidate(last, goal.candidate), goal.stageIn(last))
	default:
		c.printLine("fleet/%s is Ready", name)
	}
	return nil
}

func (c *Client) writeFleet(obj *core.Fleet) error {
	cell := func(number int64) string {
		if number == 0 {
			return terminal.EmptyCell
		}
		return strings.TrimPrefix(describeCandidate(obj, number), "candidate ")
	}
	stages := [][]string{{"STAGE", "PHASE", "CANDIDATE", "READY", "NEXT"}}
	for _, stage := range obj.Status.Stages {
		stages = append(stages, []string{stage.Name, string(stage.Phase), cell(stage.Candidate), fmt.Sprintf("%d/%d", stage.Passed, stage.Members), cell(stage.NextCandidate)})
	}
	members := [][]string{{"CLUSTER", "STAGE", "RELEASE", "CANDIDATE", "STATE", "MESSAGE"}}
	for _, member := range obj.Status.Members {
		members = append(members, []string{member.Cluster, cmp.Or(member.Stage, terminal.EmptyCell), member.Release, cell(member.Candidate),
			string(member.State), cmp.Or(memberMessage(member), terminal.EmptyCell)})
	}
	for _, rows := range [][][]string{stages, members} {
		if len(rows) > 1 {
			if err := terminal.WriteTable(c.Out, rows); err != nil {
				return err
			}
			fmt.Fprintln(c.Out)
		}
	}
	ready := readyMessage(obj)
	if obj.DeletionTimestamp != nil {
		// The messages of the stages are from before the deletion, and suggest commands that no longer work.
		c.printLine("fleet/%s %s", obj.Name, text.WithDetail("is being deleted", ready))
		return nil
	}
	// The Ready condition describes only one stage, but several can need a person at the same time.
	for _, stage := range obj.Status.Stages {
		isQuiet := stage.Phase == core.FleetPhasePending || stage.Phase == core.FleetPhasePassed && stage.Passed == stage.Members
		if (!isQuiet || stage.NextCandidate != 0) && !strings.Contains(ready, stage.Name+": "+stage.Message) {
			c.printLine("stage %s: %s", stage.Name, stage.Message)
		}
	}
	if changes := timeline.FleetMemberChanges(obj); changes != "" && !strings.Contains(ready, obj.Status.MemberChanges) {
		c.printLine("members: %s", changes)
	}
	switch readiness, current := checkFleetReadiness(obj), checkFleetIsCurrent(obj); {
	case current.waitingFor != "":
		c.printLine("fleet/%s is not Ready: waiting for %s", obj.Name, current.waitingFor)
	case readiness.failure != nil:
		c.printLine("fleet/%s %s", obj.Name, text.WithDetail("is Stalled", ready))
	case readiness.waitingFor != "":
		c.printLine("fleet/%s %s", obj.Name, text.WithDetail("is not Ready", ready))
	default:
		c.printLine("fleet/%s is Ready", obj.Name)
	}
	return nil
}

// memberMessage puts a change that waits for an approval first, because the member's state does not show that change.
func memberMessage(member core.FleetMember) string {
	message := cmp.Or(member.Message, member.Reason)
	switch {
	case member.Approval != core.FleetApprovalRequired:
		return message
	case member.MoveTo != "":
		return strings.TrimSuffix(fmt.Sprintf("its move to stage %s needs an approval; %s", member.MoveTo, message), "; ")
	}
	return strings.TrimSuffix("its deletion needs an approval; "+message, "; ")
}

func readyMessage(obj *core.Fleet) string {
	if ready := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}

// checkFleetIsCurrent waits until the status takes the latest edit and the latest requests into account. A request does not
// increase the generation, so the conditions alone could report an earlier state.
func checkFleetIsCurrent(obj *core.Fleet) waitState {
	status, requestedPoll := &obj.Status, obj.Annotations[core.AnnotationReconcileRequestedAt]
	switch {
	case obj.DeletionTimestamp != nil:
		return waitingFor("%s", text.WithDetail("the Fleet to be deleted", readyMessage(obj)))
	case status.ObservedGeneration != obj.Generation:
		return waitingFor("convoy-controller-manager to observe generation %d", obj.Generation)
	case obj.Spec.Suspend:
	case slices.ContainsFunc(status.Requests, func(request core.FleetRequestStatus) bool { return request.ID > status.LastHandledRequest }):
		return waitingFor("convoy-controller-manager to handle the latest request")
	case requestedPoll != "" && requestedPoll != status.LastHandledReconcileAt:
		return waitingFor("convoy-controller-manager to poll the sources")
	}
	return waitState{}
}

// checkNewestCandidate waits until the newest candidate has the Fleet's current template.
func checkNewestCandidate(obj *core.Fleet) waitState {
	if state := checkFleetIsCurrent(obj); state.waitingFor != "" {
		return state
	}
	latest := fleet.Latest(&obj.Status)
	if latest == nil || latest.TemplateGeneration != fleet.TemplateGeneration(obj) || meta.IsStatusConditionFalse(obj.Status.Conditions, core.ConditionSourcesResolved) {
		return waitingFor("%s", text.WithDetail("a candidate with the current template and sources", readyMessage(obj)))
	}
	return waitState{}
}

// checkFleetReadiness waits until the Fleet is Ready, and fails if the Fleet is Stalled.
func checkFleetReadiness(obj *core.Fleet) waitState {
	if state := checkFleetIsCurrent(obj); state.waitingFor != "" {
		return state
	}
	if stalled := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return failed("the Fleet is Stalled: %s", cmp.Or(stalled.Message, stalled.Reason))
	}
	if !meta.IsStatusConditionTrue(obj.Status.Conditions, core.ConditionReady) {
		return waitingFor("%s", text.WithDetail("the Fleet to be Ready", readyMessage(obj)))
	}
	return waitState{}
}

// fleetGoal is a wait for one candidate to pass one stage.
type fleetGoal struct {
	stage, revision string
	// candidate is 0 until the candidate has been found. It does not change afterwards, so that the success of a later
	// candidate is never reported for this one.
	candidate int64
}

func (g *fleetGoal) stageIn(obj *core.Fleet) string {
	names := stageNames(obj)
	return cmp.Or(g.stage, names[len(names)-1])
}

// describeSearch returns "" unless the wait is for a revision that no candidate has. Without this line, a pipeline with a wrong
// revision would print only that every stage is Ready, and then nothing until its timeout.
func (g *fleetGoal) describeSearch(obj *core.Fleet) string {
	latest := fleet.Latest(&obj.Status)
	if g.revision == "" || g.candidate != 0 || latest == nil ||
		slices.ContainsFunc(obj.Status.Candidates, func(candidate core.FleetCandidate) bool { return hasRevision(&candidate, g.revision) }) {
		return ""
	}
	return fmt.Sprintf("no candidate has the revision %s yet; the newest is %s", g.revision, fleet.Describe(latest))
}

func (g *fleetGoal) check(obj *core.Fleet) waitState {
	if err := checkStageExists(obj, g.stage); err != nil {
		return waitState{failure: err}
	}
	if state := checkFleetIsCurrent(obj); state.waitingFor != "" {
		return state
	}
	if g.candidate == 0 {
		if state := checkNewestCandidate(obj); state.waitingFor != "" {
			return state
		}
		for _, candidate := range obj.Status.Candidates {
			if g.revision == "" || hasRevision(&candidate, g.revision) {
				g.candidate = candidate.Number
			}
		}
		if g.candidate == 0 {
			return waitingFor("a candidate with the revision %s; the newest is %s", g.revision, fleet.Describe(fleet.Latest(&obj.Status)))
		}
	}
	for _, stage := range stageNames(obj)[:fleet.StageIndex(obj, g.stageIn(obj))+1] {
		if state := checkStagePassed(obj, g.candidate, stage); state.waitingFor != "" || state.failure != nil {
			return state
		}
	}
	return waitState{}
}

func checkStagePassed(obj *core.Fleet, number int64, name string) waitState {
	candidate, stage, subject := fleet.Candidate(&obj.Status, number), fleet.StageStatus(&obj.Status, name), describeCandidate(obj, number)
	switch phase := fleet.PhaseIn(candidate, name); {
	case phase == core.FleetPhasePassed:
		return waitState{}
	case stage == nil:
		return waitingFor("%s", text.WithDetail("the status of stage "+name, readyMessage(obj)))
	case phase == core.FleetPhaseHalted:
		return failed("%s is halted in stage %s: %s", subject, name, fleet.Record(candidate, name).Message)
	case phase == core.FleetPhaseRejected || phase == core.FleetPhaseRolledBack:
		return failed("%s has not passed stage %s: it was %s", subject, name, fleet.Record(candidate, name).Message)
	case candidate == nil || phase == core.FleetPhaseSuperseded || stage.Candidate > number:
		return failed("%s was replaced by a newer candidate before it passed stage %s; to see which, run: %s", subject, name, fleet.Command(obj, "history"))
	case phase == core.FleetPhaseEmpty || stage.Candidate != number && stage.RolledBackThrough >= number:
		return failed("%s cannot pass stage %s: %s", subject, name, stage.Message)
	}
	// The Fleet may be Stalled because of a later stage, or because of a newer candidate. Neither holds this candidate back.
	if stalled := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionStalled); stalled != nil && stalled.Reason == core.ReasonChartChanged && stage.NextCandidate == number {
		return failed("%s cannot pass stage %s: %s", subject, name, stalled.Message)
	}
	return waitingFor("%s", text.WithDetail(fmt.Sprintf("%s to pass stage %s", subject, name), stage.Message))
}

var abbreviatedCommit = regexp.MustCompile(`^[0-9a-f]{7,}$`)

func hasRevision(candidate *core.FleetCandidate, revision string) bool {
	return slices.ContainsFunc(candidate.Sources, func(source core.FleetSource) bool {
		isPrefix := source.Kind == fleet.GitRepository && abbreviatedCommit.MatchString(revision) && strings.HasPrefix(source.Revision, revision)
		return isPrefix || source.Revision == revision || source.Digest == revision
	})
}
