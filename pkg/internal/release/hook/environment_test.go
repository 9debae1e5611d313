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

// fakeEnvironment is an in-memory Release and target cluster. The Release starts in its preSync phase. The test
// acts as the Job controller.
type fakeEnvironment struct {
	t         *testing.T
	now       time.Time
	release   *core.Release
	workloads []*Workload
	created   int
	ifs       IfCache
	// recordOutcome is the outcome of every Record action.
	recordOutcome Outcome
}

var migrateHook = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}

func newEnvironment(t *testing.T, edits ...func(*core.LifecycleHookSpec)) *fakeEnvironment {
	spec := core.LifecycleHookSpec{
		Name: migrateHook.Name, Type: core.HookJob, OnFailure: core.FailureFail,
		JobTemplate: &core.LifecycleHookJobTemplate{Spec: batchv1.JobSpec{BackoffLimit: ptr.To[int32](0)}},
	}
	for _, edit := range edits {
		edit(&spec)
	}
	release := &core.Release{Lifecycle: core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{spec}}}
	release.Name, release.Namespace, release.UID, release.Spec.SyncPolicy.Automatic = "app", "shop", "release-uid", true
	e := &fakeEnvironment{t: t, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), release: release}
	e.beginSync(1)
	return e
}

func (e *fakeEnvironment) beginSync(number int64) {
	e.release.Status.Render = &core.RenderStatus{Number: number}
	e.release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: number}, Stage: core.StagePreSync}
	e.release.Status.HookPhase = &core.OpenPhase{Sync: number, Phase: core.PhasePreSync}
}

// reconcile reconciles the Release, and returns the run of the hook "migrate".
func (e *fakeEnvironment) reconcile() protocol.Run {
	e.t.Helper()
	_, err := Drive(e.release, e)
	require.NoError(e.t, err)
	run, _ := protocol.FindRun(e.release, migrateHook)
	return run
}

func (e *fakeEnvironment) add(workload Workload) *Workload {
	e.created++
	workload.UID, workload.ResourceVersion = types.UID(fmt.Sprint("uid-", e.created)), fmt.Sprint(e.created)
	workload.CreatedAt, workload.ReleaseUID, workload.Hook = e.now, e.release.UID, migrateHook
	e.workloads = append(e.workloads, &workload)
	return &workload
}

func (e *fakeEnvironment) find(uid types.UID) *Workload {
	if i := slices.IndexFunc(e.workloads, func(workload *Workload) bool { return workload.UID == uid }); i >= 0 {
		return e.workloads[i]
	}
	return nil
}

func (e *fakeEnvironment) remove(uid types.UID) {
	e.workloads = slices.DeleteFunc(e.workloads, func(workload *Workload) bool { return workload.UID == uid || workload.JobUID == uid })
}

// startJob reconciles the Release, and returns the Job that was started for the hook "migrate".
func (e *fakeEnvironment) startJob() *Workload {
	return e.find(e.reconcile().ResourceUID)
}

func (e *fakeEnvironment) addPod(job *Workload) *Workload {
	ref := manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: job.Namespace, Name: fmt.Sprint("pod-", e.created)}
	return e.add(Workload{Ref: ref, JobUID: job.UID, Held: job.GatesPods})
}

func (e *fakeEnvironment) Observe(release *core.Release) Input {
	content := &revision.Content{Number: protocol.CurrentSync(release).Number}
	return Input{Now: e.now, Release: release, Cluster: &core.Cluster{}, Content: content, Workloads: e.workloads, IfCache: &e.ifs}
}

func (e *fakeEnvironment) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	e.release = release.DeepCopy()
	e.release.Status = *status.DeepCopy()
	return e.release, nil
}

func (e *fakeEnvironment) Do(_ *core.Release, action Action) (outcome Outcome) {
	switch workload := e.find(action.UID); action.Verb {
	case Create:
		outcome.Found = []*Workload{e.add(Workload{Ref: action.Ref, Held: true, GatesPods: action.GatePods})}
	case Read:
		outcome.Found = slices.Clone(e.workloads)
	case Record:
		outcome = e.recordOutcome
	case Start:
		stored, _ := protocol.FindRun(e.release, migrateHook)
		require.Contains(e.t, []types.UID{stored.ResourceUID, stored.PodUID}, action.UID, "a workload starts only once its UID is stored")
		workload.Held = false
	case Stop:
		workload.Stopped = true
	case Delete:
		e.remove(action.UID)
		outcome.Deleted = true
	}
	return outcome
}
