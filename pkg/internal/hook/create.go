package hook

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
)

// create gives a run its workload. Until the workload's UID is in the entry, nothing has run.
func (p *planner) create(hook *Hook, run lifecycle.Run) {
	obj, err := p.scope.Build(*hook, run.Attempt)
	if err != nil {
		run.TemplateDigest = ""
		p.finish(run, core.HookFailed, err.Error())
		return
	}
	run.ResourceNamespace = obj.GetNamespace()
	if hook.deleteEarlier && !p.clearEarlier(run, obj) {
		return
	}
	action := Action{Step: Step{Verb: Create, Ref: manifest.RefOf(obj), Run: run.Reference()}, Object: obj}
	if hook.Phase == core.PhasePreSync && lifecycle.IsOpen(p.Release, hook.Phase) {
		action.Needs = manifest.Needs(p.Content.Objects(), obj)
	}
	switch outcome, done := p.try(action); {
	case !done:
	case outcome.Problem != "":
		p.setBack(run, "cannot be created", outcome)
	case outcome.Taken && !isAdoptable(outcome.Found[0], obj):
		p.evict(hook, run, outcome.Found[0])
	case runs(action.Ref):
		run.ResourceUID, run.StartedAt, run.Message = outcome.Found[0].UID, p.now(), ""
		p.try(on(Start, run))
	default:
		run.ResourceUID = outcome.Found[0].UID
		p.finish(run, core.HookSucceeded, "")
	}
}

// setBack fails a run for a refusal, and else has it say what it is waiting out.
func (p *planner) setBack(run lifecycle.Run, what string, outcome Outcome) {
	run.Message = fmt.Sprintf("its %s %s: %s", run.Kind, what, outcome.Problem)
	if outcome.Refused {
		p.finish(run, core.HookFailed, run.Message)
	}
}

// isAdoptable is true of an object that we created for this very run before a crash, and that has not started.
func isAdoptable(found *Workload, wanted *unstructured.Unstructured) bool {
	return found.Digest == wanted.GetAnnotations()[annotationDigest] && !found.Deleting && (found.Held || !runs(found.Ref))
}

// evict deals with an object that has the name of a run's workload, and is never taken for it.
func (p *planner) evict(hook *Hook, run lifecycle.Run, occupant *Workload) {
	switch {
	case occupant.ReleaseUID != "" && occupant.ReleaseUID != p.Release.UID && occupant.Hook.Name == "":
		p.finish(run, core.HookFailed, fmt.Sprintf("%s belongs to another Release", occupant.Ref))
	case hook.Source == core.HookFromLifecycle && !occupant.Held, occupant.Is(manifest.Claim) && occupant.Hook.Name == "":
		p.finish(run, core.HookFailed, fmt.Sprintf("%s is already there, and is not this run's", occupant.Ref))
	case occupant.Hook.Name != "" && occupant.ReleaseUID != p.Release.UID && p.mayStillRun(occupant):
		run.Message = fmt.Sprintf("waiting for %s, a hook of another Release, to end", occupant.Ref)
		p.lookAt(p.Now.Add(retryPause))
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

// mayStillRun is false of a workload that has ended, and of one that has been inert for so long that nobody will start it.
func (p *planner) mayStillRun(workload *Workload) bool {
	const abandonedAfter = 30 * time.Second
	return runs(workload.Ref) && workload.Result == "" && (!workload.Held || p.Now.Sub(workload.CreatedAt) < abandonedAfter)
}

// clearEarlier deletes the workloads of the hook's earlier runs, and is true once they have gone.
func (p *planner) clearEarlier(run lifecycle.Run, wanted *unstructured.Unstructured) bool {
	cleared := true
	for _, workload := range p.Workloads {
		if workload.Hook == run.Hook() && workload.JobUID == "" && workload.Ref != manifest.RefOf(wanted) && !run.Finished() {
			p.await(run, workload)
			cleared = false
		}
	}
	return cleared
}

// await deletes an object that is in a run's way.
func (p *planner) await(run lifecycle.Run, obstacle *Workload) {
	run.Message = fmt.Sprintf("waiting for the earlier %s to go", obstacle.Ref)
	if obstacle.Deleting {
		return
	}
	if outcome, _ := p.try(deletion(obstacle)); outcome.Problem != "" {
		p.setBack(run, "cannot take the place of an earlier one", outcome)
	}
}
