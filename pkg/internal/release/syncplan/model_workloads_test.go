package syncplan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// modelRun is the real state of one workload and its container.
type modelRun struct {
	hook.Workload
	run core.RunReference
	// gone is true once the object is deleted. Its container may still be running.
	gone       bool
	wasStarted bool
	running    bool
	exit       core.HookState
	// readAsRunning is true if an uncached read in this reconcile has shown, or would have shown, the container running.
	readAsRunning bool
}

// modelWorkloads holds the workloads of the hooks, and every state that they have been in, which a stale watch may show.
type modelWorkloads struct {
	runs    []*modelRun
	history [][]*hook.Workload
}

func (c *modelWorkloads) snapshot() []*hook.Workload {
	var workloads []*hook.Workload
	for _, run := range c.runs {
		if !run.gone {
			workload := run.Workload
			workloads = append(workloads, &workload)
		}
		if run.Is(manifest.Job) && (run.running || run.exit != "" && !run.gone) {
			workloads = append(workloads, &hook.Workload{
				Ref: manifest.Ref{APIVersion: "v1", Kind: "Pod", Name: string(run.UID)}, UID: run.UID + "-pod", JobUID: run.UID,
				Hook: run.Hook, Started: true, Result: run.exit, Deleting: run.gone,
			})
		}
	}
	return workloads
}

func (c *modelWorkloads) changed() {
	c.history = append(c.history, c.snapshot())
}

func (c *modelWorkloads) find(matches func(*modelRun) bool) *modelRun {
	if i := slices.IndexFunc(c.runs, matches); i >= 0 {
		return c.runs[i]
	}
	return nil
}

func (c *modelWorkloads) create(action hook.Action, release types.UID) hook.Outcome {
	run := c.find(func(run *modelRun) bool { return run.Ref == action.Ref && !run.gone })
	taken := run != nil
	if !taken {
		run = &modelRun{run: action.Run, Workload: hook.Workload{
			Ref: action.Ref, UID: types.UID(fmt.Sprint("uid-", len(c.runs))), ReleaseUID: release, Hook: action.Run.HookReference,
			Digest: action.Object.GetAnnotations()["convoy.kumodo.io/hook-digest"], Held: true, Suspended: action.Is(manifest.Job),
		}}
		c.runs = append(c.runs, run)
	}
	found := run.Workload
	return hook.Outcome{Found: []*hook.Workload{&found}, AlreadyExists: taken}
}

func (r *modelRun) delete(awaitPods bool) {
	if r.running && (awaitPods || r.Is(manifest.Pod)) {
		r.Deleting = true
	} else {
		r.gone = true
	}
}

// advance is the kubelet and the Job controller taking one step with a workload.
func (r *modelRun) advance(exit core.HookState) {
	switch {
	case r.running && (r.gone || r.Deleting || r.Stopped):
		r.running, r.exit, r.gone = false, core.HookFailed, r.gone || r.Deleting
	case r.running:
		r.running, r.exit = false, exit
		if r.Is(manifest.Pod) {
			r.Result = exit
		}
	case r.gone || r.Held || r.Result != "":
	case r.Deleting:
		r.gone = true
	case r.exit != "":
		r.Result = r.exit
	case r.Stopped:
		r.Result = core.HookFailed
	default:
		r.running, r.Started = true, r.Is(manifest.Pod)
	}
}
