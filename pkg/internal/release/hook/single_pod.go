package hook

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// The Job controller can create more Pods than a Job asks for: it repeats a create whose answer was lost, and it replaces
// the Pods of a Job that was suspended. So each Pod of a Job that asks for one run is created with a scheduling gate.
// The executor stores the UID of one Pod, and removes the gate from that Pod alone.

// asksForOnePod reports whether an object is a Job that wants a single Pod, and no retry after any failure.
func asksForOnePod(obj *unstructured.Unstructured) bool {
	var job batchv1.Job
	if !manifest.RefOf(obj).Is(manifest.Job) || !readBody(obj, &job) {
		return false
	}
	spec := job.Spec
	retriesSomeFailures := spec.PodFailurePolicy != nil && slices.ContainsFunc(spec.PodFailurePolicy.Rules, func(rule batchv1.PodFailurePolicyRule) bool {
		return rule.Action == batchv1.PodFailurePolicyActionIgnore
	})
	// The Pods of a Job with another controller, such as MultiKueue, may run in another cluster, where nobody would remove the gate.
	return ptr.Deref(spec.ManagedBy, batchv1.JobControllerName) == batchv1.JobControllerName && !retriesSomeFailures &&
		ptr.Equal(spec.BackoffLimit, ptr.To[int32](0)) && ptr.Deref(spec.Completions, 1) == 1 && ptr.Deref(spec.Parallelism, 1) == 1
}

// WithGatedPods returns a copy of a Job whose Pods are created with the scheduling gate.
func WithGatedPods(job *unstructured.Unstructured) *unstructured.Unstructured {
	job = job.DeepCopy()
	spec := draft{job.Object}.at("spec")
	// Without this, the Job would wait for a surplus Pod to end instead of deleting it.
	spec.fields["completions"] = int64(1)
	pod := spec.at("template").at("spec")
	if node, _ := pod.fields["nodeName"].(string); node != "" {
		// With the gate, this Pod goes through the scheduler. It must still reach its node if that is tainted or cordoned.
		pod.fields["tolerations"] = append(pod.list("tolerations"), map[string]any{"operator": "Exists", "effect": "NoSchedule"})
	}
	gate(spec.at("template"))
	return job
}

// followOnePod chooses the Pod of a Job that gates its Pods, and starts it. It returns false if there is nothing to do.
func (p *planner) followOnePod(run protocol.Run, seen sighting) bool {
	if !seen.workload.GatesPods {
		return false
	}
	chosen := seen.pod(run.PodUID)
	// The watch of Pods may be behind that of Jobs, or not be allowed.
	if chosen == nil && !seen.workload.Started && (run.PodUID != "" || p.Now.Sub(run.StartedAt.Time) > patience) {
		var read bool
		if seen, read = p.read(run); !read || seen.workload == nil {
			return true
		}
		chosen = seen.pod(run.PodUID)
	}
	if run.PodUID == "" || chosen != nil && chosen.Held && chosen.Deleting {
		// A Pod that is deleted while it has its gate has not run, and never will.
		if chosen, run.PodUID = choosePod(seen), ""; chosen != nil {
			run.PodUID = chosen.UID
		}
	}
	switch {
	case run.PodUID == "":
		return false
	case chosen == nil && !seen.workload.Started && seen.workload.Result == "":
		// The Job has not counted the Pod, so it would wait for ever for a replacement that must not start.
		p.finish(run, core.HookFailed, "its Pod was deleted before its result was read, and may have run, so no other Pod is started")
	case chosen != nil && chosen.Held:
		p.startPod(run, chosen)
	default:
		return false
	}
	return true
}

// choosePod prefers a Pod that has lost its gate by any means, and then the oldest, which the Job controller deletes last.
func choosePod(seen sighting) *Workload {
	if len(seen.pods) > 0 {
		return seen.pods[0]
	}
	waiting := slices.DeleteFunc(slices.Clone(seen.gated), func(pod *Workload) bool { return pod.Deleting })
	if len(waiting) == 0 {
		return nil
	}
	return slices.MinFunc(waiting, compareAge)
}

func (p *planner) startPod(run protocol.Run, pod *Workload) {
	outcome, _ := p.try(Action{Step: Step{Verb: Start, Ref: pod.Ref, UID: pod.UID}})
	if outcome.Refused {
		// An earlier try may have worked, and its answer been lost.
		if seen, read := p.read(run); !read || seen.pod(pod.UID) == nil || !seen.pod(pod.UID).Held {
			return
		}
	}
	if outcome.Problem != "" {
		p.setBack(run, "has a Pod that cannot be started", outcome)
	}
}
