package hook

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// fakeEnvironment is an in-memory Release and target cluster. The Release starts in its preSync phase. The test acts as the
// syncer, the Job controller and the kubelet.
type fakeEnvironment struct {
	t       *testing.T
	now     time.Time
	release *core.Release
	render  manifest.Render
	// workloads are all the objects in the target cluster.
	workloads []*Workload
	created   int
	ifs       IfCache

	unavailable     string
	terminatingPVCs sets.Set[types.NamespacedName]
	// staleCache, if not nil, is what the watches show instead of the current workloads.
	staleCache []*Workload
	// newHealth and newLacksStatus describe an awaited object that has just been created.
	newHealth      core.ObjectHealth
	newLacksStatus bool
	// outcomes replaces the outcome of every action with that verb. Such an action has no effect on the cluster.
	outcomes map[Verb]Outcome
	// deletesSlowly makes every deleted object stay until the test removes it, as a Pod on a node does.
	deletesSlowly    bool
	mayNotDeletePods bool
	// before contains what happens once, between the plan and the next action with that verb.
	before map[Verb]step
	// recordOutcome is the outcome of every Record action.
	recordOutcome Outcome
	storeErr      error

	// changes lists what the executor has done to the cluster, such as "start migrate". It leaves out the creation of a held
	// Job or Pod, which runs nothing.
	changes   []string
	requeueAt time.Time
	// plans counts the calls of Plan in the current reconcile.
	plans int
	// hasOnlyOutline is decided once for each reconcile, because the executor loads the content only once.
	hasOnlyOutline bool
}

var migrateHook = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}

// newEnvironment returns a Release with one hook: the blocking preSync hook "migrate", which is a single-Pod Job.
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
	e := &fakeEnvironment{t: t, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), release: release, outcomes: map[Verb]Outcome{}}
	e.beginSync(1)
	return e
}

func (e *fakeEnvironment) content(number int64) *revision.Content {
	return &revision.Content{Number: number, Rendered: revision.Rendered{Render: e.render, Kind: core.SyncInstall}}
}

func (e *fakeEnvironment) beginSync(number int64) {
	e.release.Status.Render = &core.RenderStatus{Number: number}
	e.release.Status.LastAttempted = &core.SyncStatus{SyncSummary: e.content(number).Summary(), Stage: core.StagePreSync}
	e.release.Status.HookPhase = &core.OpenPhase{Sync: number, Phase: core.PhasePreSync}
}

// reconcile reconciles the Release, and returns the run of the hook "migrate".
func (e *fakeEnvironment) reconcile() protocol.Run {
	e.t.Helper()
	e.plans, e.hasOnlyOutline = 0, !NeedsManifests(e.release)
	var err error
	if e.requeueAt, err = Reconcile(e.release, e); e.storeErr == nil {
		require.NoError(e.t, err)
	}
	run, _ := protocol.FindRun(e.release, migrateHook)
	return run
}

func (e *fakeEnvironment) add(workload Workload) *Workload {
	e.created++
	workload.UID, workload.ResourceVersion, workload.CreatedAt = types.UID(fmt.Sprint("uid-", e.created)), fmt.Sprint(e.created), e.now
	e.workloads = append(e.workloads, &workload)
	return &workload
}

func (e *fakeEnvironment) findFunc(matches func(*Workload) bool) *Workload {
	if i := slices.IndexFunc(e.workloads, matches); i >= 0 {
		return e.workloads[i]
	}
	return nil
}

func (e *fakeEnvironment) find(uid types.UID) *Workload {
	return e.findFunc(func(workload *Workload) bool { return workload.UID == uid })
}

// remove deletes a workload at once, together with its Pods.
func (e *fakeEnvironment) remove(uid types.UID) {
	e.workloads = slices.DeleteFunc(e.workloads, func(workload *Workload) bool { return workload.UID == uid || workload.JobUID == uid })
}

// startJob reconciles the Release, and returns the Job that was started for the hook "migrate".
func (e *fakeEnvironment) startJob() *Workload {
	return e.find(e.reconcile().ResourceUID)
}

func (e *fakeEnvironment) addPod(job *Workload) *Workload {
	ref := manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: job.Namespace, Name: fmt.Sprint("pod-", e.created)}
	return e.add(Workload{Ref: ref, ReleaseUID: job.ReleaseUID, Hook: job.Hook, JobUID: job.UID, Held: job.GatesPods})
}

// snapshot returns copies of the matching workloads, so that later changes in the cluster do not show in them.
func (e *fakeEnvironment) snapshot(matches func(*Workload) bool) []*Workload {
	copies := []*Workload{}
	for _, workload := range e.workloads {
		if matches(workload) {
			copies = append(copies, ptr.To(*workload))
		}
	}
	return copies
}

func (e *fakeEnvironment) isWatched(workload *Workload) bool {
	return workload.IsJobOrPod() && workload.ReleaseUID == e.release.UID
}

func (e *fakeEnvironment) Observe(release *core.Release) Input {
	e.plans++
	require.Less(e.t, e.plans, 100, "the reconcile does not terminate")
	input := Input{
		Now: e.now, Release: release, Cluster: &core.Cluster{}, Content: e.content(protocol.CurrentSync(release).Number),
		Unavailable: e.unavailable, Workloads: e.snapshot(e.isWatched), TerminatingPVCs: e.terminatingPVCs, IfCache: &e.ifs,
	}
	if e.staleCache != nil {
		input.Workloads = e.staleCache
	}
	if e.hasOnlyOutline {
		input.Content = input.Content.Outline()
	}
	if e.unavailable != "" {
		input.Content = &revision.Content{}
	}
	return input
}

func (e *fakeEnvironment) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	if e.storeErr != nil {
		return nil, e.storeErr
	}
	e.release = release.DeepCopy()
	e.release.Status = *status.DeepCopy()
	return e.release, nil
}

func (e *fakeEnvironment) Do(_ *core.Release, action Action) Outcome {
	if outcome, found := e.outcomes[action.Verb]; found {
		return outcome
	}
	if change, found := e.before[action.Verb]; found {
		delete(e.before, action.Verb)
		change(e)
	}
	switch action.Verb {
	case Create:
		return e.create(action)
	case Read:
		return Outcome{Found: e.snapshot(func(live *Workload) bool { return live.Ref == action.Ref || live.JobUID == action.UID })}
	case Record:
		return e.recordOutcome
	case Delete:
		if e.mayNotDeletePods && action.Is(manifest.Pod) {
			return Outcome{Error: "forbidden", Permanent: true}
		}
	}
	workload := e.find(action.UID)
	if workload == nil || action.Verb == Explain || action.ResourceVersion != nil && *action.ResourceVersion != workload.ResourceVersion {
		return Outcome{}
	}
	e.changes = append(e.changes, fmt.Sprint(action.Verb, " ", cmp.Or(workload.Hook.Name, workload.Name)))
	switch action.Verb {
	case Start:
		isStored := func(run protocol.Run) bool { return run.ResourceUID == action.UID || run.PodUID == action.UID }
		require.True(e.t, slices.ContainsFunc(protocol.Unfinished(e.release), isStored), "a workload starts only after its UID is stored")
		workload.Held, workload.Suspended = false, false
	case Stop:
		workload.Stopped = true
	case SetTTL:
		workload.DeferredTTL = nil
	case Delete:
		pending := ptr.Deref(e.release.Status.HookDeletions, core.HookDeletions{}).Pending
		require.True(e.t, deletion.Contains(pending, action.UID), "an object is deleted only after it is listed in the status")
		// A workload with a running container is terminating until the test lets the container exit.
		workload.Deleting = workload.Started && workload.Result == "" || e.deletesSlowly
		if !workload.Deleting {
			e.remove(action.UID)
		}
		return Outcome{Deleted: true}
	}
	return Outcome{}
}

func (e *fakeEnvironment) create(action Action) Outcome {
	if existing := e.findFunc(func(live *Workload) bool { return live.Ref == action.Ref }); existing != nil {
		return Outcome{Found: []*Workload{ptr.To(*existing)}, AlreadyExists: true}
	}
	for _, dependency := range action.Dependencies {
		e.changes = append(e.changes, "create dependency "+dependency.String())
	}
	workload := Observe(action.Object)
	workload.RunAs = action.RunAs
	workload.Digest, workload.GatesPods = action.Object.GetAnnotations()[annotationDigest], action.GatePods
	if action.AssessHealth {
		workload.Health, workload.LacksStatus = e.newHealth, e.newLacksStatus
	}
	if !workload.IsJobOrPod() {
		e.changes = append(e.changes, "create "+workload.Hook.Name)
	}
	return Outcome{Found: []*Workload{ptr.To(*e.add(*workload))}}
}
