package hook

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// fakeWorld is a Release in its preSync phase, and a cluster in memory. The test plays the Job controller.
type fakeWorld struct {
	t         *testing.T
	now       time.Time
	release   *core.Release
	workloads []*Workload
	created   int
	ifs       IfCache
	// recordOutcome is the answer to each Record.
	recordOutcome Outcome
}

var migrateHook = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}

func newWorld(t *testing.T, edits ...func(*core.LifecycleHookSpec)) *fakeWorld {
	spec := core.LifecycleHookSpec{
		Name: migrateHook.Name, Type: core.HookJob, OnFailure: core.FailureFail,
		JobTemplate: &core.LifecycleHookJobTemplate{Spec: batchv1.JobSpec{BackoffLimit: ptr.To[int32](0)}},
	}
	for _, edit := range edits {
		edit(&spec)
	}
	release := &core.Release{Lifecycle: core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{spec}}}
	release.Name, release.Namespace, release.UID, release.Spec.SyncPolicy.Automatic = "app", "shop", "release-uid", true
	w := &fakeWorld{t: t, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), release: release}
	w.beginSync(1)
	return w
}

func (w *fakeWorld) beginSync(number int64) {
	w.release.Status.Render = &core.RenderStatus{Number: number}
	w.release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: number}, Stage: core.StagePreSync}
	w.release.Status.HookPhase = &core.OpenPhase{Sync: number, Phase: core.PhasePreSync}
}

// reconcile returns the run of the hook migrate afterwards.
func (w *fakeWorld) reconcile() protocol.Run {
	w.t.Helper()
	_, err := Drive(w.release, w)
	require.NoError(w.t, err)
	run, _ := protocol.FindRun(w.release, migrateHook)
	return run
}

func (w *fakeWorld) add(workload Workload) *Workload {
	w.created++
	workload.UID, workload.ResourceVersion = types.UID(fmt.Sprint("uid-", w.created)), fmt.Sprint(w.created)
	workload.CreatedAt, workload.ReleaseUID, workload.Hook = w.now, w.release.UID, migrateHook
	w.workloads = append(w.workloads, &workload)
	return &workload
}

func (w *fakeWorld) find(uid types.UID) *Workload {
	if i := slices.IndexFunc(w.workloads, func(workload *Workload) bool { return workload.UID == uid }); i >= 0 {
		return w.workloads[i]
	}
	return nil
}

func (w *fakeWorld) remove(uid types.UID) {
	w.workloads = slices.DeleteFunc(w.workloads, func(workload *Workload) bool { return workload.UID == uid || workload.JobUID == uid })
}

// startJob returns the Job of a new run.
func (w *fakeWorld) startJob() *Workload {
	return w.find(w.reconcile().ResourceUID)
}

func (w *fakeWorld) addPod(job *Workload) *Workload {
	ref := manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: job.Namespace, Name: fmt.Sprint("pod-", w.created)}
	return w.add(Workload{Ref: ref, JobUID: job.UID, Held: job.GatesPods})
}

func (w *fakeWorld) Observe(release *core.Release) Input {
	content := &revision.Content{Number: protocol.CurrentSync(release).Number}
	return Input{Now: w.now, Release: release, Cluster: &core.Cluster{}, Content: content, Workloads: w.workloads, Ifs: &w.ifs}
}

func (w *fakeWorld) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	w.release = release.DeepCopy()
	w.release.Status = *status.DeepCopy()
	return w.release, nil
}

func (w *fakeWorld) Do(_ *core.Release, action Action) (outcome Outcome) {
	switch workload := w.find(action.UID); action.Verb {
	case Create:
		outcome.Found = []*Workload{w.add(Workload{Ref: action.Ref, Held: true, GatesPods: action.GatePods})}
	case Read:
		outcome.Found = slices.Clone(w.workloads)
	case Record:
		outcome = w.recordOutcome
	case Start:
		stored, _ := protocol.FindRun(w.release, migrateHook)
		require.Contains(w.t, []types.UID{stored.ResourceUID, stored.PodUID}, action.UID, "a workload starts only once its UID is stored")
		workload.Held = false
	case Stop:
		workload.Stopped = true
	case Delete:
		w.remove(action.UID)
		outcome.Deleted = true
	}
	return outcome
}
