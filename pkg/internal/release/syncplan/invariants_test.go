package syncplan

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// checkStart checks that no run starts twice, and that no two runs of a hook overlap.
func (m *model) checkStart(starting *modelRun) {
	for _, other := range m.workloads.runs {
		switch {
		case other == starting || !other.wasStarted:
		case other.run == starting.run:
			m.t.Fatalf("%+v was started twice", starting.run)
		case other.Hook == starting.Hook && (other.running || other.exit == "" && !other.gone && other.Result == ""):
			m.t.Fatalf("%+v started while %+v could still run", starting.run, other.run)
		}
	}
}

// checkDelete checks that a container which is known to have started is stopped only by a timeout or a skip.
func (m *model) checkDelete(release *core.Release, toDelete *modelRun) {
	entry, found := protocol.FindRun(release, toDelete.Hook)
	isStopped := found && (entry.Stopping == core.StopTimeout || entry.Stopping == core.StopSkip)
	if toDelete.readAsRunning && toDelete.running && !toDelete.Deleting && !isStopped {
		m.t.Fatalf("%+v was deleted while it ran", toDelete.run)
	}
}

// isWithoutHooks reports whether a phase belongs to an automatic rollback, or to a sync that was requested without hooks.
func isWithoutHooks(release *core.Release, phase core.HookPhase) bool {
	sync := protocol.CurrentSync(release)
	return !protocol.IsDeletionPhase(phase) && (sync.RollbackCause != "" || sync.Overrides != nil && sync.Overrides.NoHooks)
}

// wantedHooks returns the hooks that have to run in a phase. Only an automatic rollback leaves out those of the policies.
func wantedHooks(release *core.Release, phase core.HookPhase) (wanted []core.LifecycleHookSpec) {
	if !isWithoutHooks(release, phase) {
		wanted = slices.Clone(protocol.Hooks(&release.Lifecycle, phase))
	}
	for _, snapshot := range release.Status.PolicySnapshots {
		for _, spec := range protocol.Hooks(&snapshot.Lifecycle, phase) {
			if spec.Name = "policy/" + snapshot.Name + "/" + spec.Name; protocol.IsDeletionPhase(phase) || protocol.CurrentSync(release).RollbackCause == "" {
				wanted = append(wanted, spec)
			}
		}
	}
	return slices.DeleteFunc(wanted, func(spec core.LifecycleHookSpec) bool {
		if spec.If == brokenCondition {
			return !spec.Gate && !isOfPolicy(spec)
		}
		return spec.If != "" && release.Labels["run"] != "true"
	})
}

// checkDone checks that a hook has really finished on the cluster, and does not block.
func (m *model) checkDone(release *core.Release, phase core.HookPhase, spec core.LifecycleHookSpec, before string) {
	ref := core.HookReference{Phase: phase, Name: spec.Name}
	entry, found := protocol.FindRun(release, ref)
	succeeded := found && m.workloads.find(func(run *modelRun) bool { return run.run == entry.Reference() && run.exit == core.HookSucceeded }) != nil
	// checkApprovals has checked the result of an approval.
	succeeded = succeeded || found && entry.IsApproval() && entry.State == core.HookSucceeded
	switch {
	case !found || !entry.Finished() || m.workloads.find(func(run *modelRun) bool { return run.Hook == ref && run.running }) != nil:
		m.t.Fatalf("%s came before the end of %+v", before, ref)
	case spec.OnFailure == core.FailureFail && !succeeded && entry.State != core.HookSkipped:
		m.t.Fatalf("%s came after the failure of %+v", before, ref)
	}
}

// checkWrite checks each write of the status: hooks start in the order of their weights, and no phase is left before its hooks are done.
func (m *model) checkWrite(before, after *core.Release) {
	m.checkApprovals(before, after)
	m.checkGates(before, after)
	m.checkNotifications(before, after)
	for _, run := range protocol.Unfinished(after) {
		if earlier, found := protocol.FindRun(before, run.Hook()); found && earlier.Attempt == run.Attempt || run.Stopping != "" {
			continue
		}
		wanted := wantedHooks(after, run.Phase)
		i := slices.IndexFunc(wanted, func(spec core.LifecycleHookSpec) bool { return spec.Name == run.Name })
		if i < 0 {
			m.t.Fatalf("%+v began in a sync that must not run it", run.Reference())
		}
		if run.Phase == core.PhasePreSync && !wanted[i].Gate && !protocol.Reached(after, core.StagePreSync) {
			m.t.Fatalf("%+v began before the sync had left its gates", run.Reference())
		}
		if !protocol.IsDeletionPhase(run.Phase) && after.Status.LastAttempted.ObservedGeneration != after.Generation {
			m.t.Fatalf("%+v began before the latest edit of the spec was rendered", run.Reference())
		}
		for _, spec := range wanted {
			runsLate := after.Spec.SyncPolicy.Automatic && len(after.Status.Policies) == 0 && !spec.Gate && !isOfPolicy(spec)
			_, ran := protocol.FindRun(after, core.HookReference{Phase: run.Phase, Name: spec.Name})
			if comesBefore(spec, wanted[i]) && (ran || protocol.IsOpen(after, run.Phase) || runsLate) {
				m.checkDone(after, run.Phase, spec, "the later hook "+run.Name)
			}
		}
	}
	sync := protocol.CurrentSync(after).Number
	if sync != protocol.CurrentSync(before).Number && m.workloads.find(func(run *modelRun) bool { return run.running }) != nil {
		m.t.Fatalf("sync %d began while a hook was running", sync)
	}
	if was := protocol.CurrentSync(before); sync != was.Number {
		is := protocol.CurrentSync(after)
		if is.RollbackCause != "" && (was.RollbackCause != "" || is.RenderRef != before.Status.LastHealthy.RenderRef) {
			m.t.Fatalf("sync %d is a second rollback, or goes to a render that was not healthy", sync)
		}
		if held := before.Status.Render; held != nil && held.RolledBack && is.RenderRef == held.RenderRef && is.RequestedBy == "" {
			m.t.Fatalf("sync %d delivers a render that was rolled back, and nobody asked for it", sync)
		}
	}
	for _, phase := range phasesBehind(after) {
		if passed := (core.OpenPhase{Sync: sync, Phase: phase}); !m.passedPhases[passed] {
			m.passedPhases[passed] = true
			for _, spec := range wantedHooks(after, phase) {
				m.checkDone(after, phase, spec, "what follows "+string(phase))
			}
		}
	}
}

func phasesBehind(release *core.Release) []core.HookPhase {
	var phases []core.HookPhase
	if protocol.Reached(release, core.StageApply) {
		phases = append(phases, core.PhasePreSync)
	}
	if protocol.Reached(release, core.StageDone) {
		phases = append(phases, core.PhasePostSync)
	}
	if deletion := release.Status.Deletion; deletion != nil && deletion.Stage != "" && deletion.Stage != core.DeletionPreDelete {
		phases = append(phases, core.PhasePreDelete)
		if deletion.Stage == core.DeletionFinish {
			phases = append(phases, core.PhasePostDelete)
		}
	}
	return phases
}

func (m *model) checkPhaseWasPassed(sync int64, phase core.HookPhase) {
	if !m.passedPhases[core.OpenPhase{Sync: sync, Phase: phase}] {
		m.t.Fatalf("the cluster was changed past %s of sync %d, which no write has passed", phase, sync)
	}
}

// checkStep checks a step of the syncer against the Release as the API server has it, and against the real objects.
func (m *model) checkStep(input Input, step Step) {
	stored := m.latest()
	sync := protocol.CurrentSync(stored).Number
	if step.Verb.ChangesCluster() && (input.Release.ResourceVersion != stored.ResourceVersion || input.Content.Number != sync) {
		m.t.Fatalf("the step %s follows from a Release that is out of date, or from a sync that is not stored", step.Verb)
	}
	switch step.Verb {
	case Apply:
		m.checkPhaseWasPassed(sync, core.PhasePreSync)
		m.checkWave(stored, input.Content, step.Objects[0])
	case Repair:
		if !stored.Spec.SyncPolicy.Automatic || stored.Spec.Suspend || !m.appliedAll(input.Deployed) || m.lastApplyingSync > input.Deployed.Number {
			m.t.Fatalf("a repair applies sync %d, which the policy forbids or which is not the sync on the cluster", input.Deployed.Number)
		}
	case Delete:
		for _, object := range step.Deletions {
			m.checkDeletion(stored, input.Content, object)
		}
	case RemoveFinalizer:
		// The removal is conditional, and takes the place of a last write of the status.
		m.checkWrite(stored, input.Release)
		m.checkPhaseWasPassed(sync, core.PhasePostDelete)
	}
}

// checkWave checks that a sync has applied all the earlier waves before it applies an object, and has waited for them if it must.
func (m *model) checkWave(stored *core.Release, content *revision.Content, next manifest.Object) {
	if protocol.Paused(stored) {
		m.t.Fatalf("%s is applied while the sync is paused", next.Ref)
	}
	for _, earlier := range content.Objects() {
		switch {
		case earlier.Wave >= next.Wave:
		case !m.applied.Has(syncObject{content.Number, earlier.Name}):
			m.t.Fatalf("%s is applied before %s", next.Ref, earlier.Ref)
		case next.Entry == core.WaitForHealthy && !m.wasHealthy.Has(syncObject{content.Number, earlier.Name}):
			m.t.Fatalf("%s is applied although %s has not been healthy in this sync", next.Ref, earlier.Ref)
		}
	}
}

func (m *model) checkDeletion(stored *core.Release, content *revision.Content, object core.ObjectDeletion) {
	switch {
	case !deletion.Contains(stored.Status.PendingDeletions, object.UID):
		m.t.Fatalf("%s is deleted before the status lists it", object.Name)
	case object.Name == keptObject:
		m.t.Fatalf("%s is deleted although it is annotated to be kept", object.Name)
	case stored.DeletionTimestamp != nil:
		m.checkPhaseWasPassed(content.Number, core.PhasePreDelete)
	case content.Render.Contains(deletion.RefOf(object)) || !m.appliedAll(content):
		m.t.Fatalf("%s is pruned although it is rendered, or before the last wave", object.Name)
	}
}

func (m *model) appliedAll(content *revision.Content) bool {
	return !slices.ContainsFunc(content.Objects(), func(object manifest.Object) bool { return !m.applied.Has(syncObject{content.Number, object.Name}) })
}

// checkObjects checks the cluster at the end of a history. It must have the objects of a render, and nothing else but the kept object.
func (m *model) checkObjects(render manifest.Render) {
	want, got := map[string]string{}, map[string]string{}
	for _, object := range render.Objects {
		want[object.Name] = object.Digest
	}
	for name, object := range m.objects {
		if _, isRendered := want[name]; isRendered || name != keptObject {
			got[name] = object.digest
		}
	}
	if !maps.Equal(want, got) {
		m.t.Fatalf("the cluster has %v, and should have %v", got, want)
	}
}

// checkDeletionsWereRecorded checks that some version of the status has recorded each object that the syncer deleted.
func (m *model) checkDeletionsWereRecorded() {
	for uid := range m.deleted {
		if !slices.ContainsFunc(m.versions, func(release *core.Release) bool {
			ofSync, ofDeletion := ptr.Deref(release.Status.LastAttempted, core.SyncStatus{}), ptr.Deref(release.Status.Deletion, core.DeletionStatus{})
			return ofSync.Deleted != nil && deletion.Contains(ofSync.Deleted.Objects, uid) || ofDeletion.Deleted != nil && deletion.Contains(ofDeletion.Deleted.Objects, uid)
		}) {
			m.t.Fatalf("the deletion of %s was never recorded", uid)
		}
	}
}
