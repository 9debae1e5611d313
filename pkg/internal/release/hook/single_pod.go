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

// The Job controller can create more Pods than a Job asks for: it repeats a create request whose response was lost, and it
// replaces the Pods of a Job that was suspended. To run a single-Pod Job at most once, all of its Pods are created with a
// scheduling gate. The executor stores the UID of one Pod, and removes the gate from only that Pod.

// isSinglePodJob reports whether an object is a Job that runs one Pod and does not retry after any kind of failure.
func isSinglePodJob(obj *unstructured.Unstructured) bool {
	var job batchv1.Job
	if !manifest.RefOf(obj).Is(manifest.Job) || !decodeSpecAndStatus(obj, &job) {
		return false
	}
	spec := job.Spec
	retriesSomeFailures := spec.PodFailurePolicy != nil && slices.ContainsFunc(spec.PodFailurePolicy.Rules, func(rule batchv1.PodFailurePolicyRule) bool {
		return rule.Action == batchv1.PodFailurePolicyActionIgnore
	})
	// If another controller such as MultiKueue manages the Job, its Pods may run in another cluster, where nothing
	// would remove the gate.
	return ptr.Deref(spec.ManagedBy, batchv1.JobControllerName) == batchv1.JobControllerName && !retriesSomeFailures &&
		ptr.Equal(spec.BackoffLimit, ptr.To[int32](0)) && ptr.Deref(spec.Completions, 1) == 1 && ptr.Deref(spec.Parallelism, 1) == 1
}

// WithGatedPods returns a copy of a Job whose Pods are created with the scheduling gate.
func WithGatedPods(job *unstructured.Unstructured) *unstructured.Unstructured {
	job = job.DeepCopy()
	spec := objectEditor{job.Object}.at("spec")
	// If completions is not set, the Job controller waits for an extra Pod to finish instead of deleting it.
	spec.fields["completions"] = int64(1)
	pod := spec.at("template").at("spec")
	if node, _ := pod.fields["nodeName"].(string); node != "" {
		// A Pod with nodeName normally bypasses the scheduler, but a gated Pod does not. The toleration lets the Pod reach its
		// node even if the node is tainted or cordoned.
		pod.fields["tolerations"] = append(pod.list("tolerations"), map[string]any{"operator": "Exists", "effect": "NoSchedule"})
	}
	addSchedulingGate(spec.at("template"))
	return job
}

// reconcileSinglePod chooses one Pod of a Job whose Pods are gated, and starts that Pod. It returns false if there
// is nothing to do.
func (p *planner) reconcileSinglePod(run protocol.Run, observed observation) bool {
	if !observed.workload.GatesPods {
		return false
	}
	chosen := observed.pod(run.PodUID)
	// The Pod watch may lag behind the Job watch, or the executor may not have permission to watch Pods.
	if chosen == nil && !observed.workload.Started && (run.PodUID != "" || p.Now.Sub(run.StartedAt.Time) > startGracePeriod) {
		var read bool
		if observed, read = p.read(run); !read || observed.workload == nil {
			return true
		}
		chosen = observed.pod(run.PodUID)
	}
	if run.PodUID == "" || chosen != nil && chosen.Held && chosen.Deleting {
		// A Pod that is deleted while it is still gated has not run and never will, so it is safe to choose another Pod.
		if chosen, run.PodUID = choosePod(observed), ""; chosen != nil {
			run.PodUID = chosen.UID
		}
	}
	switch {
	case run.PodUID == "":
		return false
	case chosen == nil && !observed.workload.Started && observed.workload.Result == "":
		// The chosen Pod no longer exists and the Job has not counted it. The Job would wait forever for a
		// replacement Pod, which must not start.
		p.finish(run, core.HookFailed, deletedPodMessage(run))
	case chosen != nil && chosen.Held:
		p.startPod(run, chosen)
	default:
		return false
	}
	return true
}

// finishSinglePodJob ends a run whose Job is complete. A Job also completes if its Pod is evicted or deleted, and the container
// exits with code 0 on SIGTERM. The Job's status does not show that, so the Pod decides.
func (p *planner) finishSinglePodJob(run protocol.Run, observed observation) {
	pod := observed.pod(run.PodUID)
	// The Pod watch may lag behind the Job watch. A Pod that has a result already shows whether it was interrupted.
	if pod == nil || pod.Result == "" {
		current, read := p.read(run)
		if !read {
			p.stopIfPodIsUnreadable(run)
			return
		}
		pod = current.pod(run.PodUID)
	}
	switch {
	case pod == nil || pod.Deleting:
		p.finishOrWithdraw(run, core.HookFailed, deletedPodMessage(run))
	case pod.Result == core.HookFailed:
		p.finishOrWithdraw(run, core.HookFailed, pod.Message)
	default:
		p.finish(run, core.HookSucceeded, "")
	}
}

// stopIfPodIsUnreadable lets a timeout or a skip end the run of a complete Job if the read of its Pod has failed.
func (p *planner) stopIfPodIsUnreadable(run protocol.Run) {
	switch {
	case p.Outcomes[actionOn(Read, run).Step].Error == "":
	case run.Stopping != "":
		p.finishOrWithdraw(run, "", "")
	case p.hasTimedOut(run):
		p.finish(run, core.HookTimedOut, timeoutMessage(run))
	}
}

func deletedPodMessage(run protocol.Run) string {
	return deletedMessage("the Pod of " + run.Workload().String())
}

// choosePod returns the Pod that may run, or nil. It prefers a Pod whose gate has already been removed, by anyone. Otherwise it
// returns the oldest Pod, because the Job controller deletes the oldest Pod last.
func choosePod(observed observation) *Workload {
	if len(observed.pods) > 0 {
		return observed.pods[0]
	}
	waiting := slices.DeleteFunc(slices.Clone(observed.gated), func(pod *Workload) bool { return pod.Deleting })
	if len(waiting) == 0 {
		return nil
	}
	return slices.MinFunc(waiting, compareAge)
}

func (p *planner) startPod(run protocol.Run, pod *Workload) {
	outcome, _ := p.requestAction(pod.action(Start))
	if outcome.Permanent {
		// An earlier request may have started the Pod although its response was lost.
		if observed, read := p.read(run); !read || observed.pod(pod.UID) == nil || !observed.pod(pod.UID).Held {
			return
		}
	}
	if outcome.Error != "" {
		p.handleActionError(run, "start", pod.Ref, outcome)
	}
}
