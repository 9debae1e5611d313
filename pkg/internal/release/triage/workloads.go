package triage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// stuckRun matches the messages of a running hook that do not occur in an ordinary run.
var stuckRun = regexp.MustCompile(`cannot start: |cannot be scheduled|CrashLoopBackOff|keeps the Pod running|was suspended by`)

// ofHooks is about a hook that has failed and blocks the Release, or that is stuck.
func ofHooks(release *core.Release) Advice {
	summary := protocol.Summarize(release)
	for _, run := range summary.Blocking {
		// A failed hook is pending again once it has been edited.
		if run.Phase == core.PhaseSyncFailed || protocol.IsPending(release, run.Hook()) || run.RetryRequested() {
			continue
		}
		purpose, command := "to retry the hook after a fix", protocol.RerunCommand(release, run)
		switch {
		case run.IsApproval():
			purpose = "to ask for approval again"
		case run.ResourceUID != "" && run.Workload().IsJobOrPod():
			purpose, command = "to see the logs", protocol.HookCommand(release, "hook logs", run.Name, "--phase", protocol.FieldName(run.Phase))
		case protocol.RerunOf(release, run) == protocol.RerunBySync:
			purpose = "to run the hook again after a fix"
		}
		advice := act(core.ReasonHookFailed, protocol.DescribeRuns(run), purpose, command)
		advice.Run = &run
		return advice
	}
	for _, run := range summary.Running {
		if run.ResourceName != "" && run.Stopping == "" && stuckRun.MatchString(run.Message) {
			advice := act(ReasonHookStuck, protocol.DescribeRuns(run), "to see the details", describeObject(run.Workload()))
			advice.InTarget = run.RunAs == nil
			return advice
		}
	}
	return Advice{}
}

// currentProblems returns no problems while the health is unknown, because the status then still has the last known ones.
func currentProblems(release *core.Release) []core.ObjectProblem {
	if healthy := meta.FindStatusCondition(release.Status.Conditions, core.ConditionHealthy); healthy != nil && healthy.Status == metav1.ConditionUnknown {
		return nil
	}
	return release.Status.Objects.Problems
}

// ofObjects is about the unhealthy object that says the most about what is wrong.
func ofObjects(release *core.Release) Advice {
	problems := currentProblems(release)
	if len(problems) == 0 {
		return Advice{}
	}
	problem := slices.MaxFunc(problems, func(a, b core.ObjectProblem) int { return urgency(a) - urgency(b) })
	if urgency(problem) == 0 {
		return Advice{}
	}
	ref := manifest.Ref{APIVersion: problem.APIVersion, Kind: problem.Kind, Namespace: problem.Namespace, Name: problem.Name}
	cause := diagnosis.Parse(problem)
	advice := act(core.ReasonDegraded, text.WithDetail(ref.String(), problem.Message), "to see the details", describeObject(ref))
	if len(problems) > 1 {
		advice.Cause += fmt.Sprintf(" (%d objects are not healthy)", len(problems))
	}
	advice.InTarget = true
	switch {
	case problem.Health == core.ObjectMissing:
		advice.Purpose, advice.Command, advice.InTarget = "to create it again", protocol.Command(release, "sync"), false
	case cause.HasLogs():
		// Between two runs, this prints the run that has crashed. With --previous, it may ask for a run that the kubelet has removed.
		advice.Purpose, advice.Command = "to see the logs", text.Command("kubectl logs", []string{cause.Pod}, "-c", cause.Container, "-n", ref.Namespace)
	case cause.Pod != "":
		advice.Command = describe("pod", ref.Namespace, cause.Pod)
	}
	if problem.Health == core.ObjectProgressing {
		if advice.Reason, advice.NeedsPerson = ReasonUnhealthy, cause.IsFault(); !advice.NeedsPerson {
			advice.Reason = core.ReasonProgressing
		}
	}
	return advice
}

// urgency is 0 for an object that is progressing for no known reason.
func urgency(problem core.ObjectProblem) int {
	switch cause := diagnosis.Parse(problem); {
	case cause.IsFault():
		return 3
	case problem.Health != core.ObjectProgressing:
		return 2
	case cause.Found():
		return 1
	default:
		return 0
	}
}

func describeObject(ref manifest.Ref) string {
	resource := strings.ToLower(ref.Kind)
	if ref.IsCustom() {
		resource += "." + ref.GroupVersionKind().Group
	}
	return describe(resource, ref.Namespace, ref.Name)
}

func crashedContainer(release *core.Release) *Container {
	for _, problem := range currentProblems(release) {
		if cause := diagnosis.Parse(problem); cause.HasLogs() {
			return &Container{Namespace: problem.Namespace, Pod: cause.Pod, Name: cause.Container}
		}
	}
	return nil
}
