package hook

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// create creates the workload of a run. The workload is started only after its UID is stored in the run's entry.
func (p *planner) create(hook *Hook, run protocol.Run) {
	obj, err := p.scope.Build(*hook, run.Attempt)
	if err != nil {
		run.TemplateDigest = ""
		p.finish(run, core.HookFailed, err.Error())
		return
	}
	run.ResourceNamespace = obj.GetNamespace()
	obj.SetName(run.ResourceName)
	if hook.deleteBeforeCreation && !p.deleteEarlierWorkloads(run, obj) {
		return
	}
	action := Action{Step: Step{Verb: Create, Ref: manifest.RefOf(obj), Run: run.Reference()}, Object: obj, GatePods: isSinglePodJob(obj)}
	action.AssessHealth, action.RunAs = hook.isAwaited(), run.Account()
	if hook.Phase == core.PhasePreSync && protocol.IsOpen(p.Release, hook.Phase) && hook.RunAs == nil {
		action.Dependencies = manifest.HookDependencies(p.Content.Objects(), obj)
		// The syncer creates the target namespace only after the gates.
		if p.isAtGates() && obj.GetNamespace() == protocol.TargetNamespace(p.Release) {
			action.NamespaceMetadata = protocol.Policy(p.Release, p.sync.Overrides).CreateNamespace
		}
	}
	switch outcome, done := p.requestAction(action); {
	case !done:
	case outcome.Error != "":
		p.handleActionError(run, "create", action.Ref, outcome)
	case outcome.AlreadyExists && !isAdoptable(outcome.Found[0], obj):
		p.resolveNameConflict(hook, run, outcome.Found[0], obj)
	case action.IsJobOrPod():
		run.ResourceUID, run.StartedAt, run.Message = outcome.Found[0].UID, p.now(), ""
		p.requestAction(actionOn(Start, run))
	case hook.isAwaited():
		run.ResourceUID, run.StartedAt = outcome.Found[0].UID, p.now()
		p.assess(run, outcome.Found[0])
	default:
		run.ResourceUID = outcome.Found[0].UID
		p.finish(run, core.HookSucceeded, "")
	}
}

// handleActionError puts the error of a failed action in the run's message. A permanent error also fails the run. After any other
// error, the run stays in the state Running and the action is retried.
func (p *planner) handleActionError(run protocol.Run, operation string, object manifest.Ref, outcome Outcome) {
	run.Message = fmt.Sprintf("cannot %s %s: %s", operation, object, outcome.Error)
	if outcome.Permanent {
		p.finish(run, core.HookFailed, run.Message)
	}
}

// isAdoptable reports whether an existing object can be used as the run's workload: the executor created it for this run before a
// crash, and it has not been started.
func isAdoptable(found *Workload, desired *unstructured.Unstructured) bool {
	return found.Digest == desired.GetAnnotations()[annotationDigest] && !found.Deleting && (found.Held || !found.IsJobOrPod())
}

// resolveNameConflict handles an existing object that has the name of a run's workload but cannot be adopted. Depending on the
// object, the run fails, waits, deletes the object, or continues without deleting it.
func (p *planner) resolveNameConflict(hook *Hook, run protocol.Run, existing *Workload, desired *unstructured.Unstructured) {
	next := deletion.AnnotationsOf(desired)
	decision := p.mayDelete(existing, existing.Annotations.WithProtectionOf(next), core.CauseHookReplaced)
	// Several Releases often share a Namespace or a CRD. That is safe, because such an object is only updated and
	// is never cleaned up.
	isShared := existing.Is(manifest.Namespace) || existing.Is(manifest.CRD)
	policyErr := deletion.CheckHookPolicy(existing.Ref, existing.IsHook, next)
	switch {
	case p.belongsToAnotherRelease(existing) && !isShared && (existing.OwnerUID != "" || !existing.IsJobOrPod()):
		p.finish(run, core.HookFailed, fmt.Sprintf("%s belongs to another Release, %s; give the hook a different name", existing.Ref, existing.Release))
	case hook.Source != core.HookFromChart && !existing.Held:
		p.finish(run, core.HookFailed, nameConflictMessage(existing.Ref))
	case policyErr != nil:
		p.finish(run, core.HookFailed, policyErr.Error())
	case existing.Hook.Name != "" && existing.ReleaseUID != p.Release.UID && p.mayStillRun(existing):
		run.Message = fmt.Sprintf("waiting for %s, a hook of another Release, to finish", existing.Ref)
		p.scheduleRequeue(p.Now.Add(retryInterval))
	case decision.Permission != deletion.Allowed && !existing.Deleting && !p.isOwnAndHeld(existing):
		p.keepExisting(hook, run, existing, desired)
	default:
		p.deleteAndWait(run, existing)
		// Poll, because only the Jobs and Pods of this Release are watched.
		if existing.Deleting {
			p.scheduleRequeue(p.Now.Add(retryInterval))
		} else {
			p.scheduleRequeue(p.Now.Add(retryInterval / 20))
		}
	}
}

func nameConflictMessage(existing manifest.Ref) string {
	return fmt.Sprintf("%s already exists and was not created for this run; retry the hook to run it under a new name", existing)
}

// isOwnAndHeld reports whether a workload belongs to this Release and has never been started.
func (p *planner) isOwnAndHeld(workload *Workload) bool {
	return workload.Held && workload.ReleaseUID == p.Release.UID
}

// keepExisting runs a hook whose name is used by an object that must not be deleted. A Job, a Pod or a Workflow is created under
// a unique name, because updating the existing one would not run it again. An object of any other kind is updated in place.
func (p *planner) keepExisting(hook *Hook, run protocol.Run, existing *Workload, desired *unstructured.Unstructured) {
	if existing.IsJobOrPod() || existing.Is(manifest.Workflow) && hook.isAwaited() {
		uniqueName := naming.Name(p.scope.workloadRef(hook, run.Attempt).Name, p.scope.runHash(hook, run.Attempt))
		if run.ResourceName == uniqueName {
			p.finish(run, core.HookFailed, nameConflictMessage(existing.Ref))
			return
		}
		run.ResourceName = uniqueName
		p.create(hook, run)
		return
	}
	update := existing.action(Update)
	update.Object, update.RemoveOwner = desired, existing.Abandoned
	switch outcome, done := p.requestAction(update); {
	case !done:
	case outcome.Error != "":
		p.handleActionError(run, "update", existing.Ref, outcome)
	case hook.isAwaited():
		run.ResourceUID, run.StartedAt = existing.UID, p.now()
		p.reconcileAwaitedRun(run)
	default:
		run.ResourceUID = existing.UID
		p.finish(run, core.HookSucceeded, "")
	}
}

// mayStillRun reports whether a Job, a Pod or a Workflow is running or may start soon. A workload that has been held for a
// long time counts as abandoned.
func (p *planner) mayStillRun(workload *Workload) bool {
	const abandonedAfter = 30 * time.Second
	return workload.isRunningWorkflow() ||
		workload.IsJobOrPod() && workload.Result == "" && (!workload.Held || p.Now.Sub(workload.CreatedAt) < abandonedAfter)
}

// deleteEarlierWorkloads deletes the workloads of the hook's earlier runs. It returns true when only protected
// workloads are left.
func (p *planner) deleteEarlierWorkloads(run protocol.Run, desired *unstructured.Unstructured) bool {
	allDeleted := true
	for _, workload := range p.Workloads {
		if workload.Hook == run.Hook() && workload.JobUID == "" && workload.Ref != manifest.RefOf(desired) && !run.Finished() &&
			p.mayDelete(workload, workload.Annotations, core.CauseHookReplaced).Permission == deletion.Allowed {
			p.deleteAndWait(run, workload)
			allDeleted = false
		}
	}
	return allDeleted
}

// deleteAndWait deletes an object that prevents a run from starting, and reports the wait in the run's message.
func (p *planner) deleteAndWait(run protocol.Run, earlier *Workload) {
	run.Message = fmt.Sprintf("waiting for the earlier %s to be deleted", earlier.Ref)
	if earlier.Deleting {
		return
	}
	cause := core.CauseHookReplaced
	if p.isOwnAndHeld(earlier) {
		cause = core.CauseHookStopped
	}
	if outcome, _ := p.delete(earlier, cause); outcome.Error != "" {
		p.handleActionError(run, "delete the earlier", earlier.Ref, outcome)
	}
}
