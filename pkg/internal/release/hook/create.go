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

// create gives a run its workload. Until the workload's UID is in the entry, nothing has run.
func (p *planner) create(hook *Hook, run protocol.Run) {
	obj, err := p.scope.Build(*hook, run.Attempt)
	if err != nil {
		run.TemplateDigest = ""
		p.finish(run, core.HookFailed, err.Error())
		return
	}
	run.ResourceNamespace = obj.GetNamespace()
	obj.SetName(run.ResourceName)
	if hook.deleteEarlier && !p.clearEarlier(run, obj) {
		return
	}
	action := Action{Step: Step{Verb: Create, Ref: manifest.RefOf(obj), Run: run.Reference()}, Object: obj, GatePods: asksForOnePod(obj)}
	if hook.Phase == core.PhasePreSync && protocol.IsOpen(p.Release, hook.Phase) {
		action.Needs = manifest.Needs(p.Content.Objects(), obj)
	}
	switch outcome, done := p.try(action); {
	case !done:
	case outcome.Problem != "":
		p.setBack(run, "cannot be created", outcome)
	case outcome.Taken && !isAdoptable(outcome.Found[0], obj):
		p.replace(hook, run, outcome.Found[0], obj)
	case action.IsJobOrPod():
		run.ResourceUID, run.StartedAt, run.Message = outcome.Found[0].UID, p.now(), ""
		p.try(on(Start, run))
	default:
		run.ResourceUID = outcome.Found[0].UID
		p.finish(run, core.HookSucceeded, "")
	}
}

// setBack fails a run for a refusal, and else has it say what it is waiting out.
func (p *planner) setBack(run protocol.Run, what string, outcome Outcome) {
	run.Message = fmt.Sprintf("its %s %s: %s", run.Kind, what, outcome.Problem)
	if outcome.Refused {
		p.finish(run, core.HookFailed, run.Message)
	}
}

// isAdoptable reports whether the executor created an object for this run before a crash, and the object has not started.
func isAdoptable(found *Workload, wanted *unstructured.Unstructured) bool {
	return found.Digest == wanted.GetAnnotations()[annotationDigest] && !found.Deleting && (found.Held || !found.IsJobOrPod())
}

// replace deals with an object that has the name of a run's workload, and is never taken for it.
func (p *planner) replace(hook *Hook, run protocol.Run, occupant *Workload, wanted *unstructured.Unstructured) {
	next := deletion.AnnotationsOf(wanted)
	decision := p.mayDelete(occupant, occupant.Annotations.WithProtectionOf(next), core.CauseHookReplaced)
	// Releases often share a Namespace or a CRD. An update takes nothing from it, and no cleanup follows.
	isShared := occupant.Is(manifest.Namespace) || occupant.Is(manifest.CRD)
	policyErr := deletion.CheckHookPolicy(occupant.Ref, occupant.IsHook, next)
	switch {
	case p.isOfAnotherRelease(occupant) && !isShared && (occupant.OwnerUID != "" || !occupant.IsJobOrPod()):
		p.finish(run, core.HookFailed, fmt.Sprintf("%s belongs to another Release, %s", occupant.Ref, occupant.Release))
	case hook.Source == core.HookFromLifecycle && !occupant.Held:
		p.finish(run, core.HookFailed, fmt.Sprintf("%s is already there, and is not this run's", occupant.Ref))
	case policyErr != nil:
		p.finish(run, core.HookFailed, policyErr.Error())
	case occupant.Hook.Name != "" && occupant.ReleaseUID != p.Release.UID && p.mayStillRun(occupant):
		run.Message = fmt.Sprintf("waiting for %s, a hook of another Release, to end", occupant.Ref)
		p.lookAt(p.Now.Add(retryPause))
	case decision.Permission != deletion.Allowed && !occupant.Deleting && !p.isOwnAndInert(occupant):
		p.keepOccupant(hook, run, occupant, wanted)
	default:
		p.await(run, occupant)
		// No watch sees an object that is not a Job or a Pod of ours.
		if occupant.Deleting {
			p.lookAt(p.Now.Add(retryPause))
		} else {
			p.lookAt(p.Now.Add(retryPause / 20))
		}
	}
}

// isOwnAndInert reports whether a workload is one of this Release's that has never started.
func (p *planner) isOwnAndInert(workload *Workload) bool {
	return workload.Held && workload.ReleaseUID == p.Release.UID
}

// keepOccupant runs a hook whose name is taken by an object that must not be deleted. A Job or a Pod gets a name of its own,
// since an update would not run it again. Any other object is updated in place.
func (p *planner) keepOccupant(hook *Hook, run protocol.Run, occupant *Workload, wanted *unstructured.Unstructured) {
	if occupant.IsJobOrPod() {
		ownName := naming.Name(p.scope.workloadRef(hook, run.Attempt).Name, p.scope.runHash(hook, run.Attempt))
		if run.ResourceName == ownName {
			p.finish(run, core.HookFailed, fmt.Sprintf("%s is already there, and is not this run's", occupant.Ref))
			return
		}
		run.ResourceName = ownName
		p.create(hook, run)
		return
	}
	switch outcome, done := p.try(Action{Step: Step{Verb: Update, Ref: occupant.Ref, UID: occupant.UID}, Object: wanted, RemoveOwner: occupant.Abandoned}); {
	case !done:
	case outcome.Problem != "":
		p.setBack(run, "cannot be updated", outcome)
	default:
		run.ResourceUID = occupant.UID
		p.finish(run, core.HookSucceeded, "")
	}
}

// mayStillRun is false of a workload that has ended, and of one that has been inert for so long that nobody will start it.
func (p *planner) mayStillRun(workload *Workload) bool {
	const abandonedAfter = 30 * time.Second
	return workload.IsJobOrPod() && workload.Result == "" && (!workload.Held || p.Now.Sub(workload.CreatedAt) < abandonedAfter)
}

// clearEarlier deletes the workloads of the hook's earlier runs, and is true once they have gone.
func (p *planner) clearEarlier(run protocol.Run, wanted *unstructured.Unstructured) bool {
	cleared := true
	for _, workload := range p.Workloads {
		if workload.Hook == run.Hook() && workload.JobUID == "" && workload.Ref != manifest.RefOf(wanted) && !run.Finished() &&
			p.mayDelete(workload, workload.Annotations, core.CauseHookReplaced).Permission == deletion.Allowed {
			p.await(run, workload)
			cleared = false
		}
	}
	return cleared
}

// await deletes an object that is in a run's way.
func (p *planner) await(run protocol.Run, obstacle *Workload) {
	run.Message = fmt.Sprintf("waiting for the earlier %s to be deleted", obstacle.Ref)
	if obstacle.Deleting {
		return
	}
	cause := core.CauseHookReplaced
	if p.isOwnAndInert(obstacle) {
		cause = core.CauseHookStopped
	}
	if outcome, _ := p.delete(obstacle, cause); outcome.Problem != "" {
		p.setBack(run, "cannot take the place of an earlier one", outcome)
	}
}
