package syncer

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var epoch = time.Unix(1_000_000, 0)

// TestMain seeds the property test. The command line, which is parsed later, still wins.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestNoHistoryRunsAHookTwiceOrPassesAFailedGate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, now: epoch, passedGates: map[core.OpenPhase]bool{}}
		m.versions = []*core.Release{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app", UID: "release", Generation: 1, ResourceVersion: "0", Labels: map[string]string{"run": "true"}},
			Spec:       core.ReleaseSpec{SyncPolicy: core.SyncPolicy{Automatic: true}, FailurePolicy: core.FailurePolicy{Rollback: drawRollback(t)}},
		}}
		for range 8 {
			m.change(m.editHooks)
		}
		if rapid.Bool().Draw(t, "upgrade") {
			m.install()
		}
		for range rapid.IntRange(10, 60).Draw(t, "rounds") {
			if m.chance("user acts", 3) {
				m.user()
			}
			m.round()
		}
		m.checkItEnds()
	})
}

// install has a first sync go well, so that there is something to roll back to, and brings a new commit.
func (m *model) install() {
	for m.calm = true; m.latest().Status.LastHealthy == nil && m.now.Sub(epoch) < time.Minute; {
		m.round()
	}
	m.calm, m.commit = false, 1
}

func drawRollback(t *rapid.T) core.RollbackPolicy {
	return rapid.SampledFrom([]core.RollbackPolicy{core.RollbackNever, core.RollbackOnReleaseFailure, core.RollbackOnWaveFailure}).Draw(t, "rollback")
}

func drawHook(t *rapid.T) core.LifecycleHookSpec {
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: rapid.SampledFrom([]string{"one", "two"}).Draw(t, "image")}}}
	spec := core.LifecycleHookSpec{
		Name:                 rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name"),
		Type:                 rapid.SampledFrom([]core.HookType{core.HookJob, core.HookPod}).Draw(t, "type"),
		If:                   rapid.SampledFrom([]string{"", "", `release.labels.run == "true"`}).Draw(t, "if"),
		Weight:               rapid.Int32Range(0, 2).Draw(t, "weight"),
		Timeout:              rapid.SampledFrom([]*metav1.Duration{nil, {Duration: 3 * time.Second}}).Draw(t, "timeout"),
		OnFailure:            rapid.SampledFrom([]core.FailureAction{core.FailureFail, core.FailureContinue}).Draw(t, "onFailure"),
		Cleanup:              rapid.SampledFrom([]core.CleanupPolicy{core.CleanupNever, core.CleanupOnSuccess, core.CleanupOnCompletion}).Draw(t, "cleanup"),
		DeleteBeforeCreation: rapid.Bool().Draw(t, "deleteBeforeCreation"),
	}
	if spec.Type == core.HookPod {
		spec.PodTemplate = &core.LifecycleHookPodTemplate{Spec: pod}
	} else {
		spec.JobTemplate = &core.LifecycleHookJobTemplate{}
		spec.JobTemplate.Spec.Template.Spec = pod
	}
	return spec
}

func (m *model) round() {
	for _, actor := range []func(){m.syncerPass, m.executorPass, m.kubelet} {
		if !m.gone && !m.chance("late", 4) {
			actor()
		}
	}
	m.now = m.now.Add(time.Second)
}

// checkStart holds each start to two promises: no run starts twice, and no two runs of a hook overlap.
func (m *model) checkStart(starting *modelRun) {
	for _, other := range m.cluster.runs {
		switch {
		case other == starting || !other.letGo:
		case other.run == starting.run:
			m.t.Fatalf("%+v was started twice", starting.run)
		case other.Hook == starting.Hook && (other.running || other.exit == "" && !other.gone && other.Result == ""):
			m.t.Fatalf("%+v started while %+v could still run", starting.run, other.run)
		}
	}
}

// checkDelete lets only a timeout or a skip stop a container that is known to have started.
func (m *model) checkDelete(release *core.Release, doomed *modelRun) {
	entry, found := protocol.FindRun(release, doomed.Hook)
	isStopped := found && (entry.Stopping == core.StopTimeout || entry.Stopping == core.StopSkip)
	if doomed.readAsRunning && doomed.running && !doomed.Deleting && !isStopped {
		m.t.Fatalf("%+v was deleted while it ran", doomed.run)
	}
}

// isWithoutHooks is true of the phases of an automatic rollback, and of a sync that was asked to run none.
func isWithoutHooks(release *core.Release, phase core.HookPhase) bool {
	sync := protocol.CurrentSync(release)
	return !protocol.OfDeletion(phase) && (sync.RollbackCause != "" || sync.Overrides != nil && sync.Overrides.NoHooks)
}

func wantedHooks(release *core.Release, phase core.HookPhase) []core.LifecycleHookSpec {
	if isWithoutHooks(release, phase) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(protocol.Hooks(&release.Lifecycle, phase)), func(spec core.LifecycleHookSpec) bool {
		return spec.If != "" && release.Labels["run"] != "true"
	})
}

// checkDone fails unless a hook is really over, as the cluster knows it, and does not block.
func (m *model) checkDone(release *core.Release, phase core.HookPhase, spec core.LifecycleHookSpec, before string) {
	ref := core.HookReference{Phase: phase, Name: spec.Name}
	entry, found := protocol.FindRun(release, ref)
	succeeded := found && m.cluster.find(func(run *modelRun) bool { return run.run == entry.Reference() && run.exit == core.HookSucceeded }) != nil
	switch {
	case !found || !entry.Finished() || m.cluster.find(func(run *modelRun) bool { return run.Hook == ref && run.running }) != nil:
		m.t.Fatalf("%s came before the end of %+v", before, ref)
	case spec.OnFailure == core.FailureFail && !succeeded && entry.State != core.HookSkipped:
		m.t.Fatalf("%s came after the failure of %+v", before, ref)
	}
}

// checkWrite holds each write of the status to the order of weights, and to the gates.
func (m *model) checkWrite(before, after *core.Release) {
	for _, run := range protocol.Unfinished(after) {
		if earlier, found := protocol.FindRun(before, run.Hook()); found && earlier.Attempt == run.Attempt || run.Stopping != "" {
			continue
		}
		if isWithoutHooks(after, run.Phase) {
			m.t.Fatalf("%+v began in a sync that is to run no hook", run.Reference())
		}
		if !protocol.OfDeletion(run.Phase) && after.Status.LastAttempted.ObservedGeneration != after.Generation {
			m.t.Fatalf("%+v began for a render that the spec may have left behind", run.Reference())
		}
		for _, spec := range wantedHooks(after, run.Phase) {
			_, ran := protocol.FindRun(after, core.HookReference{Phase: run.Phase, Name: spec.Name})
			if spec.Weight < run.Weight && (ran || protocol.IsOpen(after, run.Phase) || after.Spec.SyncPolicy.Automatic) {
				m.checkDone(after, run.Phase, spec, "the heavier "+run.Name)
			}
		}
	}
	sync := protocol.CurrentSync(after).Number
	if sync != protocol.CurrentSync(before).Number && m.cluster.find(func(run *modelRun) bool { return run.running }) != nil {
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
	for _, phase := range passedPhases(after) {
		if gate := (core.OpenPhase{Sync: sync, Phase: phase}); !m.passedGates[gate] {
			m.passedGates[gate] = true
			for _, spec := range wantedHooks(after, phase) {
				m.checkDone(after, phase, spec, "what follows "+string(phase))
			}
		}
	}
}

func passedPhases(release *core.Release) []core.HookPhase {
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

func (m *model) checkGateWasPassed(sync int64, phase core.HookPhase) {
	if !m.passedGates[core.OpenPhase{Sync: sync, Phase: phase}] {
		m.t.Fatalf("the cluster was changed past %s of sync %d, which no write has passed", phase, sync)
	}
}

// checkItEnds stops the faults, has the user do only what the conditions ask for, and expects the Release to be Ready or gone.
func (m *model) checkItEnds() {
	m.calm = true
	m.editSpec(func(release *core.Release) { release.Spec.Suspend = false })
	for range 100 {
		m.round()
		release := m.latest()
		ready := meta.FindStatusCondition(release.Status.Conditions, core.ConditionReady)
		switch {
		case m.gone:
			return
		case ready.Status == metav1.ConditionTrue:
			m.round()
			if settled := len(m.versions); meta.IsStatusConditionTrue(m.latest().Status.Conditions, core.ConditionReady) {
				m.round()
				m.round()
				if len(m.versions) > settled+1 || m.cluster.find(func(run *modelRun) bool { return !run.gone && run.Result == "" }) != nil {
					m.t.Fatalf("a Ready Release is still being written, or has left a workload behind")
				}
				return
			}
		case ready.Reason == core.ReasonWaitingForSync || ready.Reason == core.ReasonRolledBack:
			m.request(core.Request{Action: core.ActionSync})
		case ready.Reason == core.ReasonHookFailed:
			for _, run := range protocol.Summarize(release).Blocking {
				m.act(core.ActionSkip, run.Reference())
			}
		case ready.Reason == core.ReasonApplyFailed:
			m.now = m.now.Add(time.Minute)
		}
	}
	m.t.Fatalf("the history has no end: %+v", m.latest().Status)
}
