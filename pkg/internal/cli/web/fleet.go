package web

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

const fleetsPerPage = 100

// fleetSummary is the state of a Fleet in one line.
type fleetSummary struct {
	*core.Fleet
	Badge badge
	Cause string
}

// plannedFleetReasons are the reasons for which a Fleet is not Ready although nothing has failed.
var plannedFleetReasons = sets.New(core.ReasonProgressing, core.ReasonSoaking, core.ReasonWaitingForApproval, core.ReasonSuspended, core.ReasonDeleting)

func summarizeFleet(obj *core.Fleet) fleetSummary {
	summary := fleetSummary{Fleet: obj, Badge: badgeOf("Progressing")}
	ready := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionReady)
	if ready == nil || obj.Status.ObservedGeneration != obj.Generation {
		summary.Cause = fmt.Sprintf("convoy-controller-manager has not observed generation %d yet.", obj.Generation)
		return summary
	}
	summary.Cause = withoutCommand(ready.Message)
	switch stalled := meta.FindStatusCondition(obj.Status.Conditions, core.ConditionStalled); {
	case stalled != nil && stalled.Status == metav1.ConditionTrue:
		summary.Badge, summary.Cause = badge{toneBad, badgeOf(stalled.Reason).Label}, asSentence(stalled.Message)
	case ready.Status != metav1.ConditionTrue && !plannedFleetReasons.Has(ready.Reason):
		summary.Badge, summary.Cause = badge{toneBad, badgeOf(ready.Reason).Label}, asSentence(ready.Message)
	case obj.DeletionTimestamp != nil:
		summary.Badge = badgeOf(core.ReasonDeleting)
	case len(fleetApprovals(obj)) > 0:
		summary.Badge = badgeOf(core.ReasonWaitingForApproval)
	case obj.Spec.Suspend:
		summary.Badge = badgeOf("Suspended")
	case ready.Status == metav1.ConditionTrue:
		summary.Badge = badgeOf("Ready")
	}
	return summary
}

// withoutCommand removes the advice to run a command from the end of a message, where the page has a button instead.
func withoutCommand(message string) string {
	if end := strings.LastIndex(message, "; "); end > 0 && strings.Contains(message[end:], "kubectl convoy fleet ") {
		message = message[:end]
	}
	return asSentence(message)
}

type fleetsView struct {
	Fleets []fleetSummary
	Pages  pagination
	// Scope is the only namespace that has been listed, or empty.
	Scope string
}

// toneOrder lists first the Fleets that need a person.
var toneOrder = []tone{toneBad, toneWaiting, toneRunning, toneIdle, toneGood}

func fleetsPage(r *request) (page, error) {
	fleets, err := r.watchFleets().all(r.ctx)
	if err != nil {
		return page{}, err
	}
	view := fleetsView{Scope: r.scope("fleets")}
	for _, obj := range fleets {
		view.Fleets = append(view.Fleets, summarizeFleet(obj))
	}
	slices.SortStableFunc(view.Fleets, func(a, b fleetSummary) int {
		return slices.Index(toneOrder, a.Badge.Tone) - slices.Index(toneOrder, b.Badge.Tone)
	})
	view.Fleets, view.Pages = paginate(r, view.Fleets, fleetsPerPage)
	return page{title: "Fleets", template: "fleets", data: view}, nil
}

func (r *request) getFleet() (*core.Fleet, error) {
	return r.client.Convoy.Fleets(r.key.Namespace).Get(r.ctx, r.key.Name, metav1.GetOptions{})
}

type fleetView struct {
	fleetSummary
	Stages []stageColumn
	// Others are the members that get no candidates.
	Others    []memberCell
	Approvals []approval
	// Candidates are sorted newest first.
	Candidates []core.FleetCandidate
}

type stageColumn struct {
	core.FleetStageStatus
	Current, Next string
	Cells         []memberCell
	Actions       []action
}

type memberCell struct {
	core.FleetMember
	// Link is empty until the member has a Release.
	Link string
}

func fleetPage(r *request) (page, error) {
	r.watchFleets()
	obj, err := r.getFleet()
	if err != nil {
		return page{}, err
	}
	view := fleetView{fleetSummary: summarizeFleet(obj), Approvals: r.prepare(fleetApprovals(obj)), Candidates: slices.Clone(obj.Status.Candidates)}
	slices.Reverse(view.Candidates)
	describe := func(number int64) string {
		if candidate := fleet.Candidate(&obj.Status, number); candidate != nil {
			return fleet.Describe(candidate)
		}
		return ""
	}
	for i, stage := range obj.Status.Stages {
		stage.Message = withoutCommand(stage.Message)
		view.Stages = append(view.Stages, stageColumn{
			stage, describe(stage.Candidate), describe(stage.NextCandidate), cellsOf(obj, cli.MembersOf(obj, stage.Name)), r.authorize(stageActions(obj, &obj.Status.Stages[i])),
		})
	}
	view.Others = cellsOf(obj, slices.DeleteFunc(slices.Clone(obj.Status.Members), fleet.IsInStage))
	return page{title: obj.Name + " · Fleet", template: "fleet", data: view}, nil
}

func cellsOf(obj *core.Fleet, members []core.FleetMember) (cells []memberCell) {
	for _, member := range members {
		cell := memberCell{FleetMember: member}
		if member.Candidate != 0 || member.UID != "" {
			cell.Link = releasePath(obj.Namespace, member.Release)
		}
		cells = append(cells, cell)
	}
	return cells
}

func fleetDiffLink(obj *core.Fleet, cluster string, candidate int64) string {
	return link(fleetPath(obj.Namespace, obj.Name)+"/diff", "cluster", cluster, "candidate", fmt.Sprint(candidate))
}

// memberDiff renders a candidate for a member. That is slow, so the answer is kept until the member gets another candidate.
func (r *request) memberDiff(obj *core.Fleet, member core.FleetMember, candidate int64) (*core.DiffResult, error) {
	key := fmt.Sprint("member diff ", obj.UID, " ", member.Cluster, " ", member.Candidate, " ", candidate)
	return remember(r.Session, key, time.Minute, func() (*core.DiffResult, error) {
		result, err := r.clientFor(obj.Namespace, io.Discard, io.Discard).DiffMember(r.ctx, obj, member.Cluster, candidate)
		if err == nil && result.Failure != "" {
			return nil, errors.New(result.Failure)
		}
		return result, err
	})
}

func (r *request) readMemberDiff(obj *core.Fleet, member core.FleetMember, candidate int64, a *approval) {
	result, err := r.memberDiff(obj, member, candidate)
	if a.Problem = problemOf(err); err != nil {
		return
	}
	a.Diff, a.HasHooks, a.Hooks = firstChanges(a.MoreLink, nil, result.Objects), true, describePredictions(result)
	for _, warning := range result.Warnings {
		a.Details = append(a.Details, asSentence(warning))
	}
}

func describePredictions(result *core.DiffResult) (hooks []string) {
	for _, hook := range result.Hooks {
		if mayRun(hook.Runs) {
			hooks = append(hooks, describeHook(hook.Name, hook.Phase, hook.Runs))
		}
	}
	return hooks
}

type fleetDiffView struct {
	fleetSummary
	Cluster   string
	Candidate int64
	Clusters  []string
	Hooks     []string
	Problem   *problem
	// Diff is nil while it is loading.
	Diff *diffView
}

func fleetDiffPage(r *request) (page, error) {
	r.watchFleets()
	obj, err := r.getFleet()
	if err != nil {
		return page{}, err
	}
	view := fleetDiffView{fleetSummary: summarizeFleet(obj), Cluster: r.query.Get("cluster"), Candidate: r.number("candidate")}
	members := cli.MembersOf(obj, "")
	for _, member := range members {
		view.Clusters = append(view.Clusters, member.Cluster)
	}
	switch i := slices.Index(view.Clusters, view.Cluster); {
	case i < 0:
		view.Problem = problemOf(notFoundError(fmt.Sprintf("the Fleet has no member for the Cluster %q", view.Cluster)))
	case !r.isFirstVersion():
		result, err := r.memberDiff(obj, members[i], view.Candidate)
		if view.Problem = problemOf(err); err == nil {
			view.Diff, view.Hooks = newDiffView(r, nil, result.Objects), describePredictions(result)
			r.client.Warn(result.Warnings)
		}
	}
	return page{title: obj.Name + " · Diff", template: "fleetDiff", data: view}, nil
}
