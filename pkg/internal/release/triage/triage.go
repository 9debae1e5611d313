// Package triage sums up a Release for a person: whether someone has to act, why, and which command to run next. It does no I/O.
package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These values of Advice.Reason are not reasons of a condition.
const (
	// ReasonUnhealthy means that a workload has a known fault, such as a crash loop, and is not degraded yet.
	ReasonUnhealthy = "Unhealthy"
	// ReasonHookStuck means that the Pod of a running hook cannot start or cannot finish.
	ReasonHookStuck = "HookStuck"
)

// Advice sums up the state of a Release.
type Advice struct {
	// NeedsPerson is true if the Release is not expected to get any further until someone acts.
	NeedsPerson bool
	// Reason is the reason of the condition that the Advice is about, or one of the reasons of this package.
	Reason string
	// Cause is one line that says what is wrong, or what the Release is waiting for. It is empty if all is well. It can
	// contain text that users have written.
	Cause string
	// Command is what to run next, and Purpose says why, such as "to see the logs". Both are set if NeedsPerson is true.
	Command, Purpose string
	// InTarget is true if Command has to be run against the Release's target cluster.
	InTarget bool

	// Run is the failed hook that blocks the Release, if any.
	Run *protocol.Run
	// Container is a container in the target cluster that has crashed, if any.
	Container *Container
}

// Container identifies a container.
type Container struct {
	Namespace, Pod, Name string
}

// Of returns the Advice for a Release.
func Of(release *core.Release) Advice {
	ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
	if ready == nil || release.Status.ObservedGeneration != release.Generation {
		return Advice{Reason: core.ReasonProgressing, Cause: fmt.Sprintf("convoy-controller-manager has not observed generation %d yet", release.Generation)}
	}
	advice := mostUrgent(ofFailure(release, ready), ofHooks(release), ofObjects(release), ofWait(release, ready), ofDifferences(release))
	if advice.Reason == "" {
		if advice.Reason = ready.Reason; ready.Status != metav1.ConditionTrue {
			advice.Cause = cmp.Or(ready.Message, ready.Reason)
		}
	}
	// Many messages end with the advice to run the same command.
	if end := strings.LastIndex(advice.Cause, "; "); end > 0 && advice.Command != "" && strings.HasSuffix(advice.Cause, advice.Command) {
		advice.Cause = advice.Cause[:end]
	}
	advice.Cause, advice.Container = diagnosis.OneLine(advice.Cause), crashedContainer(release)
	return advice
}

// mostUrgent returns the first Advice that needs a person or, if there is none, the first that has a reason.
func mostUrgent(candidates ...Advice) Advice {
	if i := slices.IndexFunc(candidates, func(advice Advice) bool { return advice.NeedsPerson }); i >= 0 {
		return candidates[i]
	}
	return cmp.Or(candidates...)
}

// act returns an Advice that needs a person.
func act(reason, cause, purpose, command string) Advice {
	return Advice{NeedsPerson: true, Reason: reason, Cause: cmp.Or(cause, reason), Purpose: purpose, Command: command}
}

// ofFailure is about a render, a sync or a deletion that has failed for a reason other than a hook.
func ofFailure(release *core.Release, ready *metav1.Condition) Advice {
	run := func(purpose, command string) Advice { return act(ready.Reason, ready.Message, purpose, command) }
	switch ready.Reason {
	case core.ReasonSourceNotReady:
		return run("to see the state of the source", describeSource(release, ready.Message))
	case core.ReasonClusterNotReady, core.ReasonUnreachable:
		return run("to see the state of the Cluster", describeCluster(release))
	case core.ReasonRenderFailed:
		return run("to check a fix without deploying it", protocol.Command(release, "sync", "--dry-run"))
	case core.ReasonRevisionLost, core.ReasonRevisionNotStored:
		return run("to try again", protocol.Command(release, "sync"))
	case core.ReasonPinNotFound:
		return run("to list the renders that can be pinned", protocol.Command(release, "history"))
	case core.ReasonRolledBack:
		return run("push a fix or, to try the same render again", protocol.Command(release, "sync"))
	case core.ReasonDependencyCycle, core.ReasonDependencyTimeout:
		return run("to see the state of the other Releases", "kubectl get releases."+core.GroupName+" -n "+release.Namespace)
	case core.ReasonPolicyUnavailable:
		return run("to see the policies", "kubectl get releasepolicies")
	case core.ReasonDryRunFailed, core.ReasonApplyFailed, core.ReasonPruneFailed:
		// A wave also fails if an object of an earlier wave is degraded.
		if advice := ofObjects(release); advice.InTarget && advice.Reason == core.ReasonDegraded && strings.Contains(ready.Message, "cannot start because of") {
			advice.Reason, advice.Cause = ready.Reason, ready.Message
			return advice
		}
		if meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionStalled) {
			return run("to try again after a fix", protocol.Command(release, "sync"))
		}
		return run("to see what the sync would change", protocol.Command(release, "diff"))
	}
	if deletion := release.Status.Deletion; deletion != nil && deletion.UnreachableSince != nil {
		return run("to see the state of the Cluster", describeCluster(release))
	}
	return Advice{}
}

// ofWait is about a sync or a deletion that is held back on purpose.
func ofWait(release *core.Release, ready *metav1.Condition) Advice {
	switch ready.Reason {
	case core.ReasonWaitingForApproval:
		if open := protocol.OpenApprovals(release); len(open) > 0 {
			return act(ready.Reason, ready.Message, "to approve", protocol.HookCommand(release, "approve", open[0].Name, "--reason", "TEXT"))
		}
		return act(ready.Reason, ready.Message, "to approve", protocol.Command(release, "approve"))
	case core.ReasonWaitingForSync:
		return act(ready.Reason, ready.Message, "to sync it", protocol.Command(release, "sync"))
	case core.ReasonWaitingForDependents:
		return act(ready.Reason, ready.Message, "to go on without them", protocol.Command(release, "approve"))
	case core.ReasonSuspended:
		return act(ready.Reason, ready.Message, "to resume it", protocol.Command(release, "resume"))
	}
	return Advice{}
}

// ofDifferences is about a Release that is applied, but whose cluster differs from the render.
func ofDifferences(release *core.Release) Advice {
	inSync := meta.FindStatusCondition(release.Status.Conditions, core.ConditionInSync)
	if inSync == nil || inSync.Status != metav1.ConditionFalse {
		return Advice{}
	}
	switch drift := release.Status.Objects.Drift; inSync.Reason {
	case core.ReasonWaitingForApproval:
		return act(inSync.Reason, inSync.Message, "to approve", protocol.Command(release, "approve"))
	case core.ReasonPruneFailed:
		return act(inSync.Reason, inSync.Message, "to see what is left to prune", protocol.Command(release, "diff"))
	case core.ReasonDrifted:
		advice := act(inSync.Reason, inSync.Message, "to see the difference", protocol.Command(release, "diff"))
		advice.NeedsPerson = !repairsDrift(release) || drift.Failure != "" || drift.Restored || strings.Contains(inSync.Message, "is not reverted")
		return advice
	}
	return Advice{}
}

func repairsDrift(release *core.Release) bool {
	return release.Spec.SyncPolicy.Automatic && ptr.Deref(release.Spec.SyncPolicy.SelfHeal, true) && !release.Spec.Suspend
}

// namedSource matches the source that the message of SourceNotReady is about. A Release can have several sources.
var namedSource = regexp.MustCompile(`\b(GitRepository|HelmRegistry|OCIRegistry) "([a-z0-9][a-z0-9.-]*)"`)

func describeSource(release *core.Release, message string) string {
	if match := namedSource.FindStringSubmatch(message); match != nil {
		return describe(strings.ToLower(match[1])+"."+source.GroupName, release.Namespace, match[2])
	}
	return fmt.Sprintf("kubectl get gitrepositories.%[1]s,helmregistries.%[1]s,ociregistries.%[1]s -n %[2]s", source.GroupName, release.Namespace)
}

// describeCluster names the API group, because other projects also have a kind Cluster.
func describeCluster(release *core.Release) string {
	return describe("cluster."+core.GroupName, release.Namespace, release.Spec.ClusterRef.Name)
}

func describe(resource, namespace, name string) string {
	if namespace == "" {
		return text.Command("kubectl describe", []string{resource, name})
	}
	return text.Command("kubectl describe", []string{resource, name}, "-n", namespace)
}
