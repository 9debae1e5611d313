package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// edit follows what comes of one write of a Release's lifecycle.
type edit struct {
	written *core.Release
	// concerned are the hooks that the write added or changed, and those that it may have let past a failure.
	concerned sets.Set[core.HookReference]
	// over are the runs that had ended before it.
	over sets.Set[core.RunReference]
	// seen is the latest run of each concerned hook. It is kept here, as the next sync clears the status.
	seen map[core.HookReference]protocol.Run
}

func newEdit(old *core.ReleaseLifecycle, written *core.Release) *edit {
	e := &edit{
		written: written, concerned: sets.New[core.HookReference](), over: sets.New[core.RunReference](),
		seen: map[core.HookReference]protocol.Run{},
	}
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&written.Lifecycle, phase) {
			ref := core.HookReference{Phase: phase, Name: spec.Name}
			if !equality.Semantic.DeepEqual(hookplan.SpecOf(old, ref), &spec) {
				e.concerned.Insert(ref)
			}
		}
	}
	for run := range protocol.Runs(written) {
		if run.Finished() {
			e.over.Insert(run.Reference())
		}
		if run.Blocks() && !equality.Semantic.DeepEqual(hookplan.SpecOf(old, run.Hook()), hookplan.SpecOf(&written.Lifecycle, run.Hook())) {
			for _, held := range timeline.PendingHooks(written) {
				if held.Phase == run.Phase {
					e.concerned.Insert(held)
				}
			}
		}
	}
	return e
}

// runs returns the runs that the write answers for.
func (e *edit) runs(release *core.Release) []protocol.Run {
	return slices.DeleteFunc(slices.Collect(protocol.Runs(release)), func(run protocol.Run) bool {
		return !e.concerned.Has(run.Hook()) || e.over.Has(run.Reference())
	})
}

func (e *edit) judge(release *core.Release) standing {
	runs := e.runs(release)
	for _, run := range runs {
		e.seen[run.Hook()] = run
	}
	stamp := release.Annotations[core.AnnotationReconcileRequestedAt]
	if protocol.Verdict(release) == nil && (!timeline.ExecutorIsCurrent(release) || stamp != release.Status.LastHandledReconcileAt) {
		return waitingFor("convoy-hook-executor to see the change")
	}
	for _, run := range runs {
		if !run.Finished() {
			return waitingFor("%s", timeline.DescribeWait(run))
		}
	}
	for _, pending := range timeline.PendingHooks(release) {
		if e.concerned.Has(pending) && obstacle(release, pending) == "" {
			return waitingFor("%s to start", protocol.Describe(pending))
		}
	}
	return e.result(release)
}

func (e *edit) result(release *core.Release) standing {
	var failures []error
	for _, run := range slices.SortedFunc(maps.Values(e.seen), compareByPlace) {
		switch {
		case run.Failed():
			failures = append(failures, errors.New(protocol.DescribeRuns(run)))
		case !run.Finished() && run.Sync != protocol.CurrentSync(release).Number:
			failures = append(failures, overtaken(run.Reference()))
		}
	}
	return standing{failure: errors.Join(failures...)}
}

func compareByPlace(a, b protocol.Run) int {
	return cmp.Or(timeline.ComparePhases(a.Phase, b.Phase), cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
}

// obstacle says why a pending hook is not about to start, or is empty if it is.
func obstacle(release *core.Release, ref core.HookReference) string {
	switch {
	case !protocol.IsOpen(release, ref.Phase) && !protocol.IsPassed(release, ref.Phase):
		return "waits for a later step of the sync"
	case protocol.OfDeletion(ref.Phase):
	case release.Spec.Suspend:
		return "waits while the Release is suspended"
	case protocol.Paused(release) && !isRendering(release):
		return "waits for the next sync"
	}
	// The weight of a chart's hook is not in the Release.
	spec := hookplan.SpecOf(&release.Lifecycle, ref)
	for _, run := range protocol.CurrentRuns(release) {
		if run.Phase == ref.Phase && stillBlocks(release, run) && (spec == nil || run.Weight < spec.Weight) {
			return "is held back, as " + protocol.DescribeRuns(run)
		}
	}
	return ""
}

// isRendering is true while it is not known whether an edit of the spec brings a new sync.
func isRendering(release *core.Release) bool {
	return release.Status.ObservedGeneration != release.Generation ||
		release.Status.Render != nil && release.Status.Render.ObservedGeneration != release.Generation
}

// stillBlocks is true of a run that blocks, and is not about to be tried again.
func stillBlocks(release *core.Release, run protocol.Run) bool {
	return run.Blocks() && !slices.Contains(timeline.PendingHooks(release), run.Hook())
}

// remarks says, once the wait is over, what did not run, lest a success be taken for more than it is.
func (e *edit) remarks(release *core.Release) []string {
	var remarks []string
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&release.Lifecycle, phase) {
			ref := core.HookReference{Phase: phase, Name: spec.Name}
			_, ran := e.seen[ref]
			switch run, found := protocol.FindRun(release, ref); {
			case ran:
			case e.concerned.Has(ref) && slices.Contains(timeline.PendingHooks(release), ref):
				remarks = append(remarks, protocol.Describe(ref)+" "+obstacle(release, ref))
			case found && run.Finished() && (e.concerned.Has(ref) || run.Failed()):
				remarks = append(remarks, "not run again: "+protocol.DescribeRuns(run))
			case e.concerned.Has(ref):
				remarks = append(remarks, protocol.Describe(ref)+" is not due to run now")
			}
		}
	}
	if verdict := protocol.Verdict(release); verdict != nil && verdict.Message != "" {
		remarks = append(remarks, verdict.Message)
	}
	return remarks
}
