package notification

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// fleetProblem is an error of a Fleet that is not a change of a candidate's phase.
type fleetProblem struct {
	// reason and stage identify the problem.
	reason, stage  string
	summary, cause string
	// isUnknown means that the status shows neither the problem nor its end.
	isUnknown bool
}

// problemMessages returns FleetFailed for each problem that has not been announced, or FleetRecovered if the last one has ended.
// ongoing is the next value of announced.
func problemMessages(obj *core.Fleet, announced []string) (ongoing []string, messages []Message) {
	if obj.Spec.Suspend || obj.DeletionTimestamp != nil {
		return announced, nil
	}
	for _, problem := range problemsOf(&obj.Status) {
		switch key := problem.reason + "/" + problem.stage; {
		case slices.Contains(announced, key):
			ongoing = append(ongoing, key)
		case !problem.isUnknown:
			message := aboutFleet(obj, extensions.EventFleetFailed, Failure, problem.summary)
			message.Stage, message.Cause = problem.stage, problem.cause
			ongoing, messages = append(ongoing, key), append(messages, message)
		}
	}
	if len(announced) > 0 && len(ongoing) == 0 {
		messages = append(messages, aboutFleet(obj, extensions.EventFleetRecovered, Success, "the Fleet has recovered"))
	}
	return ongoing, messages
}

// problemsOf uses the Ready condition only for what no other field shows. That condition has only the most urgent state, so a new
// candidate or a request for approval would look like a recovery.
func problemsOf(status *core.FleetStatus) (problems []fleetProblem) {
	if sources := meta.FindStatusCondition(status.Conditions, core.ConditionSourcesResolved); sources != nil && sources.Status == metav1.ConditionFalse {
		problems = append(problems, fleetProblem{reason: core.ReasonSourceNotReady, summary: "a source cannot be polled", cause: sources.Message})
	}
	switch ready := ptr.Deref(meta.FindStatusCondition(status.Conditions, core.ConditionReady), metav1.Condition{}); ready.Reason {
	case core.ReasonUnassignedCluster, core.ReasonTooManyClusters:
		problems = append(problems, fleetProblem{reason: ready.Reason, summary: "the selectors need a fix", cause: ready.Message},
			fleetProblem{reason: core.ReasonChartChanged, isUnknown: true})
	case core.ReasonSourceNotReady, core.ReasonProgressing:
		problems = append(problems, fleetProblem{reason: core.ReasonChartChanged, isUnknown: true})
	case core.ReasonChartChanged:
		problems = append(problems, fleetProblem{reason: ready.Reason, summary: "a candidate's chart has changed", cause: ready.Message})
	}
	for _, stage := range status.Stages {
		problem := fleetProblem{reason: core.ReasonDegraded, stage: stage.Name}
		switch {
		case stage.Phase == core.FleetPhaseEmpty:
			problem.reason, problem.summary, problem.cause = core.ReasonEmptyStage, fmt.Sprintf("stage %s has no member", stage.Name), stage.Message
		case stage.Failed > 0 && (stage.Phase == core.FleetPhasePassed || stage.Phase == core.FleetPhaseRolledBack):
			// In the other phases, failures are either allowed by maxFailures or announced as a halt.
			problem.summary, problem.cause = fmt.Sprintf("members of stage %s have failed", stage.Name), describeFailedMembers(status, stage.Name)
		case stage.Passed < stage.Members:
			problem.isUnknown = true
		default:
			continue
		}
		problems = append(problems, problem)
	}
	return problems
}

func describeFailedMembers(status *core.FleetStatus, stage string) string {
	var failed []string
	for _, member := range status.Members {
		if member.Stage == stage && member.State == core.FleetMemberFailed {
			failed = append(failed, text.WithDetail(member.Cluster, member.Message))
		}
	}
	return text.List(failed)
}
